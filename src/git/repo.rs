//! Finding the repository, and the places that belong to it.

use std::{
    collections::HashSet,
    env,
    ffi::OsStr,
    fs::{self, File},
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, OnceLock},
    time::Duration,
};

use anyhow::{Context, Result};
use thread_local::ThreadLocal;

use super::identity::Committer;
use crate::{
    error::Problem,
    hash::Oid,
    process::{Cancel, Cmd, Timeout},
};

/// Enough for the trees and records that one attempt reads over and over.
const OBJECT_CACHE: usize = 256 << 10;

/// The file in a private git directory that has the path of the real one.
pub(super) const REAL_GIT_DIR: &str = "ralph-real-git-dir";

/// A handle that is cheap to clone and can be shared between threads.
#[derive(Clone)]
pub struct Repo(Arc<Shared>);

struct Shared {
    gix: gix::ThreadSafeRepository,
    per_thread: ThreadLocal<gix::Repository>,
    git_dir: PathBuf,
    common_dir: PathBuf,
    checkout: Option<PathBuf>,
    reftable: bool,
    committer: OnceLock<Committer>,
    state_dir: OnceLock<PathBuf>,
    signing: OnceLock<Timeout>,
    held: Mutex<HeldCommits>,
}

/// The commits that this process has put out of reach of `git gc` while it works on them.
#[derive(Default)]
pub(super) struct HeldCommits {
    pub commits: HashSet<Oid>,
    /// A shared lock, which tells other processes not to let them go.
    pub lock: Option<File>,
}

impl Repo {
    /// The repository that `git` itself would use here.
    pub fn discover() -> Result<Self> {
        let found = gix::ThreadSafeRepository::discover_with_environment_overrides_opts(
            ".",
            gix::discover::upwards::Options { match_ceiling_dir_or_error: false, ..Default::default() },
            |options, _| our_options(options),
        );
        let gix = found.map_err(|error| {
            Problem::new(format!("not in a usable git repository: {error}")).hint(
                "change to a clone, or start one with `git init`; `git status` tells what git makes of it",
            )
        })?;
        // A job's own git directory has none of the state.
        match fs::read(gix.git_dir().join(REAL_GIT_DIR)) {
            Ok(real) => Self::open(Path::new(OsStr::from_bytes(&real))),
            Err(_) => Self::new(gix),
        }
    }

    pub fn open(path: &Path) -> Result<Self> {
        Self::new(gix::ThreadSafeRepository::open_opts(path, our_options(Default::default()))?)
    }

    fn new(gix: gix::ThreadSafeRepository) -> Result<Self> {
        let per_thread = ThreadLocal::new();
        let local = per_thread.get_or(|| gix.to_thread_local());
        let storage = local.config_snapshot().string("extensions.refStorage").unwrap_or("files".into());
        if storage != "files" && storage != "reftable" {
            let unknown = Problem::new(format!("refs that are kept in '{storage}' are not supported"));
            return Err(unknown.hint("work in a clone whose refs are in its git directory").into());
        }
        Ok(Self(Arc::new(Shared {
            git_dir: local.git_dir().canonicalize()?,
            common_dir: local.common_dir().canonicalize()?,
            checkout: local.workdir().map(Path::canonicalize).transpose()?,
            reftable: storage == "reftable",
            committer: OnceLock::new(),
            signing: OnceLock::new(),
            state_dir: OnceLock::new(),
            held: Mutex::default(),
            gix,
            per_thread,
        })))
    }

    /// For objects and configuration. Refs must go through this type, since gix cannot see reftable.
    pub fn gix(&self) -> &gix::Repository {
        self.0.per_thread.get_or(|| for_worker(&self.0.gix))
    }

    /// `git` with these arguments, at the top of the user's checkout.
    pub(super) fn git<'a>(&self, args: impl IntoIterator<Item = &'a str>) -> Cmd {
        git_in(self.checkout().unwrap_or(&self.0.git_dir)).env("GIT_DIR", &self.0.git_dir).args(args)
    }

    /// `git` in the current directory, for paths that a person typed.
    pub(super) fn git_in_current_dir<'a>(&self, args: impl IntoIterator<Item = &'a str>) -> Result<Cmd> {
        Ok(match self.checkout() {
            Some(top) => self.git(args).env("GIT_WORK_TREE", top).dir(env::current_dir()?),
            None => self.git(args),
        })
    }

    pub(super) fn objects_dir(&self) -> &Path {
        self.gix().objects.store_ref().path()
    }

    /// The directory that all worktrees share.
    pub fn common_dir(&self) -> &Path {
        &self.0.common_dir
    }

    /// The top of the worktree that the command was started in; `None` in a bare repository.
    pub fn checkout(&self) -> Option<&Path> {
        self.0.checkout.as_deref()
    }

    pub(super) fn uses_reftable(&self) -> bool {
        self.0.reftable
    }

    /// The config that another git directory needs in order to read our objects.
    pub(super) fn format_settings(&self) -> String {
        match self.gix().object_hash() {
            gix::hash::Kind::Sha1 => String::new(),
            other => format!("[core]\nrepositoryFormatVersion = 1\n[extensions]\nobjectFormat = {other}\n"),
        }
    }

    pub(super) fn committer_cache(&self) -> &OnceLock<Committer> {
        &self.0.committer
    }

    pub(super) fn held(&self) -> &Mutex<HeldCommits> {
        &self.0.held
    }

    /// Limit the wait for a signature, since in an unattended run nobody is there to unlock a key.
    pub fn limit_signing(&self, timeout: Timeout) {
        self.0.signing.get_or_init(|| timeout);
    }

    pub(super) fn signing_timeout(&self) -> Timeout {
        self.0.signing.get().cloned().unwrap_or(Timeout { limit: Duration::MAX, cancel: Cancel::default() })
    }

    pub(super) fn claimed_state_dir(&self) -> &OnceLock<PathBuf> {
        &self.0.state_dir
    }

    /// Where a lock lives. Locks are in the git directory so that every process agrees on them,
    /// whatever its environment.
    pub fn lock_path(&self, name: &str) -> PathBuf {
        self.common_dir().join("ralph").join(name)
    }

    /// Open a lock's file, unlocked. The kernel frees a lock when its holder dies.
    pub fn lock_file(&self, name: &str) -> Result<File> {
        let path = self.lock_path(name);
        let open = || {
            fs::create_dir_all(path.parent().unwrap_or(&path))?;
            File::options().read(true).write(true).create(true).truncate(false).open(&path)
        };
        open().with_context(|| format!("cannot open the lock '{}'", path.display()))
    }

    /// Wait for a lock, and hold it until the file is dropped.
    pub fn lock(&self, name: &str) -> Result<File> {
        let file = self.lock_file(name)?;
        file.lock()?;
        Ok(file)
    }
}

/// The thread that opened the repository has no cache, since a short command reads nothing twice.
fn for_worker(shared: &gix::ThreadSafeRepository) -> gix::Repository {
    let mut repo = shared.to_thread_local();
    repo.object_cache_size(OBJECT_CACHE);
    repo
}

/// A replace ref could show us other content than an id stands for. Like git, we refuse another user's
/// repository, whose config could name commands.
fn our_options(options: gix::open::Options) -> gix::open::Options {
    options.config_overrides(["core.useReplaceRefs=false"]).bail_if_untrusted(true)
}

/// `git` in a directory, never fooled by replace refs.
pub(super) fn git_in(dir: &Path) -> Cmd {
    Cmd::new("git").dir(dir).env("GIT_NO_REPLACE_OBJECTS", "1").env("LC_ALL", "C")
}
