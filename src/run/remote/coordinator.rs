//! Keeping the state and the branches in step with other machines, through a remote that may be slow,
//! away or raced for.

use std::{
    slice,
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use anyhow::Result;

use crate::{
    clock::Time,
    config::Settings,
    error::Problem,
    git::{FetchScope, PushMode, PushOptions},
    hash::Oid,
    process::{Cancel, Cancelled, Stopwatch, Timeout},
    run::{branch::Branch, context::Runner, event::Event},
    store::{self, Unanswered},
    threads::Locked,
};

pub const CLAIMS: &str = "refs/ralph/claims/";
const LONGEST_WAIT: Duration = Duration::from_secs(60);
const LONGEST_OUTAGE: Duration = Duration::from_secs(6 * 60 * 60);
/// A remote that answers and still refuses this often is not going to change its mind.
const REFUSALS: u32 = 6;

pub struct Coordinator {
    pub runner: Runner,
    pub line: store::Remote,
    /// How long a lease lasts.
    pub term: Duration,
    hook_timeout: Duration,
    /// Two fetches would fight over the same refs. It holds when the last one ended.
    fetched: Mutex<Option<Instant>>,
}

/// A ref on the remote, and the compare-and-swap that is wanted of it.
pub struct Swap {
    pub name: String,
    pub old: Option<Oid>,
    pub new: Option<Oid>,
}

impl Swap {
    pub fn of(branch: &Branch, old: Option<Oid>, new: Oid) -> Self {
        Self { name: branch.feature.branch_ref(), old, new: Some(new) }
    }
}

impl Coordinator {
    /// Once `hurry` is cancelled, a remote that is away is no longer waited for.
    pub fn new(runner: &Runner, name: &str, settings: &Settings, hurry: Cancel) -> Result<Arc<Self>> {
        if !runner.repo.has_remote(name)? {
            return Err(Problem::usage(format!("there is no remote named '{name}'"))
                .hint("see `git remote -v`")
                .into());
        }
        let mut line = store::Remote::choose(&runner.repo, Some(name), settings)?;
        (line.timeout.cancel, line.is_attended) = (hurry, false);
        let (term, hook_timeout) = (settings.lease, settings.gate_timeout);
        Ok(Arc::new(Self { runner: runner.clone(), line, term, hook_timeout, fetched: Mutex::default() }))
    }

    /// Learn what the others have done.
    pub fn pull(&self) -> Result<()> {
        // The state first: whatever it calls done was pushed to its branch before.
        self.persist(&self.line, |line| self.runner.store.fetch(line))?;
        self.fetch()
    }

    /// [`Self::pull`], unless that was done a moment ago.
    pub fn poll(&self) -> Result<()> {
        let pause = (self.term / 20).clamp(Duration::from_millis(200), Duration::from_secs(10));
        let is_fresh = self.fetched.locked().is_some_and(|at| at.elapsed() < pause);
        if is_fresh { Ok(()) } else { self.pull() }
    }

    /// Tell the others what we have done.
    pub fn share(&self) -> Result<()> {
        self.persist(&self.line, |line| {
            // Our own pushes must not race each other.
            let _alone = self.fetched.locked();
            self.runner.store.sync(line).map(drop)
        })
    }

    /// The remote's branch, as last fetched.
    pub fn tip(&self, branch: &Branch) -> Result<Option<Oid>> {
        self.runner.repo.read_ref(&format!("refs/remotes/{}/{}", self.line.name, branch.feature.branch()))
    }

    /// Move our branch to the remote's, unless that would drop commits that only we have.
    pub fn follow(&self, branch: &Branch) -> Result<()> {
        let repo = &self.runner.repo;
        loop {
            let (ours, Some(theirs)) = (branch.find_tip()?, self.tip(branch)?) else { return Ok(()) };
            if let Some(ours) =
                ours.filter(|&ours| ours == theirs || !repo.is_merged(ours, theirs).unwrap_or(false))
            {
                if repo.is_merged(theirs, ours)? {
                    return Ok(());
                }
                if repo.branches_containing(ours)?.iter().all(|name| *name == branch.feature.branch_ref()) {
                    let (name, remote) = (branch.feature.branch(), &self.line.name);
                    let diverged = Problem::new(format!("'{name}' here and on '{remote}' have diverged"));
                    return Err(diverged.hint(format!("git rebase {remote}/{name} {name}")).into());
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
        Ok(theirs == Some(ours) || is_followed && self.replace(Swap::of(branch, theirs, ours))?)
    }

    pub fn replace(&self, branch: Swap) -> Result<bool> {
        Ok(self.run_hook(&branch)? && self.swap(&[branch])?)
    }

    /// Put code before the pre-push hook. That is a dry run of its own, so that leases can be renewed
    /// for as long as the hook takes. Returns false if the branch was not as expected.
    pub fn run_hook(&self, branch: &Swap) -> Result<bool> {
        let limit = self.line.timeout.limit + self.hook_timeout;
        let timeout = Timeout { limit, cancel: self.runner.cancel.clone() };
        let line = store::Remote { timeout, ..self.line.clone() };
        self.push(&line, PushMode::OnlyHook, slice::from_ref(branch))
    }

    /// Make all the swaps or none, past the hook. Returns false if a ref was not as expected.
    pub fn swap(&self, swaps: &[Swap]) -> Result<bool> {
        let has_code = swaps.iter().any(|swap| swap.name.starts_with("refs/heads/ralph/"));
        let mut line = self.line.clone();
        if !has_code {
            // A renewal that hangs must be tried again while the lease lasts.
            line.timeout.limit = line.timeout.limit.min((self.term / 4).max(Duration::from_secs(30)));
        }
        let is_swapped = self.push(&line, PushMode::SkipHook, swaps)?;
        if is_swapped && has_code {
            self.fetch()?;
        }
        Ok(is_swapped)
    }

    fn push(&self, line: &store::Remote, mode: PushMode, swaps: &[Swap]) -> Result<bool> {
        let hex = |id: Option<Oid>| id.map(|id| id.to_string()).unwrap_or_default();
        let leases = swaps.iter().map(|swap| (swap.name.clone(), swap.old)).collect();
        let options = PushOptions { mode, is_atomic: true, leases };
        let (names, refspecs): (Vec<_>, Vec<_>) =
            swaps.iter().map(|swap| (swap.name.clone(), format!("{}:{}", hex(swap.new), swap.name))).unzip();
        let is_pushed = self.persist(line, |line| {
            let Err(failure) = line.push(&options, &refspecs) else { return Ok(true) };
            // The push may have arrived although its answer did not, so ask.
            let there = line.list(&names)?;
            let is_at = |swap: &Swap, id| there.get(&swap.name).copied() == id;
            if swaps.iter().all(|swap| is_at(swap, swap.old)) {
                return Err(failure);
            }
            Ok(swaps.first().is_some_and(|swap| is_at(swap, swap.new)))
        })?;
        if !is_pushed {
            self.fetch()?;
        }
        Ok(is_pushed)
    }

    fn fetch(&self) -> Result<()> {
        let claims = format!("+{}/claims/*:{CLAIMS}*", self.line.prefix);
        let refspecs = [claims, format!("+refs/heads/ralph/*:refs/remotes/{}/ralph/*", self.line.name)];
        self.persist(&self.line, |line| {
            let mut fetched = self.fetched.locked();
            line.fetch(FetchScope::AsConfigured, &refspecs).map(|()| *fetched = Some(Instant::now()))
        })
    }

    /// Try until it works, for as long as the remote seems only to be away.
    fn persist<T>(&self, line: &store::Remote, action: impl Fn(&store::Remote) -> Result<T>) -> Result<T> {
        let (mut line, began) = (line.clone(), Stopwatch::start());
        let (mut wait, mut refusals) = (Duration::from_millis(100), 0);
        loop {
            let error = match action(&line) {
                Ok(done) => return Ok(done),
                Err(error) => error,
            };
            let absence = if error.is::<Unanswered>() {
                // The line may be slow rather than dead.
                line.timeout.limit = line.timeout.limit.saturating_mul(2);
                Some(format!("{error:#}"))
            } else {
                self.line.list(&["HEAD".into()]).err().map(|error| format!("{error:#}"))
            };
            refusals += u32::from(absence.is_none());
            if refusals >= REFUSALS || began.elapsed() > LONGEST_OUTAGE {
                return Err(error);
            }
            let cancel = if absence.is_some() { &self.line.timeout.cancel } else { &self.runner.cancel };
            if let Some(reason) = absence.as_deref().and_then(|said| said.lines().next()) {
                self.runner.events.emit(Event::Wait { reason: reason.into(), until: Time::now() + wait });
            }
            if !cancel.sleep(wait.mul_f32(0.5 + fastrand::f32())) {
                return Err(Cancelled.into());
            }
            wait = (wait * 2).min(LONGEST_WAIT).min(self.term / 4);
        }
    }
}
