//! The paths that a job may write, and those that it may not even read. It may read all the others.

use std::{
    collections::BTreeMap,
    env,
    path::{Path, PathBuf},
};

use crate::files::entries;

/// Graphics cards and virtual machines, which tests may use. Each is how the names under `/dev` start.
const ACCELERATORS: [&str; 5] = ["nvidia", "dri", "kfd", "dxg", "kvm"];

/// Every path in it exists, and has no link in it.
#[derive(Clone, Debug, Default)]
pub struct Policy {
    pub writable: Vec<PathBuf>,
    /// Temporary folders whose paths programs assume. They are writable, but for what is protected in them.
    pub shared_temp: Vec<PathBuf>,
    /// What stays read-only inside a folder that is writable.
    pub protected: Vec<PathBuf>,
    pub hidden: Vec<PathBuf>,
    /// A folder that is hidden but for what is writable in it.
    pub veiled: Option<PathBuf>,
    /// Sockets that it may not connect to, and folders of them.
    pub sockets: Vec<PathBuf>,
    /// For some hidden files, a copy without their credentials, which a back end may show in their place.
    pub stand_ins: BTreeMap<PathBuf, PathBuf>,
    /// What it has been promised that it can read or connect to.
    pub opened: Vec<PathBuf>,
    /// A folder that no job can write, for the files that a back end makes.
    pub side: PathBuf,
}

impl Policy {
    /// The writable and the protected paths, each with whether it is writable. Where two overlap, the later
    /// one holds.
    pub fn layers(&self) -> Vec<(&Path, bool)> {
        let is_covered =
            |path: &&PathBuf| is_under_any(path, &self.writable) || is_under_any(path, &self.shared_temp);
        let protected = self.protected.iter().filter(is_covered).map(|path| (path.as_path(), false));
        let mut layers: Vec<_> =
            protected.chain(self.writable.iter().map(|path| (path.as_path(), true))).collect();
        layers.sort();
        layers.dedup();
        layers
    }

    pub fn may_write(&self, path: &Path) -> bool {
        let innermost = self.layers().into_iter().rfind(|(layer, _)| path.starts_with(layer));
        innermost.map_or_else(|| is_under_any(path, &self.shared_temp), |(_, is_writable)| is_writable)
    }

    /// What is writable in the veiled folder.
    pub(super) fn unveiled(&self) -> impl Iterator<Item = &PathBuf> {
        self.writable.iter().filter(|path| is_under_any(path, self.veiled.as_slice()))
    }

    /// All that is hidden, sockets included.
    pub fn unreadable(&self) -> impl Iterator<Item = &PathBuf> {
        self.hidden.iter().chain(&self.sockets)
    }

    /// Protect whatever lies in a shared temporary folder and has one of these paths in it. A home or a clone
    /// there usually has company, such as a remote or a script.
    pub(super) fn protect_in_temp(&mut self, paths: &[PathBuf]) {
        for temp in &self.shared_temp {
            let inside = paths.iter().filter_map(|path| path.strip_prefix(temp).ok());
            self.protected.extend(inside.map(|rest| temp.iter().chain(rest.iter().take(1)).collect()));
        }
    }
}

pub(super) fn shared_temp() -> Vec<PathBuf> {
    // Apple's tools find the user's own temporary folder without `TMPDIR`.
    let other = if cfg!(target_os = "macos") { env::temp_dir() } else { "/dev/shm".into() };
    real([Path::new("/tmp"), &other])
}

pub(super) fn accelerators() -> Vec<PathBuf> {
    let is_one = |name: &str| ACCELERATORS.iter().any(|start| name.starts_with(start));
    let mut devices = entries(Path::new("/dev"));
    devices.retain(|path| path.file_name().is_some_and(|name| is_one(&name.to_string_lossy())));
    devices
}

/// Where these paths really are. Those that do not exist are left out.
pub(super) fn real(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Vec<PathBuf> {
    let existing = paths.into_iter().filter(|path| path.as_ref().exists());
    let mut found: Vec<_> = existing.filter_map(|path| path.as_ref().canonicalize().ok()).collect();
    found.sort();
    found.dedup();
    found
}

pub(super) fn is_under_any(path: &Path, folders: &[PathBuf]) -> bool {
    folders.iter().any(|folder| path.starts_with(folder))
}

/// The fewest paths that cover all of `top` as it now is, but for the holes. Links are left out, since
/// what they lead to is judged by its own path.
pub(super) fn all_but(top: &Path, holes: &[PathBuf]) -> Vec<PathBuf> {
    if is_under_any(top, holes) || top.is_symlink() {
        Vec::new()
    } else if holes.iter().any(|hole| hole.starts_with(top)) {
        let mut inside = entries(top);
        inside.sort();
        inside.iter().flat_map(|entry| all_but(entry, holes)).collect()
    } else {
        vec![top.into()]
    }
}
