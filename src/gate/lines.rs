//! What no added line may hold: placeholders, conflict markers and secrets.

use std::collections::{HashMap, HashSet};

use anyhow::Result;

use super::placeholders::{comment, placeholder};
use crate::{
    git::{Change, Entry, Repo},
    hash::Digest,
    paths::extension,
    stack::{is_code, is_skip_marker},
    store::secrets,
};

/// On a line, or alone in a comment on the line before, it says that the line is meant. A person
/// must still approve it.
pub const ALLOW: &str = "ralph:allow";

/// An added line that breaks a rule.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hit {
    pub path: String,
    pub line: usize,
    pub what: &'static str,
    /// The line or, for a secret, only its kind.
    pub quote: String,
    /// It is marked as meant.
    pub allowed: bool,
    /// Of the path and the line, for an approval.
    pub fingerprint: Digest,
}

impl Hit {
    pub fn place(&self) -> String {
        format!("{}:{}", self.path, self.line)
    }
}

pub fn scan(repo: &Repo, changes: &[Change]) -> Result<Vec<Hit>> {
    find(repo, changes, |path, text, has_shrunk| {
        let is_prose =
            !is_code(path) && matches!(extension(path), "md" | "mdx" | "rst" | "txt" | "adoc" | "");
        let has_secret = secrets::find(text).is_some();
        let mut found = Vec::new();
        for (at, line) in text.lines().enumerate() {
            // A key's header is known by ending its line, which a comment after it must not change.
            let header = line.rfind("-----").map_or(line, |at| &line[..at + 5]);
            if has_secret && [line, header].into_iter().any(|text| secrets::find(text).is_some()) {
                found.push((at, SECRET));
            } else if is_conflict_marker(line) {
                found.push((at, CONFLICT_MARKER));
            } else if line.len() < 200 && (has_shrunk || !is_prose) {
                // A placeholder is known by how its line ends, which the mark must not hide.
                let (before, after) =
                    line.split_once(ALLOW).map_or((line, None), |(before, after)| (before, Some(after)));
                let before = before.trim().trim_end_matches([' ', '#', '/', '*']);
                let what =
                    placeholder(path, before, is_prose).or_else(|| placeholder(path, after?.trim(), true));
                found.extend(what.map(|what| (at, what)));
            }
        }
        found
    })
}

/// Added markers that skip a test, or all the others. They are looked for only where a gate does
/// not say which tests ran.
pub(super) fn skip_markers(repo: &Repo, changes: &[Change]) -> Result<Vec<Hit>> {
    added(repo, changes, "a marker that skips tests", is_skip_marker)
}

/// The added lines that `is_hit` takes, without their indentation.
pub(super) fn added(
    repo: &Repo,
    changes: &[Change],
    what: &'static str,
    is_hit: impl Fn(&str) -> bool,
) -> Result<Vec<Hit>> {
    find(repo, changes, |_, text, _| {
        let hits = text.lines().enumerate().filter(|(_, line)| is_hit(line.trim_start()));
        hits.map(|(at, _)| (at, what)).collect()
    })
}

/// Apply `rule`, which gives line indexes, to each new text, and keep the hits on added lines. A
/// line that was only moved, within a file or to another, is not added.
fn find(
    repo: &Repo,
    changes: &[Change],
    rule: impl Fn(&str, &str, bool) -> Vec<(usize, &'static str)>,
) -> Result<Vec<Hit>> {
    let mut hits = Vec::new();
    for change in changes.iter().filter(|change| change.new.is_some()) {
        let (path, text) = (change.path.to_string(), text_of(repo, change.new)?);
        let old_size =
            change.old.and_then(|old| repo.gix().find_header(old.id.0).ok()).map_or(0, |old| old.size());
        let found = rule(&path, &text, (text.len() as u64) < old_size);
        let lines: Vec<_> = if found.is_empty() { Vec::new() } else { text.lines().collect() };
        for (at, what) in found {
            let line = lines.get(at).map_or("", |line| line.trim());
            let before = at.checked_sub(1).and_then(|before| lines.get(before));
            let allowed = line.contains(ALLOW)
                || before.and_then(|before| comment(before.trim())).is_some_and(|it| it.starts_with(ALLOW));
            let quote = secrets::find(line).map_or_else(
                || secrets::redact(line).chars().take(120).collect(),
                |secret| secret.kind.into(),
            );
            // A key goes on after the line that gives it away, so all of its file counts.
            let fingerprint = Digest::of_all([path.as_str(), if what == SECRET { &text } else { line }]);
            hits.push((
                line.to_owned(),
                Hit { path: path.clone(), line: at + 1, what, quote, allowed, fingerprint },
            ));
        }
    }
    if hits.is_empty() {
        return Ok(Vec::new());
    }
    let wanted: HashSet<_> = hits.iter().map(|(line, _)| line.clone()).collect();
    let mut were = HashMap::<String, usize>::new();
    for change in changes {
        let old = text_of(repo, change.old)?;
        old.lines()
            .map(str::trim)
            .filter(|line| wanted.contains(*line))
            .for_each(|line| *were.entry(line.into()).or_default() += 1);
    }
    hits.retain(|(line, _)| were.get_mut(line).filter(|left| **left > 0).map(|left| *left -= 1).is_none());
    Ok(hits.into_iter().map(|(_, hit)| hit).collect())
}

/// Nothing for what is not a text file.
fn text_of(repo: &Repo, entry: Option<Entry>) -> Result<String> {
    let text = repo.text_of(entry)?;
    Ok(if text[..text.floor_char_boundary(8000)].contains('\0') { String::new() } else { text })
}

pub const CONFLICT_MARKER: &str = "a conflict marker";
const SECRET: &str = "a secret";

fn is_conflict_marker(line: &str) -> bool {
    ["<<<<<<< ", ">>>>>>> "].iter().any(|marker| line.starts_with(marker))
}
