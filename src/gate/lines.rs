//! What no added line may hold: placeholders, conflict markers and secrets.

use std::collections::HashMap;

use anyhow::Result;

use super::{
    findings::{Findings, ProofNote, listed},
    placeholders::{TRUNCATION, comment, placeholder},
};
use crate::{
    git::{Change, Entry, Repo},
    hash::Digest,
    paths::extension,
    stack::{is_code, is_prose, is_sample, is_stub, is_test_path},
    store::{
        record::{Concern, ConcernKind, some_of},
        secrets,
    },
    words::Words,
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
    /// It can hardly be anything but a mistake. The others are guesses.
    pub is_certain: bool,
    /// Of the path and the line, for an approval.
    pub fingerprint: Digest,
}

impl Hit {
    pub fn place(&self) -> String {
        format!("{}:{}", self.path, self.line)
    }

    /// One concern about all the hits, if there are any.
    pub(super) fn concern(hits: &[Self], kind: ConcernKind, reason: &str, advice: &str) -> Findings {
        if hits.is_empty() {
            return Findings::default();
        }
        let mut files: Vec<_> = hits.iter().map(|hit| hit.path.clone()).collect();
        files.dedup();
        let concern = Concern::new(kind, reason, files, hits.iter().map(|hit| hit.fingerprint));
        Findings::default().concern(concern, format!("{}\n{advice}", Self::listed(hits)).trim_end())
    }

    /// One note with the places of hits of one kind, if there are any.
    pub(super) fn note(hits: &[Self]) -> Findings {
        let Some(first) = hits.first() else { return Findings::default() };
        Findings::default().note(ProofNote::Other(format!("{}, at {}", first.what, Self::places(hits, 5))))
    }

    pub(super) fn places(hits: &[Self], most: usize) -> String {
        some_of(&hits.iter().map(Self::place).collect::<Vec<_>>(), most)
    }

    pub(super) fn listed(hits: &[Self]) -> String {
        listed(hits.iter().map(|hit| format!("{}: {}: {}", hit.place(), hit.what, hit.quote)))
    }
}

pub fn scan(repo: &Repo, changes: &[Change]) -> Result<Vec<Hit>> {
    find(repo, changes, |path, text, has_shrunk| {
        let (is_prose, is_test) = (is_prose(path), is_test_path(path));
        // A test's input may hold anything, such as unfinished code for a tool to find.
        let is_fixture = is_test && !has_shrunk && (is_sample(path) || !is_code(path));
        let has_secret = secrets::find(text).is_some();
        let mut found = Vec::new();
        for (at, line) in text.lines().enumerate() {
            // A key's header is known by ending its line, which a comment after it must not change.
            let header = line.rfind("-----").map_or(line, |at| &line[..at + 5]);
            if has_secret && [line, header].into_iter().any(|text| secrets::find(text).is_some()) {
                found.push((at, SECRET));
            } else if is_conflict_marker(line) {
                found.push((at, CONFLICT_MARKER));
            } else if is_fixture || is_test && is_stub(path, line.trim()) {
                // A stub among the tests fails any test that reaches it.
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

/// Apply `rule`, which gives line indexes, to each new text, and keep the hits on added lines. A hit that
/// the old texts have too was only moved, within a file or to another, and is not added.
pub(super) fn find(
    repo: &Repo,
    changes: &[Change],
    rule: impl Fn(&str, &str, bool) -> Vec<(usize, &'static str)>,
) -> Result<Vec<Hit>> {
    let has_shrunk = |change: &Change| repo.size_of(change.new) < repo.size_of(change.old);
    let hits_in = |change: &Change, text: &str| {
        let (path, has_shrunk) = (change.path.to_string(), has_shrunk(change));
        let found = rule(&path, text, has_shrunk);
        let lines: Vec<_> = if found.is_empty() { Vec::new() } else { text.lines().map(str::trim).collect() };
        let hit = |(at, what): (usize, &'static str)| {
            let line = *lines.get(at)?;
            let body = if what == SECRET { key_after(line, &lines[at + 1..]) } else { Vec::new() };
            let before = at.checked_sub(1).and_then(|before| comment(lines[before]));
            let allowed = line.contains(ALLOW) || before.is_some_and(|it| it.starts_with(ALLOW));
            let quote = secrets::find(line).map_or_else(
                || secrets::redact(line).chars().take(120).collect(),
                |secret| secret.kind.into(),
            );
            let is_certain = match what {
                SECRET => !body.is_empty() || !is_made_up(line),
                // A new page or fixture may show what a conflict looks like.
                CONFLICT_MARKER => change.old.is_some() || !(is_sample(&path) || extension(&path) == "md"),
                TRUNCATION => has_shrunk,
                _ => false,
            };
            let digest = |first: &str| Digest::of_all([first, line].into_iter().chain(body.iter().copied()));
            let fingerprint = digest(&path);
            let hit = Hit { path: path.clone(), line: at + 1, what, quote, allowed, is_certain, fingerprint };
            Some((digest(what), hit))
        };
        found.into_iter().filter_map(hit).collect::<Vec<_>>()
    };
    let mut hits = Vec::new();
    for change in changes.iter().filter(|change| change.new.is_some()) {
        hits.extend(hits_in(change, &text_of(repo, change.new)?));
    }
    let mut were = HashMap::<Digest, usize>::new();
    for change in changes.iter().filter(|change| change.old.is_some() && !hits.is_empty()) {
        for (content, _) in hits_in(change, &text_of(repo, change.old)?) {
            *were.entry(content).or_default() += 1;
        }
    }
    hits.retain(|(content, _)| {
        were.get_mut(content).filter(|left| **left > 0).map(|left| *left -= 1).is_none()
    });
    Ok(hits.into_iter().map(|(_, hit)| hit).collect())
}

/// Nothing for what is not a text file.
fn text_of(repo: &Repo, entry: Option<Entry>) -> Result<String> {
    let text = repo.text_of(entry)?;
    Ok(if text[..text.floor_char_boundary(8000)].contains('\0') { String::new() } else { text })
}

pub const CONFLICT_MARKER: &str = "a conflict marker";
const SECRET: &str = "a secret";
/// In lines.
const LONGEST_KEY: usize = 200;
/// What people put in a key that they made up, and chance does not.
const MADE_UP: Words =
    Words("example xxxxx your fake dummy placeholder test mock sample 123456 abcdef 000000");

/// Whether every secret on a line is spelled like an example, or is a key's header with no key in it.
fn is_made_up(line: &str) -> bool {
    let is_example = |text: String| match text.starts_with("-----") {
        // A whole key is long enough to hold any short word by chance.
        true => base64_in(&text).next().is_none(),
        false => MADE_UP.iter().any(|word| text.contains(word)),
    };
    secrets::find_real(line).is_none()
        && secrets::find_all(line).all(|secret| is_example(line[secret.range].to_lowercase()))
}

/// The base 64 of the key that goes on after a line, if that line has a key's header. Every key of a kind has
/// the same header, so only this tells one from another.
fn key_after<'t>(line: &str, rest: &[&'t str]) -> Vec<&'t str> {
    let rest = rest.iter().take(if line.contains("PRIVATE KEY") { LONGEST_KEY } else { 0 });
    let has_base64 = |line: &str| base64_in(line).next().is_some();
    let is_field = |line: &str| ["Comment: ", "Version: ", "Proc-Type: "].iter().any(|it| line.contains(it));
    let is_preamble = |at: usize, line: &str| at < 3 || line.is_empty() || is_field(line);
    let body = rest.enumerate().skip_while(|(at, line)| is_preamble(*at, line) && !has_base64(line));
    body.take_while(|(_, line)| has_base64(line)).flat_map(|(_, line)| base64_in(line)).collect()
}

fn base64_in(line: &str) -> impl Iterator<Item = &str> {
    line.split(|c: char| !c.is_ascii_alphanumeric() && !"+/".contains(c)).filter(|run| run.len() >= 40)
}

fn is_conflict_marker(line: &str) -> bool {
    ["<<<<<<< ", ">>>>>>> "].iter().any(|marker| line.starts_with(marker))
}
