//! Finding, copying and replacing files, and deleting what an agent's code has left, whatever its permissions.

use std::{
    fmt, fs,
    io::{self, Write},
    os::unix::fs::{MetadataExt, PermissionsExt},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use walkdir::WalkDir;

/// A number of bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Size(pub u64);

impl Size {
    pub const fn megabytes(count: u64) -> Self {
        Self(count << 20)
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            bytes @ ..1024 => write!(f, "{bytes} bytes"),
            bytes @ ..0x10_0000 => write!(f, "{} KB", bytes.div_ceil(1 << 10)),
            bytes => write!(f, "{} MB", bytes.div_ceil(1 << 20)),
        }
    }
}

/// Write a file so that a reader, or a killed run's successor, sees the old text or the new.
pub fn replace(path: &Path, bytes: &[u8]) -> Result<()> {
    replace_with_mode(path, bytes, 0o666)
}

/// Like [`replace`], for a file that no other user may read or write.
pub fn replace_private(path: &Path, bytes: &[u8]) -> Result<()> {
    replace_with_mode(path, bytes, 0o600)
}

/// Like [`replace_private`], but a file that has these bytes already stays the same file.
pub fn update_private(path: &Path, bytes: &[u8]) -> Result<()> {
    if fs::read(path).is_ok_and(|found| found == bytes) { Ok(()) } else { replace_private(path, bytes) }
}

fn replace_with_mode(path: &Path, bytes: &[u8], mode: u32) -> Result<()> {
    let dir = path.parent().unwrap_or(path);
    fs::create_dir_all(dir)?;
    let mut draft =
        tempfile::Builder::new().permissions(fs::Permissions::from_mode(mode)).tempfile_in(dir)?;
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

/// How the name starts of a folder that is being deleted in the background.
pub const TRASH: &str = ".trash-";

/// How the name starts of a folder that holds files which we may not delete.
pub const UNDELETABLE: &str = ".undeletable-";

/// Like [`remove_all`], for a folder that may have another user's files in it, as Docker leaves them. Those can
/// be neither deleted nor moved out, so the folder gets another name, which is returned.
pub fn discard(dir: &Path) -> Result<Option<PathBuf>> {
    let Err(error) = remove_all(dir) else { return Ok(None) };
    for entry in WalkDir::new(dir).follow_root_links(false).contents_first(true).into_iter().flatten() {
        let _ = if entry.file_type().is_dir() {
            fs::remove_dir(entry.path())
        } else {
            fs::remove_file(entry.path())
        };
    }
    let aside = dir.with_file_name(format!("{UNDELETABLE}{:08x}", fastrand::u32(..)));
    match fs::rename(dir, &aside) {
        Ok(()) => Ok(Some(aside)),
        Err(_) if !dir.exists() => Ok(None),
        Err(_) => Err(error),
    }
}

/// Whether anything in a folder belongs to another user than the folder does.
pub fn has_foreign_files(dir: &Path) -> bool {
    let owner = |path: &Path| path.symlink_metadata().ok().map(|about| about.uid());
    let (ours, mut all) = (owner(dir), WalkDir::new(dir).follow_root_links(false).into_iter());
    all.any(|entry| {
        let theirs = entry.map_or_else(|error| error.path().and_then(owner), |entry| owner(entry.path()));
        theirs.is_some() && theirs != ours
    })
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
pub fn entries(dir: &Path) -> Vec<PathBuf> {
    fs::read_dir(dir).into_iter().flatten().flatten().map(|entry| entry.path()).collect()
}

/// What a relative pattern names in a directory. Each of its parts may have one `*`.
pub fn matching(dir: &Path, pattern: &str) -> Vec<PathBuf> {
    let step = |dir: &Path, part: &str| match part.split_once('*') {
        None => Vec::from_iter(Some(dir.join(part)).filter(|path| path.symlink_metadata().is_ok())),
        Some((start, end)) => {
            let fits = |name: &str| name.strip_prefix(start).is_some_and(|rest| rest.ends_with(end));
            let mut found = entries(dir);
            found.retain(|path| path.file_name().is_some_and(|name| fits(&name.to_string_lossy())));
            found
        }
    };
    pattern
        .split('/')
        .fold(vec![dir.to_owned()], |dirs, part| dirs.iter().flat_map(|dir| step(dir, part)).collect())
}

/// Every plain file at or below a path. No link is followed, not even if the path itself is one.
pub fn plain_files(path: &Path) -> Vec<PathBuf> {
    match path.symlink_metadata() {
        Ok(found) if found.is_dir() => entries(path).iter().flat_map(|entry| plain_files(entry)).collect(),
        Ok(found) if found.is_file() => vec![path.into()],
        _ => Vec::new(),
    }
}

/// Copy a file, making the folders on the way.
pub fn copy(from: &Path, to: &Path) -> Result<()> {
    let copied = fs::create_dir_all(to.parent().unwrap_or(to)).and_then(|()| fs::copy(from, to));
    copied.map(drop).with_context(|| format!("cannot copy '{}'", from.display()))
}

/// Make a symbolic link, and the folders on the way.
pub fn link(original: &Path, link: &Path) -> Result<()> {
    fs::create_dir_all(link.parent().unwrap_or(link))
        .and_then(|()| std::os::unix::fs::symlink(original, link))
        .with_context(|| format!("cannot make the link '{}'", link.display()))
}

/// The folder that a variable names, or else this one under the home directory.
pub fn user_folder(variable: &str, under_home: &str) -> Option<PathBuf> {
    let named = std::env::var_os(variable).map(PathBuf::from).filter(|dir| dir.is_absolute());
    named.or_else(|| Some(std::env::home_dir()?.join(under_home)))
}
