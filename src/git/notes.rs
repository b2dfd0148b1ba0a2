//! Notes on landed commits. They are a convenience for `git log`, never the truth.

use anyhow::Result;
use gix::note::plumbing::State;

use super::Repo;
use crate::hash::Oid;

pub const NOTES_REF: &str = "refs/notes/ralph";

impl Repo {
    /// Add or replace notes, in one commit.
    pub fn write_notes(&self, notes: &[(Oid, String)]) -> Result<()> {
        let _one_writer = self.lock("notes")?;
        let write = || {
            let old = self.read_ref(NOTES_REF)?;
            let mut state = self.notes_at(old)?;
            for (commit, text) in notes {
                state.edit(commit.0, Some(self.write_blob(text.as_bytes())?.0), self.gix())?;
            }
            let tree = Oid(state.write(self.gix())?);
            let new = self.write_commit(tree, old.as_slice(), "Notes added by git-ralph\n")?;
            let objects = self.objects_of(new)?;
            self.sync_objects(&objects)?;
            self.publish(NOTES_REF, old, new, &objects)
        };
        while !self.despite_pruning(write)? {}
        Ok(())
    }

    pub fn read_note(&self, commit: Oid) -> Result<Option<String>> {
        let note = self.notes_at(self.read_ref(NOTES_REF)?)?.get(&commit.0, self.gix())?;
        note.map(|blob| self.text(Oid(blob))).transpose()
    }

    fn notes_at(&self, tip: Option<Oid>) -> Result<State> {
        let tree = tip.map_or_else(|| self.empty_tree(), |tip| self.tree_of(tip))?;
        Ok(State::new(tree.0, self.gix())?)
    }
}
