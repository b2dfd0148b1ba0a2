//! Giving a remote the records of one feature, and nothing else of the state.
//!
//! A pull request may go to a public repository, where the rest of the backlog has no business. States merge
//! without a common base, so a part is as good as the whole to `sync`.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use anyhow::Result;

use super::{
    Record, Remote, Store, Txn, View,
    document::Document,
    record::{Attempt, LandedChange, Proof},
    view::{feature_path, prompt_path, record_path, task_path},
};
use crate::{graph::FeatureName, hash::Oid};

impl Store {
    /// Add to the remote's state what it takes to verify and trace these commits of a feature.
    pub fn publish(&self, remote: &Remote, feature: &FeatureName, commits: &[Oid]) -> Result<()> {
        let view = self.read()?;
        let mut records = view.records_behind(feature, commits)?;
        // Version 0.1.0 left secrets in the names of gates.
        self.learn_secrets()?;
        for (_, bytes) in records.iter_mut().filter(|(path, _)| path.ends_with(".json")) {
            *bytes = Document::redact_again(std::mem::take(bytes))?;
        }
        let _one_fetch = self.repo.lock("fetch")?;
        let mut theirs = remote.fetch_state()?;
        loop {
            let mut txn = Txn::new(self.read_at(theirs)?);
            records.iter().try_for_each(|(path, ours)| txn.merge_file(path.clone(), ours.clone()))?;
            let message = format!("Publish {feature}");
            let Some(tip) = txn.commit_to(&remote.tracking("state"), theirs, &message)? else {
                return Ok(());
            };
            let Err(failure) = remote.push_state(tip) else { return Ok(()) };
            // It is worth trying again only if another clone got there first.
            let now = remote.fetch_state()?;
            if std::mem::replace(&mut theirs, now) == now {
                return Err(failure);
            }
        }
    }
}

impl View {
    /// The feature's tasks that have been worked on, with their parents, attempts and proofs, each by its path.
    fn records_behind(&self, feature: &FeatureName, commits: &[Oid]) -> Result<BTreeMap<String, Vec<u8>>> {
        let (mut paths, mut tasks) = (BTreeSet::new(), self.work_of(feature)?);
        tasks.retain(|task| task.attempts > 0);
        let mut commits = commits.to_vec();
        for task in &tasks {
            for attempt in self.attempts(task.id)? {
                paths.extend([record_path::<Attempt>(&attempt.key()), prompt_path(attempt.prompt_sha)]);
                paths.extend(attempt.proof.map(|key| record_path::<Proof>(&key.to_string())));
                commits.extend(attempt.commit.filter(|&commit| self.store.repo.has(commit)));
            }
        }
        let mut published = BTreeMap::new();
        while let Some(task) = tasks.pop() {
            let parent = task.parent.filter(|parent| !published.contains_key(parent));
            tasks.extend(parent.map(|parent| self.task(parent)).transpose()?);
            paths.insert(feature_path(&task.feature));
            published.insert(task.id, task);
        }
        let trees: HashSet<_> =
            commits.iter().map(|&it| self.store.repo.tree_of(it)).collect::<Result<_>>()?;
        let proofs = self.records::<Proof>("")?.into_iter().filter(|proof| trees.contains(&proof.tree));
        paths.extend(proofs.map(|proof| record_path::<Proof>(&Record::key(&proof))));
        paths.extend(commits.iter().map(|commit| record_path::<LandedChange>(&commit.to_string())));

        let mut records = BTreeMap::new();
        for path in paths {
            records.extend(self.files.get(&path)?.map(|bytes| (path.clone(), bytes.into())));
        }
        // A state must have every task that one of its tasks waits for, so edges to the others are left out.
        for task in published.values() {
            let path = task_path(task.id);
            let mut document = Document::parse(&self.files.get(&path)?.unwrap_or_default())?;
            for other in task.depends_on.iter().filter(|other| !published.contains_key(other)) {
                ["depends_on", "only_order"].iter().for_each(|set| document.withhold(set, other.as_str()));
            }
            records.insert(path, document.to_bytes()?);
        }
        Ok(records)
    }
}
