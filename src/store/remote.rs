//! Talking to a remote through `git`, touching only the refs that are named and never waiting for ever.

use std::{collections::BTreeMap, fmt};

use anyhow::Result;

use super::redact;
use crate::{
    config::Settings,
    error::Problem,
    git::{FetchScope, PushOptions, Repo, Transfer},
    graph::FeatureName,
    hash::{Digest, Oid},
    process::{Output, Timeout},
};

#[derive(Clone)]
pub struct Remote {
    pub repo: Repo,
    /// A configured name, or a URL.
    pub name: String,
    /// What stands for `refs/ralph` there.
    pub prefix: String,
    /// For each call.
    pub timeout: Timeout,
    /// Whether somebody is there to type a password.
    pub is_attended: bool,
}

/// Marks the error of a call that was given up on.
#[derive(Debug)]
pub struct Unanswered(String);

impl fmt::Display for Unanswered {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl Remote {
    /// The named remote, or else the one that `git fetch` would use.
    pub fn choose(repo: &Repo, name: Option<&str>, settings: &Settings) -> Result<Self> {
        let known: Vec<_> = repo.gix().remote_names().iter().map(ToString::to_string).collect();
        let upstream = repo.current_branch()?.and_then(|branch| {
            Some(repo.gix().config_snapshot().string(format!("branch.{branch}.remote").as_str())?.to_string())
        });
        let only = known.first().filter(|_| known.len() == 1).cloned();
        let usual =
            [upstream, Some("origin".into()), only].into_iter().flatten().find(|name| known.contains(name));
        let name = match name {
            // Git runs at the top of the checkout, which may not be where the path was typed.
            Some(path) if path.starts_with('.') && !known.iter().any(|name| name == path) => {
                std::path::absolute(path)?.to_string_lossy().into_owned()
            }
            Some(name) => name.to_owned(),
            None => usual.ok_or_else(|| {
                Problem::new("there is no remote to sync with by default")
                    .hint("name one, or add one with `git remote add origin URL`")
            })?,
        };
        let timeout = settings.timeout_for_remotes();
        Ok(Self {
            repo: repo.clone(),
            name,
            prefix: settings.remote_prefix.clone(),
            timeout,
            is_attended: true,
        })
    }

    /// Where this clone keeps what it last saw there.
    pub(super) fn tracking(&self, what: &str) -> String {
        let name =
            self.name.parse::<FeatureName>().map_or_else(|_| Digest::of(&self.name).short(), String::from);
        format!("refs/ralph-remotes/{name}/{what}")
    }

    /// The ref there for the end of a feature's line.
    pub fn line_ref(&self, feature: &FeatureName) -> String {
        format!("{}/waiting/{feature}", self.prefix)
    }

    /// Fetches all of those.
    pub fn lines_refspec(&self) -> String {
        format!("+{}/waiting/*:{}/*", self.prefix, self.tracking("waiting"))
    }

    pub fn fetched_line(&self, feature: &FeatureName) -> Result<Option<Oid>> {
        self.repo.read_ref(&format!("{}/{feature}", self.tracking("waiting")))
    }

    /// The state there, if it has one. The caller holds the lock "fetch".
    pub(super) fn fetch_state(&self) -> Result<Option<Oid>> {
        let tracking = self.tracking("state");
        // With a glob, a remote that has no state is not an error, and pruning tells us so.
        self.fetch(FetchScope::Whole, &[format!("+{}/state*:{tracking}*", self.prefix)])?;
        self.repo.read_ref(&tracking)
    }

    pub(super) fn push_state(&self, tip: Oid) -> Result<()> {
        // A pre-push hook is there to test code, and the state has none.
        self.push(&PushOptions::default(), &[format!("{tip}:{}/state", self.prefix)])
    }

    pub fn fetch(&self, scope: FetchScope, refspecs: &[String]) -> Result<()> {
        self.call("fetch from", &Transfer::Fetch(scope), refspecs).map(drop)
    }

    pub fn push(&self, options: &PushOptions, refspecs: &[String]) -> Result<()> {
        self.call("push to", &Transfer::Push(options), refspecs).map(drop)
    }

    /// The refs there that match any of these patterns.
    pub fn list(&self, patterns: &[String]) -> Result<BTreeMap<String, Oid>> {
        let listed = self.call("reach", &Transfer::List, patterns)?.text();
        let pairs = listed.lines().filter_map(|line| line.split_once('\t'));
        pairs.map(|(id, name)| Ok((name.to_owned(), id.parse()?))).collect()
    }

    fn call(&self, what: &str, transfer: &Transfer, refspecs: &[String]) -> Result<Output> {
        let ended = self.repo.transfer(&self.name, transfer, refspecs, self.is_attended, &self.timeout)?;
        let Some(output) = ended else {
            let late = Problem::new("git did not finish in time")
                .hint("nothing is lost; on a slow line, allow longer: git config ralph.remoteTimeout 30m");
            return Err(anyhow::Error::new(late).context(Unanswered(format!("cannot {what} '{self}'"))));
        };
        if output.succeeded() {
            return Ok(output);
        }
        let is_ours = refspecs.iter().all(|refspec| refspec.contains(&self.prefix));
        let hint = if is_ours && output.stderr.contains("remote rejected") {
            "if the host takes only branches, `git config ralph.remotePrefix refs/heads/ralph-state` in every clone"
        } else {
            "nothing is lost; `git remote -v` shows the remotes, and the command can be run again"
        };
        Err(Problem::new(format!("cannot {what} '{self}': {}", redact(&output.stderr))).hint(hint).into())
    }
}

/// A URL may hold a password.
impl fmt::Display for Remote {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&redact(&self.name))
    }
}
