//! Exchanging the state with a remote, through `git fetch` and `git push`.
//!
//! No refspec is configured, since either kind breaks something for the user: a glob loses local refs to
//! `--prune`, and an exact one fails plain `git fetch` while the remote lacks the ref.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt, thread,
    time::Duration,
};

use anyhow::Result;
use serde::Serialize;

use super::{Store, logs::LOGS, redact};
use crate::{
    error::Problem,
    git::Repo,
    graph::{FeatureName, TaskId},
    hash::{Digest, Oid},
    process::{Cmd, Output},
};

/// Each lost race means that another clone got through, so this is only reached in a crowd.
const MAX_RACES: u64 = 50;

/// As many as fit on any system's command line.
const REFSPECS_AT_ONCE: usize = 500;

#[derive(Clone, Debug)]
pub struct Remote {
    /// A configured name, or a URL.
    pub name: String,
    /// What stands for `refs/ralph` there.
    pub prefix: String,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Synced {
    /// The remote had something that we did not.
    pub merged: bool,
    pub pushed: bool,
    /// The tasks that are new or changed here.
    pub received: Vec<TaskId>,
    /// The remote's state, as last seen.
    #[serde(skip)]
    theirs: Option<Oid>,
}

impl Remote {
    /// The named remote, or else the one that `git fetch` would use.
    pub fn choose(repo: &Repo, name: Option<&str>, prefix: &str) -> Result<Self> {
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
        Ok(Self { name, prefix: prefix.into() })
    }

    /// Where this clone keeps what it last saw there.
    fn tracking(&self, what: &str) -> String {
        let name =
            self.name.parse::<FeatureName>().map_or_else(|_| Digest::of(&self.name).short(), String::from);
        format!("refs/ralph-remotes/{name}/{what}")
    }

    /// `git fetch`, touching no other ref and leaving nothing out in a partial clone.
    fn fetch(&self, repo: &Repo, refspecs: &[String]) -> Result<()> {
        let synced = ["-c", "core.fsync=loose-object", "-c", "core.fsyncMethod=batch"];
        let only =
            ["--no-tags", "--no-prune-tags", "--refmap=", "--no-write-fetch-head", "--no-recurse-submodules"];
        let fetch =
            repo.git(synced).args(["fetch", "--quiet", "--no-filter", "--no-auto-gc", "--prune"]).args(only);
        self.run("fetch from", fetch, refspecs).map(drop)
    }

    fn push(&self, repo: &Repo, option: &str, refspecs: &[String]) -> Result<()> {
        let push = repo.git(["push", "--quiet", "--no-follow-tags", "--no-recurse-submodules", option]);
        self.run("push to", push, refspecs).map(drop)
    }

    fn run(&self, what: &str, git: Cmd, refspecs: &[String]) -> Result<Output> {
        let output = git.args(["--end-of-options", &self.name]).args(refspecs).output()?;
        if output.succeeded() {
            return Ok(output);
        }
        let hint = if output.stderr.contains("remote rejected") {
            "if the host takes only branches, `git config ralph.remotePrefix refs/heads/ralph-state` in every clone"
        } else {
            "nothing is lost; `git remote -v` shows the remotes, and `git ralph sync` can be run again"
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

impl Store {
    /// Fetch the remote's state and merge it.
    pub fn fetch(&self, remote: &Remote) -> Result<Synced> {
        self.refuse_in_attempt()?;
        let _one_fetch = self.repo.lock("fetch")?;
        let tracking = remote.tracking("state");
        // With a glob, a remote that has no state is not an error, and pruning tells us so.
        remote.fetch(&self.repo, &[format!("+{}/state*:{tracking}*", remote.prefix)])?;
        let theirs = self.repo.read_ref(&tracking)?;
        let received = theirs.map(|theirs| self.merge(theirs)).transpose()?.flatten();
        Ok(Synced {
            merged: received.is_some(),
            pushed: false,
            received: received.unwrap_or_default(),
            theirs,
        })
    }

    /// Push the state, which fails unless it includes the remote's.
    pub fn push(&self, remote: &Remote) -> Result<()> {
        self.refuse_in_attempt()?;
        let Some(tip) = self.tip()? else { return Ok(()) };
        // A pre-push hook is there to test code, and the state has none.
        remote.push(&self.repo, "--no-verify", &[format!("{tip}:{}/state", remote.prefix)])
    }

    /// Fetch, merge and push, again if another clone pushed in between.
    pub fn sync(&self, remote: &Remote) -> Result<Synced> {
        let (mut synced, mut races) = (self.fetch(remote)?, 0);
        while self.tip()? != synced.theirs {
            let Err(failure) = self.push(remote) else { return Ok(Synced { pushed: true, ..synced }) };
            races += 1;
            thread::sleep(Duration::from_millis(fastrand::u64(..20 * races)));
            let again = self.fetch(remote)?;
            if again.theirs == synced.theirs || races == MAX_RACES {
                return Err(failure);
            }
            synced.received.extend(again.received);
            synced.received.sort();
            synced.received.dedup();
            synced = Synced { merged: synced.merged || again.merged, theirs: again.theirs, ..synced };
        }
        Ok(synced)
    }

    /// Exchange the logs that only one side has. They hold code, so the pre-push hook sees them. Returns
    /// those that were kept back because their snapshot, which cannot be redacted, adds a secret.
    pub fn sync_logs(&self, remote: &Remote, push: bool) -> Result<Vec<String>> {
        self.refuse_in_attempt()?;
        let there = format!("{}/logs/", remote.prefix);
        let listed =
            remote.run("list", self.repo.git(["ls-remote", "--refs"]), &[format!("{there}*")])?.text();
        let theirs: BTreeSet<_> =
            listed.lines().filter_map(|line| line.split_once('\t')?.1.strip_prefix(&there)).collect();
        let ours = self.repo.refs_under(LOGS)?;
        let ours: BTreeMap<_, _> =
            ours.iter().filter_map(|(name, log)| Some((name.strip_prefix(LOGS)?, *log))).collect();

        let missing = theirs.iter().filter(|&key| !ours.contains_key(key));
        let refspecs: Vec<_> = missing.map(|key| format!("{there}{key}:{LOGS}{key}")).collect();
        refspecs.chunks(REFSPECS_AT_ONCE).try_for_each(|refspecs| remote.fetch(&self.repo, refspecs))?;

        let (mut refspecs, mut kept_back) = (Vec::new(), Vec::new());
        for (key, log) in ours.into_iter().filter(|(key, _)| push && !theirs.contains(key)) {
            if self.snapshot_adds_a_secret(log)? {
                kept_back.push(format!("{LOGS}{key}"));
            } else {
                refspecs.push(format!("{LOGS}{key}:{there}{key}"));
            }
        }
        refspecs
            .chunks(REFSPECS_AT_ONCE)
            .try_for_each(|refspecs| remote.push(&self.repo, "--verify", refspecs))?;
        Ok(kept_back)
    }
}
