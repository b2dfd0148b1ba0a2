//! Notes on landed commits. They are a convenience for `git log`, never the truth.

use anyhow::Result;
use gix::note::plumbing::State;

use super::{Batch, NOTES_REF, Repo};
use crate::hash::Oid;

pub struct Notes<'a> {
    repo: &'a Repo,
    state: State,
}

impl Repo {
    /// Add or replace notes, in one commit.
    pub fn write_notes(&self, notes: &[(Oid, String)]) -> Result<()> {
        let _one_writer = self.lock("notes")?;
        let write = || {
            let old = self.read_ref(NOTES_REF)?;
            let (mut state, mut batch) = (self.notes_at(old)?.state, Batch::new(self));
            // Gix writes the trees to memory, from where they join the batch.
            let mut objects = self.gix().objects.clone();
            objects.enable_object_memory();
            for (commit, text) in notes {
                state.edit(commit.0, Some(batch.blob(text.as_bytes().into(), true)?), &objects)?;
            }
            let tree = state.write(&objects)?;
            for (kind, data) in objects.take_object_memory().iter().flat_map(|memory| memory.values()) {
                batch.add(*kind, data.clone(), false)?;
            }
            let new = batch.commit(tree, old.as_slice(), 0, "Notes added by git-ralph\n")?;
            batch.publish(NOTES_REF, old, new)
        };
        while !self.despite_pruning(write)? {}
        Ok(())
    }

    pub fn read_note(&self, commit: Oid) -> Result<Option<String>> {
        self.notes()?.of(commit)
    }

    /// The notes as they are now, for reading many.
    pub fn notes(&self) -> Result<Notes<'_>> {
        self.notes_at(self.read_ref(NOTES_REF)?)
    }

    fn notes_at(&self, tip: Option<Oid>) -> Result<Notes<'_>> {
        let tree = tip.map_or_else(|| self.empty_tree(), |tip| self.tree_of(tip))?;
        Ok(Notes { repo: self, state: State::new(tree.0, self.gix())? })
    }
}

impl Notes<'_> {
    pub fn of(&mut self, commit: Oid) -> Result<Option<String>> {
        self.state.get(&commit.0, self.repo.gix())?.map(|blob| self.repo.text(Oid(blob))).transpose()
    }
}
