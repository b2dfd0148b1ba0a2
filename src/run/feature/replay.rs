//! Taking withdrawn work out of a feature's line, and proving again all that came after it.

use anyhow::Result;

use super::{pins::Pinned, session::FeatureSession};
use crate::{
    audit::verify::LandedWork,
    error::Problem,
    gate::{self, Goal, Passed, Terms},
    graph::Task,
    hash::Oid,
    run::pending::{self, Line, LineEntry},
    store::{
        Txn,
        record::{Attempt, Concern, Feature, Outcome, Proof},
    },
    threads::{Locked, overlap},
};

/// An entry on its new parent, with the attempts and proofs that now stand for it.
pub struct Replayed {
    pub end: Pinned,
    records: Vec<(Attempt, Proof)>,
}

impl Replayed {
    fn record(&self, txn: &mut Txn) -> Result<()> {
        txn.put(&self.end)?;
        for (attempt, proof) in &self.records {
            // A person may have withdrawn this one too while its gates ran.
            let stored = txn.attempts(attempt.id.task)?;
            if stored.iter().any(|now| now.id == attempt.id && now.outcome != Outcome::Withdrawn) {
                txn.put(proof)?;
                txn.put(attempt)?;
            }
        }
        Ok(())
    }
}

impl FeatureSession {
    /// Bring the line, the branch and the tasks' states into step with the records.
    pub fn replay_line(&self) -> Result<()> {
        let mut seen = self.last_withdrawal.locked();
        loop {
            let view = self.store().read()?;
            *seen = view.feature(self.name())?.last_withdrawal;
            let line = Line::ending_at(&view, &self.branch, self.branch.tip()?)?;
            let Some(first) = line.entries.iter().position(LineEntry::is_withdrawn) else {
                return self.settle();
            };
            // Work may land meanwhile, and then the line is read again.
            self.replay_onto(&line, first, line.after(first))?;
        }
    }

    /// As [`Self::replay_line`], if a person has withdrawn anything since. Reading a long line is not free.
    pub fn heed_withdrawals(&self) -> Result<()> {
        let is_known =
            *self.last_withdrawal.locked() == self.store().read()?.feature(self.name())?.last_withdrawal;
        if is_known { Ok(()) } else { self.replay_line() }
    }

    /// Refuse to build on a line that lacks work which the state calls pending.
    pub fn require_whole_line(&self) -> Result<()> {
        let (view, end) = (self.store().read()?, self.branch.tip()?);
        let line = Line::ending_at(&view, &self.branch, end)?;
        for task in pending::pending_tasks(&view, self.name())? {
            let is_on_line =
                view.attempts(task.id)?.last().is_some_and(|last| line.position_of(last).is_some());
            if !is_on_line
                && !task.state.commit().map_or(Ok(true), |commit| self.repo().is_merged(commit, end))?
            {
                let problem = Problem::new(format!("the pending work of '{}' is not in this clone", task.id))
                    .hint("bring it with `git ralph sync --logs` in the clone that has it, and then here")
                    .hint(format!("or have it done again: git ralph reopen {}", task.id));
                return Err(problem.into());
            }
        }
        Ok(())
    }

    /// Put the entries from `first` on, but for withdrawn ones, on top of `under`. Returns false if the line
    /// has moved meanwhile.
    ///
    /// The records are written before the line moves. After a crash between the two, the line still has
    /// its withdrawn commit, and is replayed again.
    pub fn replay_onto(&self, line: &Line, first: usize, under: Oid) -> Result<bool> {
        let mut end = self.pinned_at(under)?;
        let (mut replayed, mut reopened) = (Vec::new(), Vec::<(Task, String)>::new());
        for entry in line.entries[first..].iter().filter(|entry| !entry.is_withdrawn()) {
            let task = entry.work.as_ref().map(|work| &work.task);
            if task.is_some_and(|task| reopened.iter().any(|(other, _)| other.id == task.id)) {
                continue;
            }
            match (self.replay(entry, &end)?, task) {
                (Ok(entry), _) => {
                    end = entry.end.clone();
                    replayed.push(entry);
                }
                (Err(why), Some(task)) => reopened.push((task.clone(), why)),
                (Err(why), None) => {
                    let problem = Problem::new(format!(
                        "your commit {} cannot stay on the line: {why}",
                        entry.commit.short()
                    ));
                    return Err(problem
                        .hint(format!("take it off '{}', then run again", self.name().waiting_ref()))
                        .into());
                }
            }
        }
        for task in self.proven_on_lost_commits(line, end.commit)? {
            reopened.push((task, "it changed nothing, on a commit that is now gone".into()));
        }

        let message = format!("Replay {} onto {}", self.name(), under.short());
        self.store().transact(&message, |txn| {
            replayed.iter().try_for_each(|entry| entry.record(txn))?;
            let is_replayed = |id| replayed.iter().flat_map(|it| &it.records).any(|(it, _)| it.id == id);
            for (task, why) in &reopened {
                let attempts = line.entries[first..].iter().filter_map(LineEntry::attempt);
                let lost = attempts.filter(|it| it.id.task == task.id && !is_replayed(it.id));
                pending::reopen_lost(txn, task, lost.cloned().collect(), why)?;
            }
            let (landed, pins) = (Some(end.commit), end.pins.clone());
            txn.put_feature(&Feature { landed, pins, ..txn.feature(self.name())? })
        })?;
        for (task, why) in &reopened {
            self.runner.events.notice(format!("{} is open again: {}", task.id, why));
        }
        self.replace_line(line.end, end.commit)
    }

    /// The pending tasks that changed nothing, and were proven on a commit that `end` does not have.
    fn proven_on_lost_commits(&self, line: &Line, end: Oid) -> Result<Vec<Task>> {
        let (view, mut lost) = (self.store().read()?, Vec::new());
        for task in pending::pending_tasks(&view, self.name())? {
            let is_on_line =
                view.attempts(task.id)?.last().is_some_and(|last| line.position_of(last).is_some());
            if let Some(commit) = task.state.commit().filter(|&commit| !is_on_line && self.repo().has(commit))
                && !self.repo().is_merged(commit, end)?
            {
                lost.push(task);
            }
        }
        Ok(lost)
    }

    /// Put an entry on top of `under` and prove it, or say why it cannot stand there.
    pub fn replay(&self, entry: &LineEntry, under: &Pinned) -> Result<Result<Replayed, String>> {
        let (repo, mut commits) = (self.repo(), vec![under.commit]);
        for commit in entry.red.iter().map(|red| red.commit).chain([entry.commit]) {
            match repo.replay(commit, commits[commits.len() - 1])? {
                Ok(replayed) => commits.push(replayed),
                Err(paths) => return Ok(Err(format!("it now conflicts in {}", paths.join(", ")))),
            }
        }
        overlap(|| repo.sync_commits(commits[1..].to_vec()), || self.prove_replayed(entry, under, &commits))
            .map(|((), replayed)| replayed)
    }

    /// `commits` are that of `under`, and then the entry's new ones.
    fn prove_replayed(
        &self,
        entry: &LineEntry,
        under: &Pinned,
        commits: &[Oid],
    ) -> Result<Result<Replayed, String>> {
        let (commit, red) = (commits[commits.len() - 1], entry.red.as_ref().map(|red| (red, commits[1])));
        let Some(work) = &entry.work else {
            return Ok(Ok(Replayed {
                end: Pinned { commit, pins: under.pins.clone() },
                records: Vec::new(),
            }));
        };

        let goal = red.map_or(Goal::Green, |(_, red)| Goal::GreenAfterRed { red });
        let parent = red.map_or(under.commit, |(_, red)| red);
        let halves = [(work, commit, parent, goal)]
            .into_iter()
            .chain(red.map(|(red, commit)| (red, commit, under.commit, Goal::Red)));
        let mut replayed = Replayed { end: Pinned { commit, pins: under.pins.clone() }, records: Vec::new() };
        for (work, commit, parent, goal) in halves {
            let passed = match self.prove_moved(work, commit, parent, goal, under)? {
                Ok(passed) => passed,
                Err(why) => return Ok(Err(why)),
            };
            if goal != Goal::Red {
                replayed.end.pins.clone_from(&passed.pins);
            }
            replayed.records.extend(self.records_for(work, commit, under.commit, passed)?);
        }
        Ok(Ok(replayed))
    }

    fn prove_moved(
        &self,
        work: &LandedWork,
        commit: Oid,
        parent: Oid,
        goal: Goal,
        under: &Pinned,
    ) -> Result<Result<Passed, String>> {
        if self.repo().tree_of(commit)? == self.repo().tree_of(parent)? {
            return Ok(Err("it now changes nothing".into()));
        }
        let moved = LandedWork { commit, parent, ..work.clone() };
        let terms = moved.terms(&self.store().read()?, self.settings(), self.base, goal)?;
        let terms = Terms { pins: under.pins.clone(), log_dir: self.log_dir()?, ..terms };
        Ok(match gate::prove(&self.gates, commit, &terms)? {
            Err(failure) => Err(format!("it no longer passes: {}", failure.reason)),
            Ok(passed) => match passed.concerns.iter().find(|raised| !self.may_build_on(&raised.concern)) {
                Some(raised) => Err(format!("it now needs approval first: {}", raised.concern.reason)),
                None => Ok(passed),
            },
        })
    }

    /// The attempt as it stands on its new commit. It keeps the concerns that were approved, and has those that are open now.
    fn records_for(
        &self,
        work: &LandedWork,
        commit: Oid,
        parent: Oid,
        passed: Passed,
    ) -> Result<Option<(Attempt, Proof)>> {
        let Some(mut attempt) = work.attempt.clone() else { return Ok(None) };
        attempt.concerns.retain(|concern| concern.is_approved(&work.task.approved));
        if !work.is_red() {
            attempt.concerns.extend(self.with_diffs(passed.concerns, parent, commit)?);
        }
        attempt.approval = Concern::digest_of(&attempt.concerns).or(passed.proof.approval);
        let proof = Proof { approval: attempt.approval, ..passed.proof };
        Ok(Some((
            Attempt { commit: Some(commit), proof: Some(proof.key()), evidence: proof.shows(), ..attempt },
            proof,
        )))
    }
}
