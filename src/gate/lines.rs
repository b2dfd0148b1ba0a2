//! What no added line may hold: placeholders, conflict markers and secrets.

use std::collections::{HashMap, HashSet};

use anyhow::Result;

use super::suite::paths::{extension, is_code, is_script};
use crate::{
    git::{Change, Entry, Repo},
    store::secrets,
};

/// On a line, or alone in a comment on the line before, it says that the line is meant.
pub const ALLOW: &str = "ralph:allow";

/// What a model writes in place of text that it did not care to repeat.
const LEFT_OUT: [&str; 14] = [
    "rest stays the same",
    "rest remains the same",
    "rest is the same",
    "rest unchanged",
    "rest is unchanged",
    "rest remains unchanged",
    "code remains the same",
    "code stays the same",
    "code remains unchanged",
    "existing code here",
    "existing code unchanged",
    "omitted for brevity",
    "truncated for brevity",
    "keep existing code",
];
const UNWRITTEN: [&str; 7] = [
    "your code here",
    "code goes here",
    "implementation goes here",
    "implementation here",
    "your logic here",
    "logic goes here",
    "placeholder implementation",
];
const THE_OTHERS: [&str; 6] = ["rest", "existing", "remaining", "previous", "unchanged", "other"];
const CODE_WORDS: [&str; 12] = [
    "code",
    "file",
    "implementation",
    "function",
    "functions",
    "methods",
    "class",
    "module",
    "imports",
    "tests",
    "logic",
    "content",
];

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
            if has_secret && secrets::find(line).is_some() {
                found.push((at, SECRET));
            } else if is_conflict_marker(line) {
                found.push((at, "a conflict marker"));
            } else if line.len() < 200 && (has_shrunk || !is_prose) {
                found.extend(placeholder(path, line.trim(), is_prose).map(|what| (at, what)));
            }
        }
        found
    })
}

/// Added markers that skip a test, or all the others. They are looked for only where a gate does
/// not say which tests ran.
pub(super) fn skip_markers(repo: &Repo, changes: &[Change]) -> Result<Vec<Hit>> {
    const MARKERS: [&str; 24] = [
        "#[ignore",
        "mark.skip",
        "mark.xfail",
        "pytest.skip(",
        "pytest.xfail(",
        "importorskip(",
        "unittest.skip",
        "@skip",
        "skipTest(",
        "SkipTest",
        "expectedFailure",
        "__test__ = False",
        "it.skip",
        "test.skip",
        "describe.skip",
        ".only(",
        "skip: true",
        "todo: true",
        "only: true",
        "t.skip(",
        "this.skip(",
        "t.Skip",
        "@Disabled",
        "@Ignore",
    ];
    const STARTS: [&str; 7] = ["xit(", "xit ", "xtest(", "xdescribe(", "fit(", "fdescribe(", "skip \""];
    find(repo, changes, |_, text, _| {
        let is_marked = |line: &str| {
            MARKERS.iter().any(|marker| line.contains(marker))
                || STARTS.iter().any(|start| line.starts_with(start))
        };
        let marked = text.lines().enumerate().filter(|(_, line)| is_marked(line.trim_start()));
        marked.map(|(at, _)| (at, "a marker that skips tests")).collect()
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
            hits.push((line.to_owned(), Hit { path: path.clone(), line: at + 1, what, quote, allowed }));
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
    let text = entry.filter(|entry| entry.is_file()).map(|file| repo.text(file.id)).transpose()?;
    Ok(text.filter(|text| !text[..text.floor_char_boundary(8000)].contains('\0')).unwrap_or_default())
}

const SECRET: &str = "a secret";

fn is_conflict_marker(line: &str) -> bool {
    ["<<<<<<< ", ">>>>>>> "].iter().any(|marker| line.starts_with(marker))
}

fn placeholder(path: &str, line: &str, is_prose: bool) -> Option<&'static str> {
    if is_stub(path, line) {
        return Some("a placeholder");
    }
    let is_aside = line.starts_with(['.', '…', '[', '(']) && !line.contains(['"', '\'', '=', ';']);
    let remark =
        comment(line).or((is_prose || is_aside).then_some(line)).or_else(|| trailing_comment(line))?;
    let lower = remark.to_lowercase();
    let words: Vec<_> = lower.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let phrase = words.join(" ");
    let bare = lower.trim_matches([' ', '(', ')', '[', ']', '*', '/', '-', '>', '}']);
    let is_elided = ["...", "…"].iter().any(|dots| bare.starts_with(dots) || bare.ends_with(dots));
    let is_about_the_rest = words.first().is_some_and(|word| THE_OTHERS.contains(word))
        && words.iter().take(4).any(|word| CODE_WORDS.contains(word));
    let says_same = words
        .last()
        .is_some_and(|word| matches!(*word, "same" | "unchanged" | "before" | "omitted" | "here"));
    if words.len() > 10 {
        None
    } else if LEFT_OUT.iter().any(|marker| phrase.contains(marker))
        || is_about_the_rest && (is_elided || says_same)
    {
        Some("a truncation marker")
    } else {
        let is_bare_todo = matches!(words.as_slice(), ["todo" | "fixme", "implement", rest @ ..] if matches!(rest, [] | ["me" | "this" | "later"] | ["this", "function" | "method" | "later"]));
        (is_bare_todo || UNWRITTEN.iter().any(|marker| phrase.ends_with(marker))).then_some("a placeholder")
    }
}

fn is_stub(path: &str, line: &str) -> bool {
    let says_todo = || ["todo", "implement me"].iter().any(|word| line.to_lowercase().contains(word));
    match extension(path) {
        "rs" => line.split_once("todo!(").is_some_and(|(before, _)| !before.contains(['"', '/', '`', '_'])),
        "py" => line.starts_with("raise NotImplementedError(") && says_todo(),
        "go" => line.starts_with("panic(\"") && says_todo(),
        _ => is_script(path) && line.starts_with("throw new Error(") && line.contains("TODO"),
    }
}

/// The text of a line that is all comment. Documentation comments show examples, with gaps in them.
fn comment(line: &str) -> Option<&str> {
    let is_documentation = line.starts_with("///") || line.starts_with("//!");
    let starts = ["//", "#", "/*", "{/*", "<!--", "--"];
    starts.iter().find_map(|start| line.strip_prefix(start)).filter(|_| !is_documentation).map(str::trim)
}

fn trailing_comment(line: &str) -> Option<&str> {
    let (code, remark) = line.rsplit_once(" # ").or_else(|| line.rsplit_once(" // "))?;
    (!code.contains(['"', '\'', '`']) && !code.starts_with(['*', '/'])).then_some(remark)
}
