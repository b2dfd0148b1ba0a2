//! What an attempt changed, and how two attempts or two prompts differ.

use std::{collections::BTreeSet, ffi::OsString, time::Duration};

use anyhow::{Result, bail};
use serde::Serialize;
use similar::TextDiff;

use super::{
    attempt::{self, PROMPT, Work},
    history::git_here,
};
use crate::{
    error::Problem,
    git::Repo,
    hash::Digest,
    store::{View, record::Attempt},
};

#[derive(Debug, Serialize)]
pub struct Diff {
    pub from: String,
    pub to: String,
    /// In the unified format; empty if there is no difference.
    pub diff: String,
    /// What a reader should know in order not to misread it.
    pub remark: Option<String>,
}

#[derive(Default)]
pub struct Options {
    pub stat: bool,
    pub paths: Vec<OsString>,
}

impl Diff {
    pub fn of_attempt(repo: &Repo, attempt: &Attempt, options: &Options) -> Result<Self> {
        let work = work(repo, attempt)?;
        let diff = patch(repo, work, options)?;
        Ok(Self { from: work.from.short(), to: attempt.id.to_string(), diff, remark: None })
    }

    /// What landed between the two is left out, by moving the first onto the start of the second.
    pub fn between(repo: &Repo, old: &Attempt, new: &Attempt, options: &Options) -> Result<Self> {
        let (first, second) = (work(repo, old)?, work(repo, new)?);
        let is_sequel =
            repo.is_ancestor(first.to, second.from)? || repo.is_ancestor(second.to, first.from)?;
        let moved = if is_sequel { None } else { Some(repo.apply(first.from, first.to, second.from)?) };
        let (from, remark) = match moved {
            Some(moved) if moved.conflicts.is_empty() => (moved.tree, None),
            Some(_) => (
                first.to,
                Some("this includes what landed between their starts, which conflicts with the first".into()),
            ),
            None => (first.to, None),
        };
        let diff = patch(repo, Work { from, to: second.to }, options)?;
        Ok(Self { from: old.id.to_string(), to: new.id.to_string(), diff, remark })
    }

    pub fn of_prompts(old: Prompt, new: Prompt) -> Self {
        let remark = (old.template == new.template)
            .then(|| format!("both are from the template {}", old.template.short()));
        let lines = TextDiff::configure().timeout(Duration::from_secs(2)).diff_lines(&old.text, &new.text);
        let diff = lines.unified_diff().header(&old.name, &new.name).to_string();
        Self { from: old.name, to: new.name, diff, remark }
    }
}

fn work(repo: &Repo, attempt: &Attempt) -> Result<Work> {
    let away = || {
        Problem::new(format!("the work of '{}' is not in this clone", attempt.id))
            .hint("`git ralph sync --logs`, where it ran and then here, brings it unless it was collected")
    };
    Ok(Work::of(repo, attempt)?.ok_or_else(away)?)
}

/// Plumbing, so that no diff driver or setting can hide part of a change.
fn patch(repo: &Repo, Work { from, to }: Work, options: &Options) -> Result<String> {
    let form = if options.stat { "--stat" } else { "-p" };
    let diff = git_here(repo, ["-c", "core.quotePath=false", "diff-tree", "-r", "-M", form])?;
    let diff = diff.args([from.to_string(), to.to_string()]).arg("--");
    let diff = if options.paths.is_empty() { diff.arg(":/") } else { diff.args(&options.paths) };
    Ok(String::from_utf8_lossy(&diff.run()?.stdout).into_owned())
}

/// A template, or one as it was filled in for an attempt.
pub struct Prompt {
    name: String,
    template: Digest,
    text: String,
}

impl Prompt {
    /// Two prompts as a person names them. Attempts stand for what their agents were given; next to a
    /// template, or where a log is gone, for their templates. With no name they are the newest template
    /// and the one before it in its role; with one, that attempt and the one before it on its task.
    pub fn pair(view: &View, names: &[String]) -> Result<(Self, Self)> {
        let mut named = names.iter().map(|name| Source::named(view, name)).collect::<Result<Vec<_>>>()?;
        let new = match named.pop() {
            Some(new) => new,
            None => Source::Template(
                view.all_attempts()?.iter().rfind(|it| has_prompt(it)).ok_or_else(no_earlier)?.prompt_sha,
            ),
        };
        let old = named.pop().map_or_else(|| new.previous(view), Ok)?;
        match (old.rendered(view)?, new.rendered(view)?) {
            (Some(old), Some(new)) => Ok((old, new)),
            _ => Ok((old.template(view)?, new.template(view)?)),
        }
    }
}

enum Source {
    Template(Digest),
    Attempt(Box<Attempt>),
}

impl Source {
    fn named(view: &View, name: &str) -> Result<Self> {
        let (start, mut templates) = (name.to_lowercase(), BTreeSet::new());
        if start.len() >= 4 && start.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            templates.extend(view.all_attempts()?.iter().map(|attempt| attempt.prompt_sha));
            templates.retain(|digest| digest.to_string().starts_with(&start));
        }
        match (templates.pop_first(), templates.is_empty()) {
            (Some(digest), true) => Ok(Self::Template(digest)),
            (Some(_), false) => bail!(
                Problem::new(format!("'{name}' could mean several prompts")).hint("give more of the SHA")
            ),
            (None, _) => attempt::named_or_last(view, name)
                .map(|attempt| Self::Attempt(attempt.into()))
                .map_err(|error| {
                    Problem::of(&error)
                        .hint("`git ralph report --by prompt` lists the SHAs of prompts")
                        .into()
                }),
        }
    }

    fn previous(&self, view: &View) -> Result<Self> {
        let found = match self {
            Self::Attempt(new) => {
                let earlier = view.attempts(new.id.task)?.into_iter().rfind(|it| it.started < new.started);
                earlier.map(|attempt| Self::Attempt(attempt.into()))
            }
            Self::Template(new) => {
                let all = view.all_attempts()?;
                let mut back =
                    all.iter().rev().filter(|it| has_prompt(it)).skip_while(|it| it.prompt_sha != *new);
                let role = back.next().map(|last| &last.role);
                back.find(|it| Some(&it.role) == role && it.prompt_sha != *new)
                    .map(|it| Self::Template(it.prompt_sha))
            }
        };
        Ok(found.ok_or_else(no_earlier)?)
    }

    fn rendered(&self, view: &View) -> Result<Option<Prompt>> {
        let Self::Attempt(attempt) = self else { return Ok(None) };
        let text = view.store().log_files(attempt.id)?.remove(PROMPT);
        Ok(text.map(|text| Prompt { name: attempt.id.to_string(), template: attempt.prompt_sha, text }))
    }

    fn template(&self, view: &View) -> Result<Prompt> {
        let template = match self {
            Self::Template(digest) => *digest,
            Self::Attempt(attempt) => attempt.prompt_sha,
        };
        let none = || {
            Problem::new(format!("no prompt is kept as '{}'", template.short()))
                .hint("a person's attempt has none")
        };
        Ok(Prompt {
            name: format!("prompt {}", template.short()),
            template,
            text: view.prompt(template)?.ok_or_else(none)?,
        })
    }
}

/// False for a person's attempt, and for one that needed no agent.
pub(super) fn has_prompt(attempt: &Attempt) -> bool {
    attempt.prompt_sha != Digest::of("")
}

fn no_earlier() -> Problem {
    Problem::new("there is no earlier prompt to compare with")
        .hint("name two: git ralph diff --prompt OLD NEW")
}
