//! Copying the ignored files that `.worktreeinclude` names, such as `.env`, from the user's checkout.

use std::{fs, path::Path};

use anyhow::{Result, ensure};

use super::listing::is_behind_link;
use crate::files::remove_all;

/// Copy a file or a directory of the user's checkout, unless the copy is up to date. Returns whether
/// anything was copied.
pub(super) fn include(checkout: &Path, worktree: &Path, path: &Path) -> Result<bool> {
    let (from, to) = (checkout.join(path), worktree.join(path));
    let Ok(original) = fs::metadata(&from) else { return Ok(false) };
    ensure!(
        !is_behind_link(worktree, path),
        "'{}' cannot be copied: a link leads it out of the worktree",
        path.display()
    );
    if original.is_dir() && !from.is_symlink() {
        return fs::read_dir(from)?.try_fold(false, |any, entry| {
            Ok(include(checkout, worktree, &path.join(entry?.file_name()))? || any)
        });
    }
    let modified = original.modified()?;
    if original.is_file()
        && !fs::symlink_metadata(&to).and_then(|copy| copy.modified()).is_ok_and(|at| at == modified)
    {
        remove_all(&to)?;
        fs::create_dir_all(to.parent().unwrap_or(&to))?;
        fs::copy(from, &to)?;
        fs::File::open(to)?.set_modified(modified)?;
        return Ok(true);
    }
    Ok(false)
}
