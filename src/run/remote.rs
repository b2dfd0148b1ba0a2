//! Sharing a run's work with other machines, with a git remote as the only coordinator.
//!
//! A machine works on a task only under a lease: a ref on the remote that it swaps to renew. It
//! lands by swapping the branch and the lease in one atomic push, so one that has lost its lease
//! cannot land, whatever its clock says.

use std::{
    collections::HashSet,
    sync::{Arc, Mutex},
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use anyhow::{Result, anyhow};
use serde::{Deserialize, Serialize};

use super::{Event, Locked, Runner, branch::Branch};
use crate::{
    clock::Time, config::Settings, error::Problem, gate::Cancelled, graph::TaskId, hash::Oid,
    process::Cancel, store,
};

const CLAIMS: &str = "refs/ralph/claims/";
const LONGEST_WAIT: Duration = Duration::from_secs(60);
/// A remote that answers and still refuses this often is not going to change its mind.
const REFUSALS: u32 = 6;

pub(super) struct Remote {
    runner: Runner,
    name: String,
    prefix: String,
    state: store::Remote,
    term: Duration,
    /// Two fetches would fight over the same refs. It holds when the last one ended.
    talking: Mutex<Option<Instant>>,
}

/// The message of a lease's commit.
#[derive(Serialize, Deserialize)]
struct Terms {
    clone: String,
    expires: Time,
    /// Pushing a commit that is already there succeeds, so no two may be the same.
    nonce: u64,
}

/// A ref on the remote, and the compare-and-swap that is wanted of it.
struct Swap {
    name: String,
    old: Option<Oid>,
    new: Option<Oid>,
}

impl Remote {
    pub fn new(runner: &Runner, name: &str, settings: &Settings) -> Result<Arc<Self>> {
        if name.starts_with('-') || !runner.repo.git(["remote", "get-url", name]).output()?.succeeded() {
            return Err(Problem::usage(format!("there is no remote named '{name}'"))
                .hint("see `git remote -v`")
                .into());
        }
        let (prefix, term) = (settings.remote_prefix.clone(), settings.lease);
        let state = store::Remote::choose(&runner.repo, Some(name), &prefix)?;
        Ok(Arc::new(Self {
            runner: runner.clone(),
            name: name.into(),
            state,
            prefix,
            term,
            talking: Mutex::default(),
        }))
    }

    /// Learn what the others have done.
    pub fn pull(&self) -> Result<()> {
        // The state first: whatever it calls done was pushed to its branch before.
        self.persist(|| self.runner.store.fetch(&self.state).map(drop))?;
        self.fetch()
    }

    /// [`Self::pull`], unless that was done a moment ago.
    pub fn poll(&self) -> Result<()> {
        let pause = (self.term / 20).clamp(Duration::from_millis(200), Duration::from_secs(10));
        let is_fresh = self.talking.locked().is_some_and(|at| at.elapsed() < pause);
        if is_fresh { Ok(()) } else { self.pull() }
    }

    /// Tell the others what we have done.
    pub fn share(&self) -> Result<()> {
        self.persist(|| self.runner.store.sync(&self.state).map(drop))
    }

    /// The tasks on which another clone has a lease that has not run out.
    pub fn leased(&self) -> Result<HashSet<TaskId>> {
        let claims = self.runner.repo.refs_under(CLAIMS)?.into_iter().filter(|&(_, claim)| self.binds(claim));
        Ok(claims.filter_map(|(name, _)| name.strip_prefix(CLAIMS)?.parse().ok()).collect())
    }

    /// A lease of our own clone is a dead run's, since we hold the feature's lock.
    fn binds(&self, claim: Oid) -> bool {
        let terms = self
            .runner
            .repo
            .message_of(claim)
            .ok()
            .and_then(|json| serde_json::from_str::<Terms>(&json).ok());
        terms.is_some_and(|terms| {
            terms.expires > Time::now() && self.runner.store.clone_id().is_ok_and(|ours| ours != terms.clone)
        })
    }

    /// Lease a task and catch up with the others. `None` if one of them has it.
    pub fn claim(self: &Arc<Self>, task: TaskId, branch: &Branch) -> Result<Option<Lease>> {
        let old = self.runner.repo.read_ref(&format!("{CLAIMS}{task}"))?;
        let new = self.fresh_claim()?;
        if old.is_some_and(|old| self.binds(old)) || !self.swap(&[self.claim_swap(task, old, Some(new))])? {
            return Ok(None);
        }
        let (lost, done) = (self.runner.cancel.child(), self.runner.cancel.child());
        let held = Arc::new(Holding {
            remote: self.clone(),
            task,
            claim: Mutex::new(new),
            lost: lost.clone(),
            taken: Cancel::new(),
        });
        let renew = {
            let (held, done, pause) = (held.clone(), done.clone(), self.term / 3);
            move || while done.sleep(pause) && held.swap_with(None).unwrap_or(true) {}
        };
        let lease = Lease { renewer: Some(thread::Builder::new().spawn(renew)?), held, lost, done };
        self.pull()?;
        self.follow(branch)?;
        Ok(Some(lease))
    }

    /// The remote's branch, as last fetched.
    pub fn tip(&self, branch: &Branch) -> Result<Option<Oid>> {
        self.runner.repo.read_ref(&format!("refs/remotes/{}/{}", self.name, branch.feature.branch()))
    }

    /// Move our branch to the remote's, unless that would drop commits that only we have.
    pub fn follow(&self, branch: &Branch) -> Result<()> {
        let repo = &self.runner.repo;
        loop {
            let (ours, Some(theirs)) = (branch.find_tip()?, self.tip(branch)?) else { return Ok(()) };
            if let Some(ours) =
                ours.filter(|&ours| ours == theirs || !repo.is_merged(ours, theirs).unwrap_or(false))
            {
                let elsewhere = repo.git([
                    "for-each-ref",
                    "--format=%(refname)",
                    "--contains",
                    &ours.to_string(),
                    "refs/heads",
                ]);
                let is_just_a_base = || {
                    anyhow::Ok(
                        elsewhere.run()?.text().lines().any(|name| name != branch.feature.branch_ref()),
                    )
                };
                if repo.is_merged(theirs, ours)? {
                    return Ok(());
                } else if !is_just_a_base()? {
                    let name = branch.feature.branch();
                    let diverged =
                        Problem::new(format!("'{name}' here and on '{}' have diverged", self.name));
                    return Err(diverged.hint(format!("git rebase {}/{name} {name}", self.name)).into());
                }
            }
            if branch.advance(ours, theirs)? {
                return Ok(());
            }
        }
    }

    /// Push our branch, which has followed the remote's. Returns false if that moved meanwhile.
    pub fn publish(&self, branch: &Branch) -> Result<bool> {
        let (ours, theirs) = (branch.tip()?, self.tip(branch)?);
        let is_followed = theirs.map_or(Ok(true), |theirs| self.runner.repo.is_merged(theirs, ours))?;
        Ok(theirs == Some(ours)
            || is_followed
                && self.swap(&[Swap { name: branch.feature.branch_ref(), old: theirs, new: Some(ours) }])?)
    }

    pub fn replace(&self, branch: &Branch, old: Oid, new: Oid) -> Result<bool> {
        self.swap(&[Swap { name: branch.feature.branch_ref(), old: Some(old), new: Some(new) }])
    }

    fn fresh_claim(&self) -> Result<Oid> {
        let terms = Terms {
            clone: self.runner.store.clone_id()?,
            expires: Time::now() + self.term,
            nonce: getrandom::u64()?,
        };
        self.runner.repo.write_commit(self.runner.repo.empty_tree()?, &[], &serde_json::to_string(&terms)?)
    }

    fn claim_swap(&self, task: TaskId, old: Option<Oid>, new: Option<Oid>) -> Swap {
        Swap { name: format!("{}/claims/{task}", self.prefix), old, new }
    }

    fn fetch(&self) -> Result<()> {
        let claims = format!("+{}/claims/*:{CLAIMS}*", self.prefix);
        let branches = format!("+refs/heads/ralph/*:refs/remotes/{}/ralph/*", self.name);
        let quietly = [
            "--quiet",
            "--no-tags",
            "--no-write-fetch-head",
            "--no-auto-maintenance",
            "--no-recurse-submodules",
        ];
        let fetch = self
            .runner
            .repo
            .git(["fetch", "--prune", "--no-prune-tags", "--refmap="])
            .args(quietly)
            .args([&self.name, &claims, &branches]);
        self.persist(|| fetch.clone().env("GIT_TERMINAL_PROMPT", "0").run().map(drop))
    }

    /// Make all the swaps or none. Returns false if a ref was not as expected.
    fn swap(&self, swaps: &[Swap]) -> Result<bool> {
        let hex = |id: Option<Oid>| id.map(|id| id.to_string()).unwrap_or_default();
        // A pre-push hook is there for code, which a lease is not.
        let has_code = swaps.iter().any(|swap| swap.name.starts_with("refs/heads/ralph/"));
        let push = self.runner.repo.git([
            "push",
            "--quiet",
            "--atomic",
            "--no-follow-tags",
            "--recurse-submodules=no",
        ]);
        let push = push
            .env("GIT_TERMINAL_PROMPT", "0")
            .args((!has_code).then_some("--no-verify"))
            .args(swaps.iter().map(|swap| format!("--force-with-lease={}:{}", swap.name, hex(swap.old))))
            .arg(&self.name)
            .args(swaps.iter().map(|swap| format!("{}:{}", hex(swap.new), swap.name)));
        let is_swapped = self.persist(|| {
            let pushed = push.output()?;
            if pushed.succeeded() {
                return Ok(true);
            }
            // The push may have arrived although its answer did not, so ask.
            let names = swaps.iter().map(|swap| &swap.name);
            let listed = self.runner.repo.git(["ls-remote", &self.name]).args(names).run()?.text();
            let is_at = |swap: &Swap, id| {
                listed.lines().find_map(|line| line.strip_suffix(&swap.name)).unwrap_or_default().trim()
                    == hex(id)
            };
            if swaps.iter().all(|swap| is_at(swap, swap.old)) {
                return Err(anyhow!("'{}' refused a push: {}", self.name, pushed.stderr));
            }
            Ok(swaps.first().is_some_and(|swap| is_at(swap, swap.new)))
        })?;
        if !is_swapped || has_code {
            self.fetch()?;
        }
        Ok(is_swapped)
    }

    /// Try until it works, for as long as the remote cannot be reached.
    fn persist<T>(&self, action: impl Fn() -> Result<T>) -> Result<T> {
        let (mut wait, mut refusals) = (Duration::from_millis(100), 0);
        loop {
            let mut talking = self.talking.locked();
            let error = match action() {
                Ok(done) => {
                    *talking = Some(Instant::now());
                    return Ok(done);
                }
                Err(error) => error,
            };
            drop(talking);
            let probe = self
                .runner
                .repo
                .git(["ls-remote", &self.name, "HEAD"])
                .env("GIT_TERMINAL_PROMPT", "0")
                .output()?;
            refusals += u32::from(probe.succeeded());
            if refusals >= REFUSALS {
                return Err(error);
            } else if !probe.succeeded() {
                let said = probe.stderr.lines().next().unwrap_or_default();
                let reason =
                    crate::store::redact(&format!("'{}' cannot be reached: {said}", self.name)).into_owned();
                self.runner.events.emit(Event::Wait { reason, until: Time::now() + wait });
            }
            if !self.runner.cancel.sleep(wait.mul_f32(0.5 + fastrand::f32())) {
                return Err(Cancelled.into());
            }
            wait = (wait * 2).min(LONGEST_WAIT).min(self.term / 4);
        }
    }
}

/// The right to work on one task, renewed for as long as this lives.
pub(super) struct Lease {
    held: Arc<Holding>,
    /// Stops the agent when another machine has taken the task, or the run is cancelled.
    pub lost: Cancel,
    done: Cancel,
    renewer: Option<JoinHandle<()>>,
}

struct Holding {
    remote: Arc<Remote>,
    task: TaskId,
    claim: Mutex<Oid>,
    lost: Cancel,
    taken: Cancel,
}

impl Holding {
    /// Renew the lease, together with another swap or not at all.
    fn swap_with(&self, other: Option<Swap>) -> Result<bool> {
        let (remote, mut claim) = (&self.remote, self.claim.locked());
        let new = remote.fresh_claim()?;
        let swaps: Vec<_> =
            [remote.claim_swap(self.task, Some(*claim), Some(new))].into_iter().chain(other).collect();
        if remote.swap(&swaps)? {
            *claim = new;
            return Ok(true);
        }
        if remote.runner.repo.read_ref(&format!("{CLAIMS}{}", self.task))? != Some(*claim) {
            self.taken.cancel();
            self.lost.cancel();
        }
        Ok(false)
    }
}

impl Lease {
    pub fn is_lost(&self) -> bool {
        self.held.taken.is_cancelled()
    }

    pub fn share(&self) -> Result<()> {
        self.held.remote.share()
    }

    /// Move the remote's branch, and ours after it. The proof goes first, so that whoever takes over
    /// from a machine that dies here can close the task.
    pub fn land(&self, branch: &Branch, old: Oid, new: Oid) -> Result<bool> {
        self.share()?;
        let landing = Swap { name: branch.feature.branch_ref(), old: Some(old), new: Some(new) };
        let has_landed = self.held.swap_with(Some(landing))?;
        let remote = &self.held.remote;
        remote.pull()?;
        remote.follow(branch)?;
        // A push whose answer was lost may have been followed by others since.
        if has_landed || old != new && remote.runner.repo.is_ancestor(new, branch.tip()?)? {
            return Ok(true);
        }
        // Commits that a person made here, or a branch that was deleted there.
        remote.publish(branch).map(|_| false)
    }

    /// Say how the task stands, and only then let others have it. A cancelled run leaves the lease
    /// to run out.
    pub fn release(mut self) -> Result<()> {
        self.done.cancel();
        self.renewer.take().map(JoinHandle::join);
        self.share()?;
        let Holding { remote, task, claim, .. } = &*self.held;
        remote.swap(&[remote.claim_swap(*task, Some(*claim.locked()), None)]).map(drop)
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.done.cancel();
    }
}
