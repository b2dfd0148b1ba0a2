//! A feature's diff, for its reviewers.
//!
//! It is made from the blobs, since attributes that an agent committed could make `git diff` hide a file.

use std::time::Duration;

use anyhow::Result;
use similar::TextDiff;

use crate::git::{Change, Entry, Repo};
use crate::workflow::budget;

const MAX_FILES: usize = 500;

/// The diff in about `bytes`.
pub fn diff(repo: &Repo, changes: &[Change], bytes: usize) -> Result<String> {
    let shown = &changes[..changes.len().min(MAX_FILES)];
    let mut patches: Vec<_> = shown.iter().map(|change| hunks(repo, change)).collect::<Result<_>>()?;
    budget::share(&mut patches, bytes);

    let mut diff = String::new();
    for (Change { path, old, new }, patch) in shown.iter().zip(patches) {
        let side =
            |entry: &Option<Entry>, side| entry.map_or("/dev/null".into(), |_| format!("{side}/{path}"));
        diff += &format!("--- {}\n+++ {}\n{patch}\n", side(old, 'a'), side(new, 'b'));
    }
    if changes.len() > shown.len() {
        diff += &format!("[{} more files are left out]", changes.len() - shown.len());
    }
    Ok(diff.trim_end().into())
}

fn hunks(repo: &Repo, change: &Change) -> Result<String> {
    let text = |entry: Option<Entry>| match entry {
        None => Ok(String::new()),
        Some(entry) if entry.kind == gix::objs::tree::EntryKind::Commit => {
            Ok(format!("submodule at {}\n", entry.id))
        }
        Some(entry) => repo.text(entry.id),
    };
    let (old, new) = (text(change.old)?, text(change.new)?);
    if old.contains('\0') || new.contains('\0') {
        return Ok("[binary]".into());
    }
    Ok(TextDiff::configure()
        .timeout(Duration::from_secs(1))
        .diff_lines(&old, &new)
        .unified_diff()
        .to_string())
}
