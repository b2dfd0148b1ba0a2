//! Reports that no gate of ours wrote. They are known by their content, since their names may be anything.

use std::{
    fs::File,
    io::{self, Read},
    path::{Path, PathBuf},
};

use anyhow::{Result, bail};

use super::{
    TestReport,
    files::{LARGEST_FILE, is_results},
    json, junit, playwright, tap, trx,
};
use crate::error::Problem;

const FORMATS: &str =
    "give JUnit XML, TRX, TAP, the JSON report of Playwright or Jest, or a list of flows in JSON";

/// One report of all these files, folders of them and, for `-`, stdin.
pub fn read_outside(paths: &[PathBuf]) -> Result<TestReport> {
    let mut all = TestReport::default();
    for path in paths {
        let mut found = TestReport::default();
        if path.is_dir() {
            for entry in walkdir::WalkDir::new(path).sort_by_file_name() {
                let entry = entry?;
                if entry.file_type().is_file() && is_results(entry.path()) {
                    found.merge(read_file(entry.path())?);
                }
            }
        } else {
            found = read_file(path)?;
        }
        if found.tests.is_empty() {
            bail!(Problem::new(format!("found no test results in '{}'", path.display())).hint(FORMATS));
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

fn read_file(path: &Path) -> Result<TestReport> {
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
    // A report that ends early, or only counts its failures, could hide one.
    let report = parse(&encoding_rs::UTF_8.decode(&bytes).0);
    let whole = report.filter(|it| it.is_whole() && (it.totals.failed == 0 || it.failing().next().is_some()));
    let partial =
        || Problem::new(format!("'{name}' is not a whole report")).hint("run the tests to their end");
    Ok(whole.ok_or_else(partial)?)
}

/// `None` for JSON that is cut short.
fn parse(text: &str) -> Option<TestReport> {
    let mut report = TestReport::default();
    match text.trim_start().chars().next() {
        Some('<') => _ = junit::read("", text, &mut report) || trx::read(text, &mut report),
        Some('{') => {
            serde_json::from_str::<serde::de::IgnoredAny>(text).ok()?;
            _ = json::read(text, &mut report) || playwright::read(text, &mut report);
        }
        _ => _ = tap::read(&console::strip_ansi_codes(text), &mut report),
    }
    Some(report)
}
