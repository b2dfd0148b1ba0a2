//! Whether a commit is proven.
//!
//! [`prove`] is the only way to a proof. It holds a commit to its [`Terms`]: first the [`rules`] that
//! need only the diff, then the gates, then the rules on what the gates reported. The [`GateRunner`]
//! answers every question that takes a process, and each is the same one, "what do these gates say
//! of this tree?", whether the tree is the commit, its parent, or one with other tests laid over it.

mod access;
mod comparison;
mod dependencies;
mod evidence;
mod findings;
mod harness;
mod hunks;
mod inspection;
mod lines;
mod placeholders;
mod probes;
mod prove;
pub mod report;
mod results;
mod rules;
mod runner;
mod selected;
mod special_cases;
mod suite;
mod terms;
mod title;
mod ui;

pub use access::Access;
pub use findings::{Failure, Raised};
pub use harness::{is_ci_file, steers_agents};
pub use lines::CONFLICT_MARKER;
pub use prove::{Passed, Preview, preview, prove};
pub use rules::TESTS_PASS_ALREADY;
pub use runner::{
    Checkouts, GateEvent, GateRun, GateRunner, NotRun, Purpose, Query, Symptom, blind_spots, brief, excerpt,
    excerpt_of,
};
pub use suite::tests_named_in;
pub use terms::{Goal, RoleWork, Terms, is_empty_project};
pub use ui::is_ui;
