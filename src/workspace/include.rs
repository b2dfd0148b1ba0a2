//! Copying the ignored files that `.worktreeinclude` names, such as `.env`, from the user's checkout.

use std::{fs, path::Path};

use anyhow::{Result, ensure};

use super::Workspace;
use crate::files::remove_all;

impl Workspace {
    /// Copy a file or a directory of the user's checkout, unless the copy is up to date.
    pub(super) fn include(&self, path: &Path) -> Result<()> {
        let Some(checkout) = self.root.repo().checkout() else { return Ok(()) };
        let (from, to) = (checkout.join(path), self.worktree.path().join(path));
        let Ok(original) = fs::metadata(&from) else { return Ok(()) };
        ensure!(
            self.is_inside(path),
            "'{}' cannot be copied: a link leads it out of the worktree",
            path.display()
        );
        if original.is_dir() && !from.is_symlink() {
            return fs::read_dir(from)?.try_for_each(|entry| self.include(&path.join(entry?.file_name())));
        }
        let modified = original.modified()?;
        if original.is_file()
            && !fs::symlink_metadata(&to).and_then(|copy| copy.modified()).is_ok_and(|at| at == modified)
        {
            remove_all(&to)?;
            fs::create_dir_all(to.parent().unwrap_or(&to))?;
            fs::copy(from, &to)?;
            fs::File::open(to)?.set_modified(modified)?;
        }
        Ok(())
    }

    fn is_inside(&self, path: &Path) -> bool {
        !path.ancestors().skip(1).any(|dir| self.worktree.path().join(dir).is_symlink())
    }
}
