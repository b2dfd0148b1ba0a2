//! Asking test runners for their results, and finding the files that they write.
//!
//! The asking is done through the environment, which reaches through `make`, `npm` and scripts
//! where a flag would not.

use std::{
    collections::BTreeMap,
    ffi::OsString,
    fs,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};

use super::{Reader, quoted};
use crate::{
    process::Scope,
    stack::{holds_no_project, report_folders},
};

/// Where runners write results when nobody tells them otherwise, and how deep to look in each.
const USUAL_PLACES: [(&str, usize); 5] =
    [("", 1), ("build", 1), ("reports", 2), ("test-reports", 2), ("test-results", 2)];
/// How far below a gate's directory the modules of a build are looked for.
const MODULE_DEPTH: usize = 5;
/// What runners load so that they write a report.
const HOOKS: [(&str, &str); 3] = [
    ("runners.cjs", include_str!("runners.cjs")),
    ("rspec.rb", include_str!("rspec.rb")),
    ("phpunit.php", include_str!("phpunit.php")),
];
pub(super) const LARGEST_FILE: u64 = 256 << 20;

/// Tells a file that was written during the run from one that was there before.
type Stamp = (u64, u64, i64, i64);

pub struct Collector {
    /// Outside the tree, for the reports that we ask for.
    own: tempfile::TempDir,
    dir: PathBuf,
    /// The reports that the command names.
    named: Vec<PathBuf>,
    before: BTreeMap<PathBuf, Stamp>,
}

impl Collector {
    /// To be called before `command` runs in `dir`.
    pub fn new(scope: &Scope, dir: &Path, command: &str) -> Result<Self> {
        let own = fs::create_dir_all(&scope.scratch)
            .and_then(|()| tempfile::Builder::new().prefix("reports-").tempdir_in(&scope.scratch))
            .and_then(|own| write_hooks(own.path()).map(|()| own))
            .with_context(|| format!("cannot write in '{}'", scope.scratch.display()))?;
        let words = command.split([' ', '=', ':', '>', '"', '\'', ';']).map(|word| dir.join(word));
        let named = words.filter(|path| is_results(path)).collect();
        let collector = Self { own, dir: dir.into(), named, before: BTreeMap::new() };
        Ok(Self { before: collector.in_the_tree(), ..collector })
    }

    fn in_the_tree(&self) -> BTreeMap<PathBuf, Stamp> {
        let usual = USUAL_PLACES.map(|(place, depth)| (self.dir.join(place), depth));
        let named = self.named.iter().map(|path| (path.clone(), 0));
        stamps(usual.into_iter().chain(named).chain(modules_report_folders(&self.dir)).collect())
    }

    pub fn ask(&self, scope: &mut Scope) {
        let own = |name: &str| self.own.path().join(name).to_string_lossy().into_owned();
        let hook = own("runners.cjs").replace('\\', "\\\\").replace('"', "\\\"");
        let additions = [
            // This family names each test's file. Without the last option, one broken file hides the rest.
            (
                "PYTEST_ADDOPTS",
                quoted(&[&format!("--junitxml={}", own("pytest.xml")), "-o", "junit_family=xunit1"])
                    + " --continue-on-collection-errors",
            ),
            ("NODE_OPTIONS", format!("--require \"{hook}\"")),
            ("GOFLAGS", "-test.v=true".into()),
            ("SPEC_OPTS", quoted(&["--require", &own("rspec.rb")])),
            ("TESTOPTS", "-v".into()),
        ];
        if scope.variable("GOFLAGS").is_none_or(|flags| flags.is_empty()) {
            scope.set("GOFLAGS", saved_go_flags(scope).unwrap_or_default());
        }
        additions.iter().for_each(|(name, addition)| scope.append(name, addition));
        // bun names no passing test when it thinks that an agent is reading, and node:test writes
        // to a parent runner when it thinks that it has one.
        let quieting =
            ["CLAUDECODE", "AGENT", "REPL_ID", "CARGO_TERM_QUIET", "NODE_TEST_CONTEXT", "RALPH_RUNNER_ASKED"];
        scope.env.extend(quieting.map(|name| (name.into(), None)));
        // A selection that we inherited would cut a proof short.
        scope.env.extend(["RALPH_SELECTION", "RALPH_SELECTED_FILES"].map(|name| (name.into(), None)));
        // An empty entry in this list stands for PHP's usual folder.
        let mut php_settings = scope.variable("PHP_INI_SCAN_DIR").unwrap_or_default();
        php_settings.extend([":".as_ref(), self.own.path().as_os_str()]);
        scope.set("PHP_INI_SCAN_DIR", php_settings);
        scope.set("VSTestLogger", "trx");
        scope.set("NEXTEST_STATUS_LEVEL", "skip");
        scope.set("RALPH_REPORTS", self.own.path());
        scope.set("RALPH_UI_RESULTS", own("ui-results.json"));
    }

    /// Read what the run wrote. Returns what to add to its output: files that cannot be read, and
    /// lists of flows, whose notes may be all that such a gate has to say.
    pub fn collect(self, reader: &mut Reader) -> String {
        let asked_for = stamps(vec![(self.own.path().into(), 3)]);
        let written =
            self.in_the_tree().into_iter().filter(|(path, stamp)| self.before.get(path) != Some(stamp));
        let mut remarks = String::new();
        for (path, (_, size, ..)) in asked_for.into_iter().chain(written) {
            let bytes = if size <= LARGEST_FILE { fs::read(&path).unwrap_or_default() } else { Vec::new() };
            if !reader.file(&path.to_string_lossy(), &bytes) {
                if path.starts_with(self.own.path()) {
                    reader.report.cut_short();
                    let name = path.file_name().unwrap_or_default().display();
                    remarks += &format!(
                        "error: the report '{name}' is empty, or not valid JUnit XML, TAP or JSON\n"
                    );
                }
            } else if memchr::memmem::find(&bytes, b"\"flows\"").is_some() {
                remarks.extend(String::from_utf8_lossy(&bytes).chars().take(2000));
            }
        }
        remarks
    }
}

fn write_hooks(dir: &Path) -> std::io::Result<()> {
    HOOKS.iter().try_for_each(|(name, text)| fs::write(dir.join(name), text))?;
    fs::write(dir.join("php.ini"), format!("auto_prepend_file=\"{}\"\n", dir.join("phpunit.php").display()))
}

/// A build of several modules leaves reports in each.
fn modules_report_folders(dir: &Path) -> impl Iterator<Item = (PathBuf, usize)> {
    let may_be_module = |entry: &walkdir::DirEntry| {
        entry.depth() == 0
            || entry.file_type().is_dir() && !holds_no_project(&entry.file_name().to_string_lossy())
    };
    let modules = walkdir::WalkDir::new(dir).max_depth(MODULE_DEPTH).into_iter().filter_entry(may_be_module);
    modules.flatten().flat_map(|module| report_folders().map(move |folder| (module.path().join(folder), 2)))
}

/// What `go env -w` saved, such as build tags, which our variable would hide.
fn saved_go_flags(scope: &Scope) -> Option<OsString> {
    let path = |name| scope.variable(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let settings = match cfg!(target_os = "macos") {
        true => path("HOME").map(|home| home.join("Library/Application Support")),
        false => path("XDG_CONFIG_HOME").or_else(|| Some(path("HOME")?.join(".config"))),
    };
    let saved = fs::read_to_string(path("GOENV").or_else(|| Some(settings?.join("go/env")))?).ok()?;
    saved.lines().find_map(|line| line.strip_prefix("GOFLAGS=")).map(Into::into)
}

pub(super) fn is_results(path: &Path) -> bool {
    path.extension()
        .is_some_and(|found| ["xml", "tap", "json", "trx"].iter().any(|one| found.eq_ignore_ascii_case(one)))
}

fn stamps(mut pending: Vec<(PathBuf, usize)>) -> BTreeMap<PathBuf, Stamp> {
    let mut found = BTreeMap::new();
    while let Some((path, depth)) = pending.pop() {
        if is_results(&path)
            && let Ok(file) = path.symlink_metadata()
            && file.is_file()
        {
            found.insert(path, (file.ino(), file.len(), file.ctime(), file.ctime_nsec()));
        } else if let Some(depth) = depth.checked_sub(1) {
            pending.extend(
                fs::read_dir(&path).into_iter().flatten().flatten().map(|entry| (entry.path(), depth)),
            );
        }
    }
    found
}
