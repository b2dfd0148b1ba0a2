//! Reading and moving refs, in either of git's ref formats.
//!
//! Loose refs are moved here by git's own protocol, which saves a process: create `<ref>.lock`, compare,
//! write, sync, rename. Gix is no use for that, since it also takes `packed-refs.lock`, and a kill that
//! leaves that file behind breaks the user's `git gc`.

use std::{
    fs::{self, File},
    io::{self, ErrorKind, Read, Write},
    os::unix::fs::FileExt,
    path::{Path, PathBuf},
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail};

use super::Repo;
use crate::{error::Problem, hash::Oid};

/// Git holds a ref's lock for milliseconds. One that stays this long has lost its owner.
const ABANDONED_AFTER: Duration = Duration::from_secs(10);

const REFLOG_MESSAGE: &str = "git-ralph";

/// The refs that only we write, and whose abandoned locks we may therefore remove.
fn is_ours(name: &str) -> bool {
    ["refs/ralph/", "refs/ralph-remotes/", "refs/heads/ralph/"].iter().any(|prefix| name.starts_with(prefix))
        || name == super::NOTES_REF
}

impl Repo {
    /// What a full ref name points to.
    pub fn read_ref(&self, name: &str) -> Result<Option<Oid>> {
        if self.uses_reftable() {
            let output = self.git(["rev-parse", "--verify", "--quiet", name]).output()?;
            return match output.code {
                Some(0) => output.text().parse().map(Some),
                Some(1) => Ok(None),
                _ => bail!("cannot read '{name}': {}", output.stderr),
            };
        }
        if !is_ours(name) {
            let found = self.gix().try_find_reference(name)?;
            return Ok(found.and_then(|found| found.try_id().map(Oid::from)));
        }
        // The loose file comes first and the packed refs are opened afresh, or a `git pack-refs` at the
        // wrong moment would show an old value.
        let read = || match fs::read_to_string(self.ref_path(name)?) {
            Ok(text) => text.trim().parse().map(Some),
            Err(error) if is_absent(&error) => {
                let Some(packed) = self.gix().refs.open_packed_buffer()? else { return Ok(None) };
                Ok(packed.try_find(name)?.map(|found| Oid(found.target())))
            }
            Err(error) => Err(error.into()),
        };
        read().with_context(|| format!("cannot read '{name}'"))
    }

    /// Every ref whose full name starts with `prefix`, which ends in a slash.
    pub fn refs_under(&self, prefix: &str) -> Result<Vec<(String, Oid)>> {
        let listed = self.git(["for-each-ref", "--format=%(objectname) %(refname)", prefix]).run()?.text();
        let pairs = listed.lines().filter_map(|line| line.split_once(' '));
        pairs.map(|(id, name)| Ok((name.to_owned(), id.parse()?))).collect()
    }

    /// Move a ref from `old` to `new`, where `None` is absent. Returns false if it was not at `old`.
    pub fn swap_ref(&self, name: &str, old: Option<Oid>, new: Option<Oid>) -> Result<bool> {
        if self.uses_reftable() || !is_ours(name) {
            return self.swap_through_git(name, old, new);
        }
        let swap = || {
            let intent = self.lock("refs")?;
            self.clear_lock_of_dead_writer(&intent)?;
            match new {
                // Git knows which names a new branch would clash with, and how to delete a packed ref.
                Some(new) if old.is_some() || !name.starts_with("refs/heads/") => {
                    self.swap_loose(name, old, new, &intent)
                }
                _ => {
                    outwait(&lock_of(&self.ref_path(name)?))?;
                    self.swap_through_git(name, old, new)
                }
            }
        };
        swap().with_context(|| format!("cannot update '{name}'"))
    }

    fn swap_through_git(&self, name: &str, old: Option<Oid>, new: Option<Oid>) -> Result<bool> {
        let hex = |id: Option<Oid>| id.map_or(self.gix().object_hash().null(), |id| id.0).to_string();
        let patience = ["reftable.lockTimeout=10000", "core.packedRefsTimeout=10000"];
        let config = patience.into_iter().chain(["core.fsync=reference"]).flat_map(|setting| ["-c", setting]);
        let update = self.git(config).args(["update-ref", "-m", REFLOG_MESSAGE, name, &hex(new), &hex(old)]);
        let began = Instant::now();
        loop {
            let output = update.output()?;
            if output.succeeded() || self.read_ref(name)? != old {
                return Ok(output.succeeded());
            }
            // Older versions of git do not wait for a reftable that another writer holds.
            let is_busy = ["cannot lock references", "data is locked", "concurrent modification"];
            if began.elapsed() > ABANDONED_AFTER || !is_busy.iter().any(|text| output.stderr.contains(text)) {
                bail!("git cannot update '{name}': {}", output.stderr);
            }
            thread::sleep(Duration::from_millis(5));
        }
    }

    /// `intent` names the lock for as long as it is ours, so that the next writer can tell one that we
    /// died with from one that git is using.
    fn swap_loose(&self, name: &str, old: Option<Oid>, new: Oid, intent: &File) -> Result<bool> {
        let path = self.ref_path(name)?;
        let (lock, dir) = (lock_of(&path), path.parent().unwrap_or(&path));
        let mut is_new = false;
        let mut file = loop {
            outwait(&lock)?;
            intent.write_all_at(format!("{name}\n{new}\n").as_bytes(), 0)?;
            match self.create_in(dir, &mut is_new, || File::create_new(&lock)) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => clear(intent)?,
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
        clear(intent)?;
        let changed = dir.ancestors().take_while(|dir| *dir != self.common_dir());
        for dir in changed.take(if is_new { usize::MAX } else { 1 }) {
            // `git pack-refs` removes directories that it has emptied.
            File::open(dir).map_or(Ok(()), |dir| dir.sync_all())?;
        }
        swapped
    }

    fn clear_lock_of_dead_writer(&self, mut intent: &File) -> Result<()> {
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

    fn ref_path(&self, name: &str) -> Result<PathBuf> {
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

    /// The user's HEAD.
    pub fn head(&self) -> Result<Oid> {
        let head = if self.uses_reftable() {
            self.resolve("HEAD")?
        } else {
            self.gix().head_id().ok().map(Oid::from)
        };
        let unborn = || {
            Problem::new("the repository has no commit yet")
                .hint("make one with `git commit --allow-empty -m \"Initial commit\"`")
        };
        Ok(head.ok_or_else(unborn)?)
    }

    /// The short name of the branch that the user has checked out.
    pub fn current_branch(&self) -> Result<Option<String>> {
        if self.uses_reftable() {
            let output = self.git(["branch", "--show-current"]).run()?.text();
            return Ok(Some(output).filter(|name| !name.is_empty()));
        }
        Ok(self.gix().head_name()?.map(|name| name.shorten().to_string()))
    }
}

fn lock_of(path: &Path) -> PathBuf {
    path.with_added_extension("lock")
}

fn is_absent(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory | ErrorKind::IsADirectory)
}

/// Overwriting the first byte is enough, and cheaper than truncating.
fn clear(intent: &File) -> io::Result<()> {
    intent.write_all_at(b"\n", 0)
}

/// Wait until git lets go of a lock, or has clearly died with it.
fn outwait(lock: &Path) -> io::Result<()> {
    let began = Instant::now();
    while let Ok(found) = fs::symlink_metadata(lock) {
        if found.modified()?.elapsed().unwrap_or_else(|_| began.elapsed()) > ABANDONED_AFTER {
            return fs::remove_file(lock)
                .or_else(|error| if is_absent(&error) { Ok(()) } else { Err(error) });
        }
        thread::sleep(Duration::from_millis(2));
    }
    Ok(())
}
