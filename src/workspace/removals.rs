//! What a snapshot takes out of its worktree. Each removal is written down first, so that a snapshot that is
//! killed halfway can be taken again, and the next attempt still hears where its files are.

use std::{fs, path::PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{junk::Junk, worktree::Workspace};
use crate::files::{remove_all, replace};

/// All since the worktree was last prepared.
#[derive(Default, Serialize, Deserialize)]
struct Removals {
    /// A sentence for each, which says where the files are.
    notes: Vec<String>,
    bulk: Vec<PathBuf>,
}

impl Workspace {
    /// Take bulk out of the worktree, since the repository would keep it for ever.
    pub(super) fn move_out(&self, bulk: &[Junk]) -> Result<()> {
        let (top, place, mut removals) = (self.worktree.path(), self.left_out_dir(), self.removals());
        if let Some(first) = bulk.first().filter(|_| removals.bulk.is_empty()) {
            // What an earlier attempt left there may be a link.
            remove_all(&place)?;
            removals.notes.push(format!(
                "Moved to '{}' for now, with any other bulk: {}",
                place.display(),
                first.what
            ));
        }
        removals.bulk.extend(bulk.iter().flat_map(|junk| &junk.files).map(PathBuf::from));
        if removals.bulk.is_empty() {
            return Ok(());
        }
        self.keep_removals(&removals)?;
        for path in removals.bulk.iter().filter(|path| place.join(path).symlink_metadata().is_err()) {
            fs::create_dir_all(place.join(path.parent().unwrap_or(path)))?;
            fs::rename(top.join(path), place.join(path))?;
        }
        self.worktree.restore(&removals.bulk)
    }

    /// Call this before the files are taken out.
    pub(super) fn note_removal(&self, note: String) -> Result<()> {
        let mut removals = self.removals();
        removals.notes.extend((!removals.notes.contains(&note)).then_some(note));
        self.keep_removals(&removals)
    }

    pub(super) fn notes_of_removals(&self) -> Vec<String> {
        self.removals().notes
    }

    pub(super) fn forget_removals(&self) -> Result<()> {
        remove_all(&self.removals_file())
    }

    fn removals(&self) -> Removals {
        fs::read(self.removals_file())
            .ok()
            .and_then(|json| serde_json::from_slice(&json).ok())
            .unwrap_or_default()
    }

    fn keep_removals(&self, removals: &Removals) -> Result<()> {
        replace(&self.removals_file(), &serde_json::to_vec(removals)?)
    }

    fn removals_file(&self) -> PathBuf {
        self.side.join("removals.json")
    }
}
