//! Reading the state as it was at one moment.

use anyhow::{Result, anyhow};
use gix::bstr::ByteSlice;

use super::{
    Store,
    document::Document,
    files::{Files, damaged, sharded},
    index::{self, Index},
    record::{Attempt, Feature, Note, Proof, Record, Remembered},
};
use crate::{
    error::Problem,
    graph::{FeatureName, Task, TaskId},
    hash::{Digest, Oid},
};

/// The version of the layout. It changes only when an older program would misread the state.
pub const FORMAT: u32 = 2;

pub const TASKS: &str = "tasks";
pub const FEATURES: &str = "features";

pub struct View {
    pub(super) store: Store,
    pub(super) tip: Option<Oid>,

    pub(super) files: Files,
    pub(super) index: Index,
}

pub fn task_path(id: TaskId) -> String {
    sharded(TASKS, id.as_str()) + ".json"
}

pub fn task_at(path: &[u8]) -> Option<TaskId> {
    let name = path.strip_prefix(b"tasks/")?.rsplit(|&byte| byte == b'/').next()?;
    TaskId::from_ascii(name.strip_suffix(b".json")?)
}

pub fn feature_path(name: &FeatureName) -> String {
    format!("{FEATURES}/{name}.json")
}

pub fn prompt_path(digest: Digest) -> String {
    sharded("prompts", &digest.to_string())
}

pub fn record_path<R: Record>(key: &str) -> String {
    sharded(R::DIR, key) + ".json"
}

pub fn decode_task(path: &str, bytes: &[u8]) -> Result<Task> {
    match Document::parse(bytes).and_then(Document::decode_task) {
        Ok(task) if task_path(task.id) == path => Ok(task),
        Ok(task) => Err(damaged(path, format_args!("it holds the task {}", task.id))),
        Err(why) => Err(damaged(path, why)),
    }
}

pub fn decode<T: serde::de::DeserializeOwned>(path: &str, bytes: &[u8]) -> Result<T> {
    serde_json::from_slice(bytes).map_err(|why| damaged(path, why))
}

impl Store {
    /// The state as it is now. If it has lost objects and cannot be opened, it is recovered first.
    pub fn read(&self) -> Result<View> {
        self.read_at(self.tip()?).or_else(|error| match self.recover() {
            Ok(done) if !done.is_empty() => self.read_at(self.tip()?),
            _ => Err(error),
        })
    }

    /// The state as it was at one of its commits.
    pub fn read_at(&self, tip: Option<Oid>) -> Result<View> {
        View::open(self, tip)
    }
}

impl View {
    pub(super) fn open(store: &Store, tip: Option<Oid>) -> Result<Self> {
        let (mut view, is_indexed) = Self::open_unindexed(store, tip)?;
        if !is_indexed {
            view.reindex()?;
        }
        Ok(view)
    }

    /// Also tells whether the stored index was derived from these tasks.
    pub(super) fn open_unindexed(store: &Store, tip: Option<Oid>) -> Result<(Self, bool)> {
        let view = |root| {
            let files = Files::new(&store.repo, root);
            Self { store: store.clone(), tip, files, index: Index::default() }
        };
        let Some(tip) = tip else { return Ok((view(None), true)) };
        let commit =
            store.repo.object(tip).and_then(|found| Ok(found.try_into_commit()?)).map_err(|why| {
                Problem::new(format!("cannot read the state's commit {tip}: {why}"))
                    .hint("`git ralph doctor` recovers the last sound state")
            })?;
        let view = view(Some(commit.tree_id()?.detach()));
        view.check_format()?;
        let stamp = view.files.stored_id(TASKS)?.map(|tasks| format!("\n{}{tasks}\n", index::TRAILER));
        let is_indexed = stamp.is_none_or(|stamp| commit.message_raw_sloppy().ends_with_str(stamp));
        Ok((view, is_indexed))
    }

    fn check_format(&self) -> Result<()> {
        let format = self.files.get("format")?;
        let problem = match format.and_then(|bytes| bytes.trim().to_str().ok()?.parse::<u32>().ok()) {
            // Each format only adds to the one before, so an older state is read as it is.
            Some(1..=FORMAT) => return Ok(()),
            Some(newer) if newer > FORMAT => Problem::new(format!(
                "the state has format {newer}, and this git-ralph reads only up to {FORMAT}"
            ))
            .hint("upgrade git-ralph"),
            _ => Problem::new(format!("'{}' has no readable format version", super::STATE_REF))
                .hint("`git log refs/ralph/state` shows its history, and `git update-ref` can take it back"),
        };
        Err(problem.into())
    }

    pub(super) fn reindex(&mut self) -> Result<()> {
        let mut index = Index::rebuilt();
        for task in self.each_task()? {
            index.touch(None, &task?);
        }
        // A dependency that had vanished would look done.
        let mut needed = index.touched.values().flat_map(|task| &task.after.depends_on);
        if let Some(&missing) = needed.find(|id| !index.touched.contains_key(id)) {
            return Err(damaged(&task_path(missing), "it is missing"));
        }
        self.index = index;
        Ok(())
    }

    /// The commit that this is a view of; `None` before the first write.
    pub fn tip(&self) -> Option<Oid> {
        self.tip
    }

    pub fn store(&self) -> &Store {
        &self.store
    }

    /// What is known of a feature, which may be nothing but its name.
    pub fn feature(&self, name: &FeatureName) -> Result<Feature> {
        let path = feature_path(name);
        let stored = self.files.get(&path)?.map(|bytes| decode(&path, &bytes)).transpose()?;
        Ok(stored.unwrap_or_else(|| Feature { name: name.clone(), ..Feature::default() }))
    }

    pub fn has_feature(&self, name: &FeatureName) -> Result<bool> {
        self.files.has(&feature_path(name))
    }

    /// Every feature that has had a task or a run.
    pub fn features(&self) -> Result<Vec<Feature>> {
        self.files.decode_all("features/", decode)
    }

    pub fn record<R: Record>(&self, key: &str) -> Result<Option<R>> {
        let path = record_path::<R>(key);
        self.files.get(&path)?.map(|bytes| decode(&path, &bytes)).transpose()
    }

    /// The records whose keys start with `prefix`, in order of key.
    pub fn records<R: Record>(&self, prefix: &str) -> Result<Vec<R>> {
        self.files.decode_all(&sharded(R::DIR, prefix), decode)
    }

    /// A task's attempts, oldest first.
    pub fn attempts(&self, task: TaskId) -> Result<Vec<Attempt>> {
        let mut attempts: Vec<Attempt> = self.records(task.as_str())?;
        attempts.sort_by_key(|attempt| (attempt.id.number, attempt.started));
        Ok(attempts)
    }

    /// Every attempt, oldest first.
    pub fn all_attempts(&self) -> Result<Vec<Attempt>> {
        let mut attempts: Vec<Attempt> = self.records("")?;
        attempts.sort_by_cached_key(|attempt| (attempt.started, attempt.id));
        Ok(attempts)
    }

    pub fn proof(&self, key: Digest) -> Result<Option<Proof>> {
        self.record(&key.to_string())
    }

    /// A task's notes, questions and answers, oldest first.
    pub fn notes(&self, task: TaskId) -> Result<Vec<Note>> {
        let mut notes: Vec<Note> = self.records(task.as_str())?;
        notes.sort_by_key(|note| note.time);
        Ok(notes)
    }

    pub fn prompt(&self, digest: Digest) -> Result<Option<String>> {
        let path = prompt_path(digest);
        let text = self.files.get(&path)?.map(|bytes| String::from_utf8(bytes.into_owned()));
        text.transpose().map_err(|why| damaged(&path, anyhow!(why)))
    }

    /// The lessons that have not been forgotten, oldest first.
    pub fn memory(&self) -> Result<Vec<Remembered>> {
        let mut memory: Vec<Remembered> = self.records("")?;
        memory.retain(|entry| !entry.is_forgotten);
        memory.sort_by_key(|entry| entry.time);
        Ok(memory)
    }
}
