//! Asking test runners for their results, and finding the files that they write.
//!
//! The asking is done through the environment, which reaches through `make`, `npm` and scripts
//! where a flag would not.

use std::{
    collections::BTreeMap,
    env,
    ffi::OsString,
    fs,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};

use super::Reader;
use crate::process::{Cmd, Scope};

/// Where runners write results when nobody tells them otherwise, and how deep to look in each.
const USUAL_PLACES: [(&str, usize); 8] = [
    ("", 1),
    ("build", 1),
    ("reports", 2),
    ("test-reports", 2),
    ("test-results", 2),
    ("build/test-results", 2),
    ("target/surefire-reports", 1),
    ("target/failsafe-reports", 1),
];
const LARGEST_FILE: u64 = 256 << 20;

/// Tells a file that was written during the run from one that was there before.
type Stamp = (u64, u64, i64, i64);

pub struct Collector {
    /// Outside the tree, for the reports that we ask for.
    own: tempfile::TempDir,
    places: Vec<(PathBuf, usize)>,
    before: BTreeMap<PathBuf, Stamp>,
}

impl Collector {
    /// To be called before `command` runs in `dir`.
    pub fn new(scope: &Scope, dir: &Path, command: &str) -> Result<Self> {
        let own = fs::create_dir_all(&scope.scratch)
            .and_then(|()| tempfile::Builder::new().prefix("reports-").tempdir_in(&scope.scratch))
            .and_then(|own| {
                fs::write(own.path().join("runners.cjs"), include_str!("runners.cjs")).map(|()| own)
            })
            .with_context(|| format!("cannot write in '{}'", scope.scratch.display()))?;
        let named = command.split([' ', '=', '>', '"', '\'', ';']).filter(|word| is_results(Path::new(word)));
        let places = USUAL_PLACES.into_iter().chain(named.map(|word| (word, 0)));
        let places: Vec<_> = places.map(|(place, depth)| (dir.join(place), depth)).collect();
        Ok(Self { own, before: stamps(&places), places })
    }

    pub fn ask(&self, cmd: Cmd, scope: &Scope) -> Cmd {
        let own = |name: &str| self.own.path().join(name).to_string_lossy().into_owned();
        let junit =
            shlex::try_quote(&format!("--junitxml={}", own("pytest.xml"))).unwrap_or_default().into_owned();
        let hook = own("runners.cjs").replace('\\', "\\\\").replace('"', "\\\"");
        let additions = [
            // This family names each test's file. Without the last option, one broken file hides the rest.
            ("PYTEST_ADDOPTS", format!("{junit} -o junit_family=xunit1 --continue-on-collection-errors")),
            ("NODE_OPTIONS", format!("--require \"{hook}\"")),
            ("GOFLAGS", "-test.v=true".into()),
        ];
        let cmd = additions.into_iter().fold(cmd, |cmd, (name, addition)| {
            let value = inherited(scope, name).filter(|value| !value.is_empty());
            let mut value =
                value.or_else(|| (name == "GOFLAGS").then(|| saved_go_flags(scope))?).unwrap_or_default();
            value.push(if value.is_empty() { addition } else { format!(" {addition}") });
            cmd.env(name, value)
        });
        // bun names no passing test when it thinks that an agent is reading, and node:test writes
        // to a parent runner when it thinks that it has one.
        let quieting =
            ["CLAUDECODE", "AGENT", "REPL_ID", "CARGO_TERM_QUIET", "NODE_TEST_CONTEXT", "RALPH_RUNNER_ASKED"];
        quieting
            .into_iter()
            .fold(cmd, Cmd::env_remove)
            .env("NEXTEST_STATUS_LEVEL", "skip")
            .env("RALPH_REPORTS", self.own.path())
            .env("RALPH_UI_RESULTS", own("ui-results.json"))
    }

    /// Read what the run wrote. Returns what to add to its output: files that cannot be read, and
    /// lists of flows, whose notes may be all that such a gate has to say.
    pub fn collect(self, reader: &mut Reader) -> String {
        let asked_for = stamps(&[(self.own.path().into(), 3)]);
        let written =
            stamps(&self.places).into_iter().filter(|(path, stamp)| self.before.get(path) != Some(stamp));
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

fn inherited(scope: &Scope, name: &str) -> Option<OsString> {
    scope
        .env
        .iter()
        .rfind(|(set, _)| set == name)
        .map_or_else(|| env::var_os(name), |(_, value)| value.clone())
}

/// What `go env -w` saved, such as build tags, which our variable would hide.
fn saved_go_flags(scope: &Scope) -> Option<OsString> {
    let path = |name| inherited(scope, name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let settings = match cfg!(target_os = "macos") {
        true => path("HOME").map(|home| home.join("Library/Application Support")),
        false => path("XDG_CONFIG_HOME").or_else(|| Some(path("HOME")?.join(".config"))),
    };
    let saved = fs::read_to_string(path("GOENV").or_else(|| Some(settings?.join("go/env")))?).ok()?;
    saved.lines().find_map(|line| line.strip_prefix("GOFLAGS=")).map(Into::into)
}

fn is_results(path: &Path) -> bool {
    path.extension()
        .is_some_and(|found| ["xml", "tap", "json"].iter().any(|one| found.eq_ignore_ascii_case(one)))
}

fn stamps(places: &[(PathBuf, usize)]) -> BTreeMap<PathBuf, Stamp> {
    let mut found = BTreeMap::new();
    let mut pending = places.to_vec();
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
