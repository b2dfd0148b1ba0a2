//! What we know of each language and its tools.
//!
//! A stack is one module that fills in a `Stack` table, defined in `model/table.rs`. The rest of the
//! crate never names a stack: it calls the functions of `query/`, which consult all of them, and those
//! of `code/`, which read any language.
//!
//! To add a stack, write its module (`go.rs` is a short one), declare it here and list it in `all.rs`.

mod all;
mod code;
mod model;
mod query;

mod cmake;
mod dart;
mod dotnet;
mod go;
mod gradle;
mod just;
mod jvm;
mod make;
mod maven;
mod node;
mod nx;
mod other;
mod php;
mod python;
mod ruby;
mod rust;
mod swift;
mod turbo;

pub use code::{
    Choice, ChoiceKind, Choices, Literal, Silenced, TestValues, only_adds_signatures, silencers, values_in,
};
pub use model::{
    CacheLayout, FixtureFile, Folder, Gate, GateKind, GateReach, Grammar, GuardedManifest, ImportPath,
    InlineTests, Invocation, Language, ManifestVersion, Narrowed, ProjectTree, Recipe, SetupStep, TestMove,
    TestOutline, TestSelection, ToolCache, Tooling, TreeFile, Unit, UnitRole, fixed_start, ignore_pattern,
    is_word, option_value,
};
// The readers of JavaScript runners' reports use this to tell a file's name from a test's title.
pub use node::is_script;
pub use query::{commands::*, harness::*, project::*, selection::*, source::*, tests::*};
