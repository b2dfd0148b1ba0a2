//! Where a sandbox goes when a supervised job is started.

use std::{
    fs::File,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use rustix::fs::{Mode, OFlags};

use super::{command::Cmd, restriction::Restriction};

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Launcher {
    #[default]
    Direct,
    /// Each job's program and arguments are appended to this command.
    AroundJob(Cmd),
    /// The watchdog's are, so one sandbox serves job after job.
    AroundWatchdog {
        prefix: Cmd,
        /// A mount stays with the file that it was made from. So the sandbox must be made again once
        /// one of these has been replaced, as `git config` does.
        depends_on: Vec<PathBuf>,
    },
    /// The watchdog starts each job under Landlock.
    Restricted(Restriction),
}

/// The sandbox that a watchdog was started in.
pub(super) struct Launched {
    launcher: Launcher,
    identities: Vec<Option<FileIdentity>>,
    /// While a file is open, no other can get its inode number.
    _open: Vec<File>,
}

impl Launched {
    /// Call it just before the watchdog starts. `None` if that is outside any sandbox.
    pub fn record(launcher: &Launcher) -> Option<Self> {
        let Launcher::AroundWatchdog { depends_on, .. } = launcher else { return None };
        // Opening a pipe must not wait for a writer.
        let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC;
        let open = |path| rustix::fs::open(path, flags, Mode::empty()).ok().map(File::from);
        Some(Self {
            _open: depends_on.iter().filter_map(open).collect(),
            identities: depends_on.iter().map(|path| FileIdentity::of(path)).collect(),
            launcher: launcher.clone(),
        })
    }

    pub fn is_same_as(&self, other: &Self) -> bool {
        self.launcher == other.launcher && self.identities == other.identities
    }
}

#[derive(PartialEq)]
struct FileIdentity {
    device: u64,
    inode: u64,
    /// A file that was unlinked and linked again has the same number, and has lost its mount.
    changed: Option<(i64, i64)>,
}

impl FileIdentity {
    fn of(path: &Path) -> Option<Self> {
        let about = path.metadata().ok()?;
        let changed = (!about.is_dir()).then(|| (about.ctime(), about.ctime_nsec()));
        Some(Self { device: about.dev(), inode: about.ino(), changed })
    }
}
