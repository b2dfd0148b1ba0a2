//! What a job may write.

use std::path::{Path, PathBuf};

#[derive(Clone, Debug, Default)]
pub struct Policy {
    /// Applied in order, over a writable `/`.
    pub mounts: Vec<Mount>,
}

impl Policy {
    /// Everything is writable but these paths.
    pub fn protecting(paths: impl IntoIterator<Item = impl Into<PathBuf>>) -> Self {
        Self { mounts: paths.into_iter().map(Mount::read_only).collect() }
    }

    /// Allow writes to a worktree and its scratch directory, even if they are under a protected path.
    pub fn with_worktree(mut self, top: &Path, scratch: &Path) -> Self {
        self.mounts.extend([
            Mount::writable(top),
            Mount::read_only(top.join(".git")),
            Mount::writable(scratch),
        ]);
        self
    }
}

/// What a job sees at `target`. A read-only mount whose source is missing is left out.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mount {
    pub source: PathBuf,
    pub target: PathBuf,
    pub writable: bool,
}

impl Mount {
    pub fn read_only(path: impl Into<PathBuf>) -> Self {
        let source = path.into();
        Self { target: source.clone(), source, writable: false }
    }

    pub fn writable(path: impl Into<PathBuf>) -> Self {
        Self { writable: true, ..Self::read_only(path) }
    }
}
