//! Keeping the state and the branches in step with other machines, through a remote that may be slow,
//! away or raced for.

use std::{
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
    run::{context::Runner, event::Event},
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
    pub remote: store::Remote,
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

impl Coordinator {
    /// Once `hurry` is cancelled, a remote that is away is no longer waited for.
    pub fn new(runner: &Runner, name: &str, settings: &Settings, hurry: Cancel) -> Result<Arc<Self>> {
        if !runner.repo.has_remote(name)? {
            return Err(Problem::usage(format!("there is no remote named '{name}'"))
                .hint("see `git remote -v`")
                .into());
        }
        let mut remote = store::Remote::choose(&runner.repo, Some(name), settings)?;
        (remote.timeout.cancel, remote.is_attended) = (hurry, false);
        let (term, hook_timeout) = (settings.lease, settings.gate_timeout);
        Ok(Arc::new(Self { runner: runner.clone(), remote, term, hook_timeout, fetched: Mutex::default() }))
    }

    /// Learn what the others have done.
    pub fn pull(&self) -> Result<()> {
        // The state first: whatever it calls done was pushed to its branch before.
        self.persist(&self.remote, |remote| self.runner.store.fetch(remote))?;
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
        self.persist(&self.remote, |remote| {
            // Our own pushes must not race each other.
            let _alone = self.fetched.locked();
            self.runner.store.sync(remote).map(drop)
        })
    }

    /// Put code before the pre-push hook. That is a dry run of its own, so that leases can be renewed
    /// for as long as the hook takes. It sees the first ref alone. Returns false if that was not as expected.
    pub fn run_hook(&self, swaps: &[Swap]) -> Result<bool> {
        let limit = self.remote.timeout.limit + self.hook_timeout;
        let timeout = Timeout { limit, cancel: self.runner.cancel.clone() };
        let remote = store::Remote { timeout, ..self.remote.clone() };
        self.push(&remote, PushMode::OnlyHook, &swaps[..swaps.len().min(1)])
    }

    /// Make all the swaps or none, past the hook. Returns false if a ref was not as expected.
    pub fn swap(&self, swaps: &[Swap]) -> Result<bool> {
        let has_code =
            swaps.iter().any(|swap| !swap.name.starts_with(&format!("{}/claims/", self.remote.prefix)));
        let mut remote = self.remote.clone();
        if !has_code {
            // A renewal that hangs must be tried again while the lease lasts.
            remote.timeout.limit = remote.timeout.limit.min((self.term / 4).max(Duration::from_secs(30)));
        }
        let is_swapped = self.push(&remote, PushMode::SkipHook, swaps)?;
        if is_swapped && has_code {
            self.fetch()?;
        }
        Ok(is_swapped)
    }

    fn push(&self, remote: &store::Remote, mode: PushMode, swaps: &[Swap]) -> Result<bool> {
        let hex = |id: Option<Oid>| id.map(|id| id.to_string()).unwrap_or_default();
        let leases = swaps.iter().map(|swap| (swap.name.clone(), swap.old)).collect();
        let options = PushOptions { mode, is_atomic: true, leases };
        let (names, refspecs): (Vec<_>, Vec<_>) =
            swaps.iter().map(|swap| (swap.name.clone(), format!("{}:{}", hex(swap.new), swap.name))).unzip();
        let is_pushed = self.persist(remote, |remote| {
            let Err(failure) = remote.push(&options, &refspecs) else { return Ok(true) };
            // The push may have arrived although its answer did not, so ask.
            let there = remote.list(&names)?;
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
        let claims = format!("+{}/claims/*:{CLAIMS}*", self.remote.prefix);
        let refspecs = [
            claims,
            self.remote.lines_refspec(),
            format!("+refs/heads/ralph/*:refs/remotes/{}/ralph/*", self.remote.name),
        ];
        self.persist(&self.remote, |remote| {
            let mut fetched = self.fetched.locked();
            remote.fetch(FetchScope::AsConfigured, &refspecs).map(|()| *fetched = Some(Instant::now()))
        })
    }

    /// Try until it works, for as long as the remote seems only to be away.
    fn persist<T>(&self, remote: &store::Remote, action: impl Fn(&store::Remote) -> Result<T>) -> Result<T> {
        let (mut remote, began) = (remote.clone(), Stopwatch::start());
        let (mut wait, mut refusals) = (Duration::from_millis(100), 0);
        loop {
            let error = match action(&remote) {
                Ok(done) => return Ok(done),
                Err(error) => error,
            };
            let absence = if error.is::<Unanswered>() {
                // The connection may be slow rather than dead.
                remote.timeout.limit = remote.timeout.limit.saturating_mul(2);
                Some(format!("{error:#}"))
            } else {
                self.remote.list(&["HEAD".into()]).err().map(|error| format!("{error:#}"))
            };
            refusals += u32::from(absence.is_none());
            if refusals >= REFUSALS || began.elapsed() > LONGEST_OUTAGE {
                return Err(error);
            }
            let cancel = if absence.is_some() { &self.remote.timeout.cancel } else { &self.runner.cancel };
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
