//! The table that each stack fills in. Every part has a `NONE`, so a stack states only what it has.
//!
//! Unless a field speaks of "its files", it applies to every file and command, whatever the language:
//! a shell script may call any runner, and a file may quote another language's code.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{
    cache::ToolCache,
    call::Call,
    file::TreeFile,
    folder::Folder,
    harness::{FixtureFile, GateReach, GuardedManifest, Invocation, Recipe},
    inline::InlineTests,
    language::Language,
    selection::{TestFilter, TestSelection},
    syntax::Grammar,
    tooling::{Coverage, Tooling},
};
use crate::words::Words;

/// All that we know of one language and its tools.
pub struct Stack {
    pub project: ProjectFacts,
    pub source: SourceFacts,
    pub tests: TestFacts,
    pub harness: HarnessFacts,
    pub commands: CommandFacts,
}

/// Pieces of text to look for in a line. Unlike [`Words`], they may contain spaces.
type Snippets = &'static [&'static str];

/// How a project is detected, and what its worktree needs.
pub struct ProjectFacts {
    /// Adds the gates and set-up of the project in a folder, if there is one. It is told what this
    /// stack's projects above already cover, and returns what is covered for the folders below.
    pub detect: fn(&Folder, Coverage, &mut Tooling) -> Result<Coverage>,
    /// Files that mark a folder as a workspace, whose projects may lie several levels down.
    pub workspace_files: Words,
    /// Folders of dependencies or build output, in which no project is looked for.
    pub skipped_folders: Words,
    /// Files whose change makes set-up run again.
    pub manifests: Words,
    /// Recognises the paths of manifests that have no fixed name.
    pub is_manifest: fn(&str) -> bool,
    /// Gitignore patterns for what its tools generate. They apply even where it was not detected.
    pub generated: Words,
    /// What a project that has yet to be created would generate at the top of the tree.
    pub generated_by_new_project: Words,
    /// Generated folders that must not be kept when another commit is checked out.
    pub stale_folders: Words,
    /// Folders into which set-up installs dependencies.
    pub package_folders: Words,
    /// Commands that, where they make no such folder, install into one elsewhere that is named after the worktree.
    pub outside_installers: &'static [&'static str],
    /// Folders of installed programs, relative to the project. They go first on `PATH`.
    pub bin_folders: Words,
    /// Variables that would lead a gate to the user's checkout, or to another worktree's build.
    pub uninherited_variables: Words,
    /// Variables that name an environment which the user has activated, and so put on `PATH`.
    pub activation_variables: Words,
    /// Where its tools keep downloads, outside the project.
    pub tool_caches: &'static [ToolCache],
    pub build_cache: Option<CacheLayout>,
    pub import_path: Option<ImportPath>,
}

/// The folder in which a compiler keeps its work.
pub struct CacheLayout {
    pub folder: &'static str,
    /// The file beside that folder which shows that it is this compiler's.
    pub manifest: &'static str,
    /// The name of the source files that run during a build, and may write anything to the folder.
    pub build_script: &'static str,
    /// Whether the compiler checks a path in the folder against the sources before it uses it.
    pub is_checked: fn(&str) -> bool,
    /// The files and folders in it that hold compiled dependencies, and that would work in another worktree.
    pub dependencies: fn(&Path) -> Vec<PathBuf>,
    /// For a project at this path, the variables that override settings which would have it build elsewhere.
    pub shared_by_settings: fn(&Path) -> Vec<&'static str>,
}

/// How to ask the user's interpreter where it imports from, and how to put other folders first.
pub struct ImportPath {
    pub variable: &'static str,
    /// With `args`, it prints each folder and a NUL.
    pub program: &'static str,
    pub args: &'static [&'static str],
}

impl ProjectFacts {
    pub const NONE: Self = Self {
        detect: |_, above, _| Ok(above),
        workspace_files: Words::NONE,
        skipped_folders: Words::NONE,
        manifests: Words::NONE,
        is_manifest: |_| false,
        generated: Words::NONE,
        generated_by_new_project: Words::NONE,
        stale_folders: Words::NONE,
        package_folders: Words::NONE,
        outside_installers: &[],
        bin_folders: Words::NONE,
        uninherited_variables: Words::NONE,
        activation_variables: Words::NONE,
        tool_caches: &[],
        build_cache: None,
        import_path: None,
    };
}

/// How its source files are written.
pub struct SourceFacts {
    /// The extensions of its files.
    pub extensions: Words,
    pub grammars: &'static [Grammar],
    /// Reads its files of tests one test at a time. Without it they are compared whole.
    pub language: Option<&'static dyn Language>,
    /// Removes documentation that its grammar does not count as a comment.
    pub without_docstrings: Option<fn(&str) -> String>,
    /// What starts a comment where that is not `//`, and the extensions for which it does.
    pub line_comments: &'static [(&'static str, Words)],
    /// The starts of comments that a compiler or the kernel obeys.
    pub directives: Snippets,
    /// Whether a trimmed line of one of its files stands for code that is yet to be written.
    pub is_stub: fn(&str) -> bool,
    /// Files that have an effect even when they are empty.
    pub marker_files: Words,
    /// Its names for documentation comments, in lower case.
    pub doc_comments: Words,
}

impl SourceFacts {
    pub const NONE: Self = Self {
        extensions: Words::NONE,
        grammars: &[],
        language: None,
        without_docstrings: None,
        line_comments: &[],
        directives: &[],
        is_stub: |_| false,
        marker_files: Words::NONE,
        doc_comments: Words::NONE,
    };
}

/// Where its tests are, and what decides whether they run.
pub struct TestFacts {
    /// Whether a runner picks a file with this stem and extension, besides those that
    /// [`has_test_stem`] finds in every language.
    pub is_test_name: fn(&str, &str) -> bool,
    /// Whether a folder with this name holds only tests, besides the likes of `tests`.
    pub is_test_folder: fn(&str) -> bool,
    /// Where its runners write their reports, relative to each module of a project.
    pub report_folders: Words,
    pub inline: Option<&'static dyn InlineTests>,
    /// Text that skips a test, anywhere in a line.
    pub skip_markers: Snippets,
    /// The same, for text that counts only at the start of a line.
    pub skip_prefixes: Snippets,
    /// Whether a line without its indentation skips all the other tests.
    pub is_focus_marker: fn(&str) -> bool,
    /// Text that shows a test to be for another platform, build or runner than the gates'.
    pub conditions: Words,
    /// Text that contains one of the conditions, and yet restricts nothing.
    pub not_conditions: Words,
    /// Whether a file's path alone can keep its tests from running.
    pub is_conditional_path: fn(&str) -> bool,
    /// Set if one of its files is compiled only when another declares it. Takes the file's path and a
    /// line, and says whether the line declares that file or a module above it.
    pub declares: Option<fn(&str, &str) -> bool>,
    /// The language comes with its test runner, so any project in it can be expected to run tests.
    pub has_builtin_runner: bool,
    /// Some runners of its files report each assertion, and not the test's title.
    pub may_report_assertions: bool,
    /// Names that a runner calls or reads by itself, in lower case. A final `*` stands for any ending.
    pub hooks: Words,
    /// Tokens that make a declaration or an import apply to tests that do not mention it.
    pub implicit_tokens: Words,
    /// Objects that all tests share without importing them.
    pub globals: Words,
    /// The tests of one file can use the helpers of another without naming that file.
    pub shares_helpers: bool,
    /// Whether a new file among the tests would be loaded in place of code in the tree.
    pub shadows_code: fn(&TreeFile) -> Result<bool>,
    /// Whether the build would fail without this file of tests, as when a manifest lists it.
    pub is_required: fn(&TreeFile) -> Result<bool>,
}

impl TestFacts {
    pub const NONE: Self = Self {
        is_test_name: |_, _| false,
        is_test_folder: |_| false,
        report_folders: Words::NONE,
        inline: None,
        skip_markers: &[],
        skip_prefixes: &[],
        is_focus_marker: |_| false,
        conditions: Words::NONE,
        not_conditions: Words::NONE,
        is_conditional_path: |_| false,
        declares: None,
        has_builtin_runner: false,
        may_report_assertions: false,
        hooks: Words::NONE,
        implicit_tokens: Words::NONE,
        globals: Words::NONE,
        shares_helpers: true,
        shadows_code: |_| Ok(false),
        is_required: |_| Ok(false),
    };
}

/// What its gates run or load, apart from the code and the tests.
pub struct HarnessFacts {
    /// Files that a test runner loads, as patterns for [`crate::paths::fits`].
    pub test_settings: Words,
    /// Programs, each with patterns for settings that matter only if a gate starts it.
    pub tool_settings: &'static [(&'static str, Words)],
    /// Why a file is part of the harness, where no pattern can tell. The flag says that the file is
    /// new, and the tree is the one before the change.
    pub why_guarded: fn(&TreeFile, bool) -> Result<Option<&'static str>>,
    pub fixture_file: Option<FixtureFile>,
    pub manifests: &'static [GuardedManifest],
    /// Text with which code could imitate or redirect a runner's report.
    pub report_forgeries: Snippets,
    /// Text with which code finds out that it is being tested.
    pub test_detections: Snippets,
    /// Whether a trimmed line replaces part of a test framework.
    pub replaces_framework: fn(&str) -> bool,
}

impl HarnessFacts {
    pub const NONE: Self = Self {
        test_settings: Words::NONE,
        tool_settings: &[],
        why_guarded: |_, _| Ok(None),
        fixture_file: None,
        manifests: &[],
        report_forgeries: &[],
        test_detections: &[],
        replaces_framework: |_| false,
    };
}

/// How to read a command line that starts its programs.
pub struct CommandFacts {
    /// Programs or options that run tests.
    pub test_runners: Words,
    /// Programs that run tests when the next word is `test`.
    pub launchers: Words,
    /// Other words with which those programs run tests.
    pub test_targets: Words,
    /// Words that show a command to be a linter or a type checker.
    pub linters: Words,
    /// Words that show a command to build something.
    pub builders: Words,
    /// Programs that build something when they are given no arguments.
    pub bare_builders: Words,
    pub formatters: Words,
    /// How a command's output ends when its runner is not installed.
    pub missing_runner_messages: Snippets,
    /// What a test run says when a test uses something that does not exist.
    pub missing_code_messages: Snippets,
    /// Programs whose first argument is a script. A version at the end of the name is ignored.
    pub interpreters: Words,
    /// The file that an interpreter's arguments name indirectly, as `-m a.b` names `a/b.py`.
    pub module_file: fn(&[&str]) -> Option<String>,
    /// Programs whose arguments are another command.
    pub wrappers: Words,
    /// Programs that take a file of settings, or of code to load first, in an option like `--config`.
    pub configurable: Words,
    /// The extensions of code that such an option can load.
    pub loadable_extensions: Words,
    /// Other spellings of a program, each with the usual one.
    pub aliases: &'static [(&'static str, &'static str)],
    /// If the program is its task runner: records what is asked of it, and returns what it would run.
    pub follow: fn(&Invocation, &mut GateReach) -> Result<Option<Recipe>>,
    /// If the program is its task runner: the very commands that it would start, given the top folder.
    /// Detection goes by these alone, since `follow` may take in too much. The harness goes by both.
    pub expand: fn(&Folder, &Call) -> Result<Option<Vec<Call>>>,
    /// If the call starts its test runner: what makes that run only these tests.
    pub select: fn(&Call, &TestSelection) -> Option<TestFilter>,
    /// Starts of commands, such as `uv run`, that go on with options and then another command.
    pub prefixes: Snippets,
    /// Starts of commands that run the same tests as another, each with that one.
    pub equivalents: &'static [(&'static str, &'static str)],
    /// Variables that every gate gets, so that a task runner shows its tasks' output and replays none.
    pub gate_variables: &'static [(&'static str, &'static str)],
    /// The same for variables that hold options, to which these are added.
    pub gate_options: &'static [(&'static str, &'static str)],
}

impl CommandFacts {
    pub const NONE: Self = Self {
        test_runners: Words::NONE,
        launchers: Words::NONE,
        test_targets: Words::NONE,
        linters: Words::NONE,
        builders: Words::NONE,
        bare_builders: Words::NONE,
        formatters: Words::NONE,
        missing_runner_messages: &[],
        missing_code_messages: &[],
        interpreters: Words::NONE,
        module_file: |_| None,
        wrappers: Words::NONE,
        configurable: Words::NONE,
        loadable_extensions: Words::NONE,
        aliases: &[],
        follow: |_, _| Ok(None),
        expand: |_, _| Ok(None),
        select: |_, _| None,
        prefixes: &[],
        equivalents: &[],
        gate_variables: &[],
        gate_options: &[],
    };
}

/// Whether a file of code with this stem holds tests, by the conventions that most languages share.
pub fn has_test_stem(stem: &str) -> bool {
    matches!(stem, "test" | "tests")
        || ["test_", "test-"].iter().any(|start| stem.starts_with(start))
        || ["_test", "_tests", "-test", ".test", ".tests"].iter().any(|ending| stem.ends_with(ending))
}

/// Whether a line that raises an error says that the code is unfinished, and not that it is abstract.
pub fn says_todo(line: &str) -> bool {
    ["todo", "implement me"].iter().any(|words| line.to_lowercase().contains(words))
}
