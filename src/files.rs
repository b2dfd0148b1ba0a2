//! Replacing a file whole, and deleting what an agent's code has left, whatever its permissions.

use std::{
    fs,
    io::{self, Write},
    os::unix::fs::PermissionsExt,
    path::Path,
};

use anyhow::{Context, Result};

/// Write a file so that a reader, or a killed run's successor, sees the old text or the new.
pub fn replace(path: &Path, bytes: &[u8]) -> Result<()> {
    let dir = path.parent().unwrap_or(path);
    fs::create_dir_all(dir)?;
    let mut draft =
        tempfile::Builder::new().permissions(fs::Permissions::from_mode(0o666)).tempfile_in(dir)?;
    draft.write_all(bytes)?;
    Ok(draft.persist(path).map(drop)?)
}

/// Delete a file or a directory, if there is one.
pub fn remove_all(path: &Path) -> Result<()> {
    let removed = fs::symlink_metadata(path).and_then(|found| match found.is_dir() {
        true => despite_permissions(path, || fs::remove_dir_all(path)),
        false => fs::remove_file(path),
    });
    match removed {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        other => other.with_context(|| format!("cannot remove '{}'", path.display())),
    }
}

/// Make an empty directory. One that is there stays the same one, since a sandbox may have it mounted.
pub fn empty(dir: &Path) -> Result<()> {
    if !fs::symlink_metadata(dir).is_ok_and(|found| found.is_dir()) {
        remove_all(dir)?;
        fs::create_dir_all(dir)?;
    }
    fs::set_permissions(dir, fs::Permissions::from_mode(0o700))?;
    fs::read_dir(dir)?.try_for_each(|entry| remove_all(&entry?.path()))
}

/// Tests and package managers leave read-only folders behind, from which nothing can be deleted.
pub fn despite_permissions<T, E>(dir: &Path, delete: impl Fn() -> Result<T, E>) -> Result<T, E> {
    delete().or_else(|_| {
        let mut pending = vec![dir.to_owned()];
        while let Some(dir) = pending.pop() {
            if let Some(found) = fs::symlink_metadata(&dir).ok().filter(|found| found.is_dir()) {
                let _ =
                    fs::set_permissions(&dir, fs::Permissions::from_mode(found.permissions().mode() | 0o700));
                pending.extend(fs::read_dir(dir).into_iter().flatten().flatten().map(|entry| entry.path()));
            }
        }
        delete()
    })
}

/// What is in a directory; nothing if it cannot be read.
pub fn entries(dir: &Path) -> Vec<std::path::PathBuf> {
    fs::read_dir(dir).into_iter().flatten().flatten().map(|entry| entry.path()).collect()
}
