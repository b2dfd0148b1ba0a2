//! Moving a feature's commits onto another commit, and proving the result.

use anyhow::Result;

use super::{
    pins::Pinned,
    session::{FeatureSession, set_base},
    settings::require_gate,
};
use crate::{
    audit::{Reverts, verify::LandedWork},
    error::{Exit, Hint, Problem},
    gate::{self, Failure, Raised, Terms},
    git::Repo,
    hash::Oid,
    run::{context::RunOptions, pending},
    store::record::{Concern, Feature, Outcome, Pins, Proof},
};

/// A task's commit, as the rules find it under the gates of the base.
struct Rechecked {
    work: LandedWork,
    new_concerns: Vec<Raised>,
    pins: Pins,
}

impl FeatureSession {
    /// Take out what was withdrawn. Then rebase onto what a person committed while proven commits waited and, if asked, onto the base's tip.
    /// After that last rebase, it returns the new tip and its proof.
    pub fn update(&mut self, options: &RunOptions) -> Result<Option<(Oid, Proof)>> {
        self.replay_line()?;
        if let Some(theirs) = self.branch.diverged()? {
            self.rebase(self.base, theirs)?;
            self.settle()?;
        }
        pending::record_reverts(self.store(), self.base, self.branch.tip()?)?;
        let base =
            self.branch.base_now(&self.store().read()?.feature(self.name())?, options.base.as_deref())?;
        if !options.update || self.repo().is_ancestor(base.commit, self.branch.tip()?)? {
            return Ok(None);
        }
        if self.branch.is_checked_out()? {
            let busy =
                Problem::new(format!("'{}' is checked out, so it cannot be rebased", self.name().branch()));
            return Err(busy.hint("switch to another branch, then try again").into());
        }
        let fork = std::mem::replace(&mut self.base, base.commit);
        let proven = self.rebase(fork, base.commit)?;
        set_base(self.store(), self.name(), &base, false)?;
        self.settle().map(|()| Some(proven))
    }

    /// The branch moves only if its new tip is proven.
    fn rebase(&self, fork: Oid, onto: Oid) -> Result<(Oid, Proof)> {
        let has_pending = pending::has_pending_work(&self.store().read()?, &self.branch)?;
        let (old, branch) = (self.branch.tip()?, self.name().branch());
        let new = self.branch.rebased(fork, onto, has_pending)?;
        let proof =
            self.prove_tip(new).hint(format!("'{branch}' is as it was; rebase it by hand to fix this"))?;
        if !self.replace_line(old, new)? {
            return Err(Problem::new(format!("'{branch}' moved while it was rebased"))
                .hint("try again")
                .into());
        }
        let pins = self.pinned_at(new)?.pins;
        self.store().transact(&format!("Rebase {}", self.name()), |txn| {
            txn.put_feature(&Feature { landed: Some(new), pins, ..txn.feature(self.name())? })
        })?;
        self.runner.events.notice(format!("rebased '{branch}' onto {}, and proved its tip", onto.short()));
        Ok((new, proof))
    }

    /// Prove the whole feature on its base, and keep the proof.
    pub fn prove_tip(&self, tip: Oid) -> Result<Proof> {
        let (terms, mut commits) = self.terms_of_tip(tip)?;
        require_gate(self.repo(), &terms.gates, tip)?;
        let passed = gate::prove(&self.gates, tip, &terms)?.map_err(|failure| not_proven(tip, &failure))?;
        // Only a pin that the code now fails can be a concern of the tip. The last task answers for it.
        match (commits.last_mut(), passed.concerns.first()) {
            (Some(last), _) => last.new_concerns.extend(passed.concerns),
            (None, Some(pin)) => {
                return Err(not_proven(tip, &Failure::new(Outcome::Rejected, &pin.concern.reason, "")).into());
            }
            (None, None) => {}
        }
        // A rejection goes back to the pins of the commit before, which only pending work can need.
        let is_pending = self.branch.is_waiting()? || commits.iter().any(|it| !it.new_concerns.is_empty());
        let earlier = commits.iter().filter(|it| is_pending && it.work.commit != tip);
        let earlier: Vec<_> =
            earlier.map(|it| Pinned { commit: it.work.commit, pins: it.pins.clone() }).collect();
        commits.into_iter().try_for_each(|it| self.raise(it.work, it.new_concerns))?;
        let proof = passed.proof;
        self.store().transact(&format!("Prove {}", tip.short()), |txn| {
            earlier
                .iter()
                .chain([&Pinned { commit: tip, pins: passed.pins }])
                .try_for_each(|pinned| txn.put(pinned))?;
            if txn.proof(proof.key())?.is_none() { txn.put(&proof) } else { Ok(()) }
        })?;
        if self.repo().read_note(tip)?.is_none() {
            self.repo().write_notes(&[(tip, proof.note())])?;
        }
        Ok(proof)
    }

    /// The base may have gates that the tasks never met, so each commit is held to the rules again. That
    /// also gives the pins, the approvals and the accepted failures that the tip inherits.
    fn terms_of_tip(&self, tip: Oid) -> Result<(Terms, Vec<Rechecked>)> {
        let (repo, view, log_dir) = (self.repo(), self.store().read()?, self.log_dir()?);
        let mut whole = self.terms(tip, tip, &Pins::default(), &log_dir)?;
        let (reverts, mut commits) = (Reverts::between(&view, &[self.base], tip)?, Vec::new());
        for commit in repo.commits_between(&[self.base], tip)? {
            let Some(work) = LandedWork::of(&view, commit)?.filter(|work| !work.is_red()) else { continue };
            if work.attempt.as_ref().is_some_and(|attempt| reverts.of(attempt).is_some()) {
                continue;
            }
            require_wanted(repo, &work, tip)?;
            let terms = work.terms(&view, self.settings(), self.base, work.goal(&view)?)?;
            let mut terms =
                Terms { pins: std::mem::take(&mut whole.pins), log_dir: log_dir.clone(), ..terms };
            // What is on record has been approved, or is being asked already.
            terms.approved.extend(
                work.attempt.iter().flat_map(|attempt| &attempt.concerns).flat_map(|concern| &concern.parts),
            );
            let preview =
                gate::preview(repo, commit, &terms)?.map_err(|failure| not_proven(commit, &failure))?;
            let (mut concerns, mut pins) = (preview.concerns, preview.pins);
            // Only a run of the new gates can tell what an edit does to the tests that they have. Whether
            // they pass is asked of the tip alone, since a later task may have fixed what they find.
            // The same goes for which pins were given up, where an approval does not list its parts.
            let is_known = work.was_proven_by(&terms.gates) && !work.is_approved_whole();
            if (preview.has_untried_concerns || preview.edits_tests && !is_known)
                && let Ok(passed) = gate::prove(&self.gates, commit, &terms)?
            {
                (concerns, pins) = (passed.concerns, passed.pins);
            }
            concerns.retain(|_| !work.is_approved_whole());
            commits.push(Rechecked { work, new_concerns: concerns, pins: pins.clone() });
            whole.pins = pins;
            whole.accept_failures |= terms.accept_failures;
            whole.approved.extend(terms.approved);
        }
        Ok((whole, commits))
    }

    /// Add concerns to work that has landed, which holds its task.
    fn raise(&self, work: LandedWork, raised: Vec<Raised>) -> Result<()> {
        let Some(first) = raised.first() else { return Ok(()) };
        let Some(mut attempt) = work.attempt.filter(|attempt| attempt.outcome == Outcome::Proven) else {
            return Err(
                not_proven(work.commit, &Failure::new(Outcome::Rejected, &first.concern.reason, "")).into()
            );
        };
        attempt.concerns.extend(self.with_diffs(raised, work.parent, work.commit)?);
        attempt.approval = Concern::digest_of(&attempt.concerns);
        self.store().transact(&format!("Hold {}", attempt.id), |txn| {
            txn.put(&attempt)?;
            let task = txn.task(attempt.id.task)?;
            let held = pending::waiting_state(txn, &task, work.commit)?;
            task.state.has_landed().then(|| txn.transition(task.id, held)).transpose().map(drop)
        })
    }
}

/// One clone can approve a commit, and so put it on its branch, while another rejects it.
fn require_wanted(repo: &Repo, work: &LandedWork, tip: Oid) -> Result<()> {
    let is_withdrawn = work.attempt.as_ref().is_some_and(|attempt| attempt.outcome == Outcome::Withdrawn);
    let was_redone = work.task.state.has_landed();
    if is_withdrawn && !was_redone && !repo.is_reverted(work.commit, tip)? {
        let (task, commit, branch) = (work.task.id, work.commit.short(), work.task.feature.branch());
        let problem =
            Problem::new(format!("the work of '{task}' was taken back, but '{branch}' has it as {commit}"));
        return Err(problem
            .hint(format!(
                "take it out with `git ralph reject {task} -m TEXT`, or with `git revert {commit}`"
            ))
            .exit(Exit::NotProven)
            .into());
    }
    Ok(())
}

fn not_proven(commit: Oid, failure: &Failure) -> Problem {
    Problem::new(format!("{} is not proven: {}", commit.short(), failure.feedback)).exit(Exit::NotProven)
}
