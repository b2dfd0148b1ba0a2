//! Moving a loose ref by git's own protocol: create `<ref>.lock`, compare, write, sync, rename.
//!
//! This is written by hand for safety's sake. Gix also takes `packed-refs.lock`, and a kill that leaves that
//! file behind breaks the user's `git gc`. `git update-ref` does not sync the directory, so a power cut could
//! undo a write that was acknowledged, and the lock of one that was killed cannot be told from a live one.

use std::{
    fs::{self, File},
    io::{self, ErrorKind, Read, Write},
    os::unix::fs::FileExt,
    path::{Path, PathBuf},
    thread,
    time::Duration,
};

use anyhow::Result;

use super::Repo;
use crate::{hash::Oid, process::Stopwatch};

/// Git holds a ref's lock for milliseconds. One that stays this long has lost its owner.
pub(super) const ABANDONED_AFTER: Duration = Duration::from_secs(10);

pub(super) const REFLOG_MESSAGE: &str = "git-ralph";

pub const NOTES_REF: &str = "refs/notes/ralph";

/// The refs that only we write, and whose abandoned locks we may therefore remove. A folder stands for all in it.
pub(super) const OWN_REFS: [&str; 4] = ["refs/ralph/", "refs/ralph-remotes/", "refs/heads/ralph/", NOTES_REF];

pub(super) fn is_ours(name: &str) -> bool {
    OWN_REFS.iter().any(|own| name == *own || own.ends_with('/') && name.starts_with(own))
}

impl Repo {
    /// While we hold the ref's lock, the file `intent` names it. If we are killed, the next writer can then
    /// tell our stale lock from one that git is using.
    pub(super) fn swap_loose(&self, name: &str, old: Option<Oid>, new: Oid, intent: File) -> Result<bool> {
        let path = self.ref_path(name)?;
        let (lock, dir) = (lock_of(&path), path.parent().unwrap_or(&path));
        let mut is_new = false;
        let mut file = loop {
            wait_for_lock(&lock)?;
            intent.write_all_at(format!("{name}\n{new}\n").as_bytes(), 0)?;
            match self.create_in(dir, &mut is_new, || File::create_new(&lock)) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => clear(&intent)?,
                file => break file?,
            }
        };
        let mut commit = || {
            if self.read_ref(name)? != old {
                return anyhow::Ok(false);
            }
            file.write_all(format!("{new}\n").as_bytes())?;
            self.share(&lock)?;
            // On macOS this one also empties the drive's cache of the objects written before it.
            file.sync_data()?;
            if let Some(old) = old.filter(|_| name.starts_with("refs/heads/")) {
                self.append_reflog(name, old, new)?;
            }
            fs::rename(&lock, &path)?;
            Ok(true)
        };
        let swapped = commit();
        if !matches!(swapped, Ok(true)) {
            fs::remove_file(&lock)?;
        }
        clear(&intent)?;
        // Writers of other refs need not wait for the disk with us.
        drop(intent);
        let changed = dir.ancestors().take_while(|dir| *dir != self.common_dir());
        for dir in changed.take(if is_new { usize::MAX } else { 1 }) {
            // `git pack-refs` removes directories that it has emptied.
            File::open(dir).map_or(Ok(()), |dir| dir.sync_all())?;
        }
        swapped
    }

    pub(super) fn clear_lock_of_dead_writer(&self, mut intent: &File) -> Result<()> {
        let mut bytes = Vec::new();
        intent.read_to_end(&mut bytes)?;
        let text = String::from_utf8_lossy(&bytes);
        if let Some((name, value)) = text.split_once('\n').filter(|(name, _)| is_ours(name))
            && let Ok(lock) = self.ref_path(name).map(|path| lock_of(&path))
            && fs::read_to_string(&lock).is_ok_and(|written| value.starts_with(&written))
        {
            fs::remove_file(lock)?;
        }
        Ok(())
    }

    /// Git began the log when it made the branch, unless the user has turned reflogs off.
    fn append_reflog(&self, name: &str, old: Oid, new: Oid) -> Result<()> {
        let now = gix::date::Time::now_local_or_utc();
        let line = format!("{old} {new} git-ralph <git-ralph@localhost> {now}\t{REFLOG_MESSAGE}\n");
        match File::options().append(true).open(self.common_dir().join("logs").join(name)) {
            Err(error) if is_absent(&error) => Ok(()),
            log => Ok(log?.write_all(line.as_bytes())?),
        }
    }

    pub(super) fn ref_path(&self, name: &str) -> Result<PathBuf> {
        gix::validate::reference::name(name.into())?;
        Ok(self.common_dir().join(name))
    }

    /// Create a file in a directory of the repository, which may be missing or, during `git gc`, vanish.
    pub fn create_in<T>(
        &self,
        dir: &Path,
        made_dir: &mut bool,
        mut create: impl FnMut() -> io::Result<T>,
    ) -> io::Result<T> {
        for _ in 0..10 {
            match create() {
                Err(error) if error.kind() == ErrorKind::NotFound => *made_dir = true,
                created => return created,
            }
            gix_fs::dir::create::all(dir, Default::default(), self.gix().refs.shared_repository_permissions)?;
        }
        create()
    }

    /// Give a new file the permissions that `core.sharedRepository` asks for.
    pub fn share(&self, path: &Path) -> io::Result<()> {
        gix_fs::set_shared_repository_permissions(path, self.gix().refs.shared_repository_permissions)
    }
}

pub(super) fn lock_of(path: &Path) -> PathBuf {
    path.with_added_extension("lock")
}

pub(super) fn is_absent(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory | ErrorKind::IsADirectory)
}

/// Overwriting the first byte is enough, and cheaper than truncating.
fn clear(intent: &File) -> io::Result<()> {
    intent.write_all_at(b"\n", 0)
}

/// Wait until git lets go of a lock, or has clearly died with it.
pub(super) fn wait_for_lock(lock: &Path) -> io::Result<()> {
    let mut first_seen = None;
    while let Ok(found) = fs::symlink_metadata(lock) {
        // If we are suspended while we wait, the lock's holder may well be too, so that time is left out.
        let made = found.modified()?;
        first_seen.take_if(|(seen, _, _)| *seen != made);
        let (_, age, since) =
            first_seen.get_or_insert_with(|| (made, made.elapsed().unwrap_or_default(), Stopwatch::start()));
        if *age + since.elapsed() > ABANDONED_AFTER {
            return fs::remove_file(lock)
                .or_else(|error| if is_absent(&error) { Ok(()) } else { Err(error) });
        }
        thread::sleep(Duration::from_millis(2));
    }
    Ok(())
}
