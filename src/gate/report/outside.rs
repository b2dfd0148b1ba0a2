//! Reports that no gate of ours wrote. They are known by their content, since their names may be anything.

use std::{
    collections::HashMap,
    fs::File,
    io::{self, Read},
    path::{Path, PathBuf},
};

use anyhow::{Result, bail};
use serde::de::IgnoredAny;

use super::{
    TestReport,
    files::{LARGEST_FILE, is_results},
    json, junit, playwright, tap, trx, xml,
};
use crate::error::Problem;

const FORMATS: &str =
    "give JUnit XML, TRX, TAP, the JSON report of Playwright or Jest, or a list of flows in JSON";
/// The keys under which the JSON formats have their tests.
const LISTS: [&str; 3] = ["flows", "testResults", "suites"];

/// One report of all these files, folders of them and, for `-`, stdin.
pub fn read_outside(paths: &[PathBuf]) -> Result<TestReport> {
    let mut all = TestReport::default();
    for path in paths {
        let mut found = TestReport::default();
        if path.is_dir() {
            for entry in walkdir::WalkDir::new(path).sort_by_file_name() {
                let entry = entry?;
                if entry.file_type().is_file() && is_results(entry.path()) {
                    found.merge(read_file(entry.path())?.unwrap_or_default());
                }
            }
        } else {
            found = read_file(path)?.unwrap_or_default();
        }
        if found.tests.is_empty() {
            bail!(no_results(path));
        }
        all.merge(found);
    }
    if all.ran() == 0 && !all.has_failures() {
        bail!(
            Problem::new("every test in the results was skipped")
                .hint("run the tests, and give their report")
        );
    }
    Ok(all)
}

fn no_results(path: &Path) -> Problem {
    Problem::new(format!("found no test results in '{}'", path.display())).hint(FORMATS)
}

/// `None` for sound JSON or XML that is no report, such as a tool keeps beside its reports. Anything else that
/// cannot be read is an error, since it may be the one shard that failed.
fn read_file(path: &Path) -> Result<Option<TestReport>> {
    let (name, mut bytes) = (path.display(), Vec::new());
    let source: io::Result<Box<dyn Read>> = if path == Path::new("-") {
        Ok(Box::new(io::stdin()))
    } else {
        File::open(path).map(|it| Box::new(it) as _)
    };
    let size = source.and_then(|source| source.take(LARGEST_FILE + 1).read_to_end(&mut bytes));
    let unreadable = |error| Problem::new(format!("cannot read '{name}': {error}")).hint("check the path");
    if size.map_err(unreadable)? as u64 > LARGEST_FILE {
        bail!(
            Problem::new(format!("'{name}' is over {} MB", LARGEST_FILE >> 20))
                .hint("leave out its attachments")
        );
    }
    let (text, mut report) = (encoding_rs::UTF_8.decode(&bytes).0, TestReport::default());
    let partial =
        || Problem::new(format!("'{name}' is not a whole report")).hint("run the tests to their end");
    let malformed = |why: String| Problem::new(format!("cannot read '{name}': {why}")).hint(FORMATS);
    if text.trim_start().starts_with('<') {
        if !junit::read("", &text, &mut report) && !trx::read(&text, &mut report) {
            return Ok(xml::parse(&text).map(|_| None).ok_or_else(partial)?);
        }
    } else if text.trim_start().starts_with('{') {
        let keys: HashMap<String, IgnoredAny> = serde_json::from_str(&text)
            .map_err(|error| if error.is_eof() { partial() } else { malformed(error.to_string()) })?;
        if !json::read(&text, &mut report) && !playwright::read(&text, &mut report) {
            let Some(list) = LISTS.iter().find(|list| keys.contains_key(**list)) else { return Ok(None) };
            bail!(malformed(format!("an entry of '{list}' lacks a field, or has one of the wrong type")));
        }
    } else if !tap::read(&console::strip_ansi_codes(&text), &mut report) {
        return Ok(serde_json::from_str(&text).map(|IgnoredAny| None).map_err(|_| no_results(path))?);
    }
    // A report that ends early, or only counts its failures, could hide one.
    if !report.is_whole() || report.totals.failed > 0 && report.failing().next().is_none() {
        bail!(partial());
    }
    Ok(Some(report))
}
