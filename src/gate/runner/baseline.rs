//! The last proof is the next baseline.
//!
//! A proof holds only the digest of its list of tests. The list is cached under that digest, so it
//! cannot be tampered with, and losing it costs one run of the gate.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use anyhow::Result;

use super::{
    executor::{Extent, GateRunner, NotRun, Purpose, Query},
    memo::{RunKey, Try},
    run::{GateRun, Runs},
    symptom::Symptom,
};
use crate::{
    config::{Gate, GateKind},
    gate::report::{TestReport, TestStatus},
    git::Trailers,
    graph::Evidence,
    hash::{Digest, Oid},
    process::Ended,
    store::record::{GateRecord, Proof},
};

const MOST_CACHED: usize = 64;

impl GateRunner {
    /// What the gates say of a commit that work starts from. Nothing runs if it has a proof.
    pub fn survey(&self, commit: Oid, gates: &[Gate], log_dir: &Path) -> Result<Runs, NotRun> {
        self.baseline(as_base(commit, gates, log_dir))
    }

    pub fn baseline(&self, query: Query) -> Result<Runs, NotRun> {
        if self.trusts_proofs
            && !self.keys(query, Try::First)?.iter().all(|key| self.memo.knows(key))
            && let Some(proof) = self.stored_proof(query.subject, query.gates)?
        {
            proof
                .gates
                .iter()
                .filter_map(|record| self.recall(record))
                .for_each(|run| self.settle(proof.tree, &run));
        }
        // A test that failed by chance must not count as one that is known to fail, and a suite that crashed
        // by chance must not leave later work with fewer tests to keep.
        self.twice_if(query, |run| run.report.has_failures() || run.gate.kind == GateKind::Test)
    }

    /// Whether a gate fails on `commit` in this very way. `doubts_proof` has it run even where a proof says that
    /// it passed, since the machine may have changed. That run is not remembered, so it is nobody's baseline.
    pub fn fails_alike(
        &self,
        commit: Oid,
        gates: &[Gate],
        log_dir: &Path,
        symptom: &Symptom,
        doubts_proof: bool,
    ) -> Result<bool, NotRun> {
        let query = as_base(commit, gates, log_dir);
        let Some(at) = query.gates.iter().position(|gate| Some(gate) == symptom.gate.as_ref()) else {
            return Ok(false);
        };
        let mut runs: Vec<_> = self.baseline(query)?.into_iter().map(Some).collect();
        if doubts_proof && runs[at].take_if(|run| run.log.is_none()).is_some() {
            self.fill(query, Extent::All, &mut runs)?;
        }
        Ok(runs[at].as_deref().and_then(Symptom::of_gate).is_some_and(|found| found.is_like(symptom)))
    }

    /// Take a run as the last word on its tree.
    fn settle(&self, tree: Oid, run: &Arc<GateRun>) {
        for which in [Try::First, Try::Second] {
            self.memo.offer(RunKey { tree, gate: run.gate.clone(), which, selection: None }, run);
        }
    }

    fn stored_proof(&self, commit: Oid, gates: &[Gate]) -> Result<Option<Proof>> {
        let (view, tree) = (self.store.read()?, self.repo.tree_of(commit)?);
        let mut keys = vec![Proof::plain_key(tree, gates)];
        if let Some(trailers) = Trailers::find_all(&self.repo.message_of(commit)?).last() {
            keys.extend(view.attempts(trailers.task)?.iter().rev().filter_map(|attempt| attempt.proof));
        }
        for key in keys {
            if let Some(proof) = view.proof(key)?.filter(|proof| proof.tree == tree) {
                return Ok(Some(proof));
            }
        }
        Ok(None)
    }

    fn recall(&self, record: &GateRecord) -> Option<Arc<GateRun>> {
        let report = match record.tests_sha {
            Some(digest) => {
                let bytes = fs::read(self.cache().ok()?.join(digest.to_string())).ok()?;
                TestReport::from_bytes(&bytes).ok().filter(|_| Digest::of(&bytes) == digest)?
            }
            None => TestReport::default(),
        };
        Some(Arc::new(GateRun {
            gate: record.gate.clone(),
            ended: Ended::Exited(record.exit),
            report: Arc::new(report),
            flaky: record.flaky.clone(),
            elapsed: Duration::from_millis(record.millis),
            log: None,
            base: None,
            excerpt: String::new(),
        }))
    }

    /// The proof that these runs make, before anything is known of a task.
    pub(in crate::gate) fn proof(&self, commit: Oid, gates: &[Gate], runs: &Runs) -> Result<Proof> {
        let tree = self.repo.tree_of(commit)?;
        Ok(Proof {
            tree,
            gates_sha: Proof::digest_of(gates),
            gates: runs.iter().map(|run| self.record(tree, run)).collect::<Result<_>>()?,
            evidence: Evidence::Suite,
            expected_red: false,
            edited_tests: Vec::new(),
            allowed_tests: Vec::new(),
            allowed_lines: Vec::new(),
            unreported_tests: Vec::new(),
            notes: Vec::new(),
            critic: None,
            approval: None,
        })
    }

    /// A run as a proof holds it.
    fn record(&self, tree: Oid, run: &Arc<GateRun>) -> Result<GateRecord> {
        self.settle(tree, run);
        let list = run.report.totals.reported.then(|| run.report.to_bytes()).transpose()?;
        let tests_sha = list.as_ref().map(Digest::of);
        if let Some((list, digest)) = list.zip(tests_sha) {
            // A cache that cannot be written is only a cache that is not there.
            let _ = self.keep(digest, &list);
        }
        Ok(GateRecord {
            gate: run.gate.clone(),
            exit: if let Ended::Exited(code) = run.ended { code } else { -1 },
            passed: run.report.passed(),
            skipped: run.report.count(TestStatus::Skipped),
            tests_sha,
            failing: run.failing(),
            flaky: run.flaky.clone(),
            millis: run.elapsed.as_millis().try_into().unwrap_or(u64::MAX),
        })
    }

    fn keep(&self, digest: Digest, list: &[u8]) -> Result<()> {
        let dir = self.cache()?;
        fs::create_dir_all(&dir)?;
        fs::write(dir.join(digest.to_string()), list)?;
        let mut cached: Vec<_> = fs::read_dir(&dir)?.flatten().collect();
        if cached.len() > MOST_CACHED {
            cached.sort_by_cached_key(|entry| entry.metadata().and_then(|file| file.modified()).ok());
            cached.iter().take(MOST_CACHED / 2).try_for_each(|entry| fs::remove_file(entry.path()))?;
        }
        Ok(())
    }

    /// No feature's name starts with a dot.
    fn cache(&self) -> Result<PathBuf> {
        Ok(self.repo.state_dir()?.join(".tests"))
    }
}

fn as_base<'a>(commit: Oid, gates: &'a [Gate], log_dir: &'a Path) -> Query<'a> {
    Query { subject: commit, base: None, gates, purpose: Purpose::Baseline, task: None, log_dir }
}
