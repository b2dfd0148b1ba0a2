//! What a snapshot takes out of its worktree. Each removal is written down first, so that a snapshot that is
//! killed halfway can be taken again, and the next attempt still hears where its files are.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{junk::Junk, worktree::Workspace};
use crate::{
    files::{remove_all, replace},
    git::Repo,
};

/// All since the worktree was last prepared.
#[derive(Default, Serialize, Deserialize)]
struct Removals {
    /// A sentence for each, which says where the files are.
    notes: Vec<String>,
    bulk: Vec<PathBuf>,
    /// The folder that the bulk is moved to.
    place: Option<PathBuf>,
}

/// Holds a folder for each attempt that made files too large or too many for the repository. They may be the only
/// copy of some work, so nothing here is ever deleted for the user.
pub fn left_out_dir(repo: &Repo) -> Result<PathBuf> {
    Ok(repo.state_dir()?.join(".left-out"))
}

impl Workspace {
    /// Take bulk out of the worktree, since the repository would keep it for ever.
    pub(super) fn move_out(&self, bulk: &[Junk]) -> Result<()> {
        let (top, mut removals) = (self.worktree.path(), self.removals());
        if let Some(first) = bulk.first().filter(|_| removals.place.is_none()) {
            let all = left_out_dir(self.root.repo())?;
            fs::create_dir_all(&all)?;
            let place =
                tempfile::Builder::new().prefix(&format!("{}-", self.root.feature)).tempdir_in(all)?.keep();
            removals.notes.push(format!(
                "Moved to '{}', with any other bulk: {}",
                place.display(),
                first.what
            ));
            removals.place = Some(place);
        }
        removals.bulk.extend(bulk.iter().flat_map(|junk| &junk.files).map(PathBuf::from));
        let Some(place) = &removals.place else { return Ok(()) };
        self.keep_removals(&removals)?;
        let is_in = |dir: &Path, path: &Path| dir.join(path).symlink_metadata().is_ok();
        for path in removals.bulk.iter().filter(|path| is_in(top, path) && !is_in(place, path)) {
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
