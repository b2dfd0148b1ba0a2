//! A change with no substance keeps any suite green, so it is no work unless it was asked for.

use anyhow::Result;
use gix::objs::tree::EntryKind;

use crate::{
    gate::{
        findings::{Findings, Halt, ProofNote},
        inspection::Inspection,
        title::Title,
    },
    git::{Change, Repo},
    hash::Digest,
    stack::{code_tokens, is_code, is_directive, line_comment},
    store::record::{Concern, ConcernKind, some_of},
};

#[derive(Clone, Copy, PartialEq, strum::Display)]
enum Trifle {
    #[strum(to_string = "white space")]
    Layout,
    #[strum(to_string = "comments")]
    Comments,
    #[strum(to_string = "an empty file")]
    EmptyFile,
}

pub fn check(diff: &Inspection) -> Result<Findings, Halt> {
    // A doc test is a comment to the parser.
    let is_exempt = diff.changes.is_empty() || diff.tests.files.iter().any(|file| file.inline);
    let Some(task) = diff.terms.task.as_ref().filter(|_| !is_exempt) else { return Ok(Findings::default()) };
    // An agent could word a subtask to suit what it means to do.
    let title = if task.spawned.is_none() { Title::of(&task.title) } else { Title::default() };
    let (mut files, mut trifles, mut is_asked_for) = (Vec::new(), Vec::new(), false);
    for change in &diff.changes {
        let path = change.path.to_string();
        let Some(trifle) = Trifle::of(diff.repo, &path, change)? else { return Ok(Findings::default()) };
        is_asked_for |= trifle.is_asked_for(&title, &path);
        trifles.push(format!("{path} ({trifle})"));
        files.push(path);
    }
    let reason = format!("changes no code, only {}", some_of(&trifles, 3));
    if is_asked_for {
        return Ok(Findings::default().note(ProofNote::Other(reason)));
    }
    let concern = Concern::new(ConcernKind::NoChange, &reason, files, [Digest::of_all(&trifles)]);
    Ok(Findings::default().concern(concern, "The title does not ask for comments, layout or an empty file."))
}

impl Trifle {
    fn of(repo: &Repo, path: &str, change: &Change) -> Result<Option<Self>> {
        let sides = [change.old, change.new];
        let kinds = sides.map(|side| side.map(|entry| entry.kind));
        let is_plain = |kind: &EntryKind| matches!(kind, EntryKind::Blob | EntryKind::BlobExecutable);
        if !kinds.iter().flatten().all(is_plain) || matches!(kinds, [Some(old), Some(new)] if old != new) {
            return Ok(None);
        }
        let (old, new) = (repo.text_of(change.old)?, repo.text_of(change.new)?);
        if old.trim().is_empty() && new.trim().is_empty() {
            return Ok(Some(Self::EmptyFile));
        }
        if old.contains('\0')
            || !directives(&old).eq(directives(&new))
            || meaning(path, &old) != meaning(path, &new)
        {
            return Ok(None);
        }
        let [old, new] = [&old, &new].map(|text| text.chars().filter(|c| !c.is_whitespace()));
        Ok(Some(if old.eq(new) { Self::Layout } else { Self::Comments }))
    }

    fn is_asked_for(self, title: &Title, path: &str) -> bool {
        match self {
            Self::Layout | Self::Comments => title.asks_for_comments_or_layout(path),
            Self::EmptyFile => title.asks_for_empty_file(path),
        }
    }
}

fn directives(text: &str) -> impl Iterator<Item = &str> {
    text.lines().map(str::trim).filter(|line| is_directive(line))
}

/// A text without its layout and, in a language whose comments are known, without those.
fn meaning(path: &str, text: &str) -> Vec<String> {
    let comment = line_comment(path);
    let is_comment = |line: &str| comment.is_some_and(|start| line.trim_start().starts_with(start));
    code_tokens(path, text).unwrap_or_else(|| {
        let lines = text.lines().filter(|line| !line.trim().is_empty() && !is_comment(line));
        // Outside code, as in YAML or a makefile, indentation may be what counts.
        lines.map(|line| if is_code(path) { line.trim() } else { line.trim_end() }.into()).collect()
    })
}
