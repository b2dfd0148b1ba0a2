//! How two prompts differ.

use std::{collections::BTreeSet, time::Duration};

use anyhow::{Result, bail};
use similar::TextDiff;

use super::{attempt, diff::Diff};
use crate::{
    error::{Hint, Problem},
    hash::Digest,
    store::{PROMPT_FILE, View, record::Attempt},
};

/// Compare two prompts as a person names them. Attempts stand for what their agents were given; next to a
/// template, or where a log is gone, for their templates. With no name they are the newest template
/// and the one before it in its role; with one, that attempt and the one before it on its task.
pub fn compare(view: &View, names: &[String]) -> Result<Diff> {
    let mut named = names.iter().map(|name| Source::named(view, name)).collect::<Result<Vec<_>>>()?;
    let new = match named.pop() {
        Some(new) => new,
        None => Source::Template(
            view.all_attempts()?.into_iter().rfind(has_prompt).ok_or_else(no_earlier)?.prompt_sha,
        ),
    };
    let old = named.pop().map_or_else(|| new.previous(view), Ok)?;
    let (old, new) = match old.rendered(view)?.zip(new.rendered(view)?) {
        Some(rendered) => rendered,
        None => (old.template(view)?, new.template(view)?),
    };
    let remark = (old.template == new.template)
        .then(|| format!("both are from the template {}", old.template.short()));
    let lines = TextDiff::configure().timeout(Duration::from_secs(2)).diff_lines(&old.text, &new.text);
    let diff = lines.unified_diff().header(&old.name, &new.name).to_string();
    Ok(Diff { from: old.name, to: new.name, diff, remark })
}

/// A template, or one as it was filled in for an attempt.
struct Prompt {
    name: String,
    template: Digest,
    text: String,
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
                .hint("`git ralph report --by prompt` lists the SHAs of prompts"),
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
        let text = view.store().log_files(attempt.id)?.remove(PROMPT_FILE);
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
