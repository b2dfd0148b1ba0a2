//! A change with no substance keeps any suite green, so it is no work unless it was asked for.

use anyhow::Result;
use gix::objs::tree::EntryKind;

use super::{
    Objection,
    review::Review,
    suite::{
        code_tokens,
        paths::{extension, file_name, is_code},
    },
    words::Words,
};
use crate::{
    git::{Change, Repo},
    graph::Task,
    hash::Digest,
    store::record::{Outcome, some_of},
};

const ABOUT_LAYOUT: Words = Words(
    "whitespace reformat formatting formatter indent indentation reindent newline newlines blank crlf endings \
     rewrap lint fmt rustfmt gofmt prettier black",
);
const ABOUT_COMMENTS: Words = Words(
    "comment comments doc docs document documentation docstring docstrings jsdoc rustdoc godoc typo typos \
     spelling reword licence license copyright spdx explain todo todos lint",
);
/// Files that say something by being there.
const MARKERS: Words = Words("__init__.py py.typed .gitkeep .keep .nojekyll");
const HASH_COMMENTED: Words = Words("sh bash rb pl ex exs toml yml yaml");

#[derive(Clone, Copy, PartialEq, strum::Display)]
enum Trifle {
    #[strum(to_string = "white space")]
    Layout,
    #[strum(to_string = "comments")]
    Comments,
    #[strum(to_string = "an empty file")]
    EmptyFile,
}

impl Review<'_> {
    /// Object if the change is all trifles, and the task asks for none of them.
    pub(super) fn has_substance(&self, repo: &Repo) -> Result<()> {
        // A doc test is a comment to the parser.
        if self.changes.is_empty() || self.tests.files.iter().any(|file| file.inline) {
            return Ok(());
        }
        let mut found = Vec::new();
        for change in &self.changes {
            let path = change.path.to_string();
            match Trifle::of(repo, &path, change)?.filter(|it| !it.is_asked_for(self.case.task, &path)) {
                Some(trifle) => found.push(format!("{path} ({trifle})")),
                None => return Ok(()),
            }
        }
        let digest = Digest::of_all(&found);
        if self.relies_on(digest) {
            return Ok(());
        }
        let reason = format!("nothing of substance was changed: {}", some_of(&found, 3));
        let advice = "Do what the task asks. If there is nothing to do, say so with `git ralph ask`. If this is \
                      all that it needs, leave it as it is: the task will then wait for a person's approval.";
        Err(Objection { approval: Some(digest), ..Objection::new(Outcome::NoChange, reason, advice) }.into())
    }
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
        if old.contains('\0') || meaning(path, &old) != meaning(path, &new) {
            return Ok(None);
        }
        let [old, new] = [&old, &new].map(|text| text.chars().filter(|c| !c.is_whitespace()));
        Ok(Some(if old.eq(new) { Self::Layout } else { Self::Comments }))
    }

    fn is_asked_for(self, task: &Task, path: &str) -> bool {
        let texts = [&task.title, &task.body].into_iter().chain(&task.acceptance).chain(&task.labels);
        let text = texts.map(|text| text.to_lowercase() + "\n").collect::<String>();
        let says = |known: Words| text.split(|c: char| !c.is_alphanumeric()).any(|word| known.has(word));
        let name = file_name(path);
        // An agent could word a subtask to suit what it means to do.
        task.spawned.is_none()
            && match self {
                Self::Layout => says(ABOUT_LAYOUT) || text.starts_with("format "),
                Self::Comments => says(ABOUT_COMMENTS),
                Self::EmptyFile => {
                    text.contains(&name.to_lowercase())
                        && (MARKERS.has(name) || says(Words("empty touch remove delete")))
                }
            }
    }
}

/// A text without its layout and, in a language whose comments are known, without those.
fn meaning(path: &str, text: &str) -> Vec<String> {
    let comment = match extension(path) {
        kind if HASH_COMMENTED.has(kind) => Some("#"),
        "lua" => Some("--"),
        _ => is_code(path).then_some("//"),
    };
    let is_comment = |line: &str| {
        comment.is_some_and(|start| line.trim_start().starts_with(start)) && !line.starts_with("#!")
    };
    code_tokens(path, text).unwrap_or_else(|| {
        let lines = text.lines().filter(|line| !line.trim().is_empty() && !is_comment(line));
        // Outside code, as in YAML or a makefile, indentation may be what counts.
        lines.map(|line| if is_code(path) { line.trim() } else { line.trim_end() }.into()).collect()
    })
}
