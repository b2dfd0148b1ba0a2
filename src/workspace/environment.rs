//! The environment of a job, which must lead it to its own worktree and never to the user's checkout.

use std::{
    env,
    ffi::OsString,
    path::{Path, PathBuf},
};

use anyhow::Result;

use super::root::WorkspaceRoot;
use crate::{
    config::Tooling,
    process::Scope,
    stack::{activation_variables, bin_folders, uninherited_variables},
};

/// Each slot may listen on this many ports, from `RALPH_PORT` up.
const PORTS_PER_SLOT: usize = 100;

impl WorkspaceRoot {
    /// The scope of anything that runs in the worktree at `top`, for a stack with these directories.
    pub(super) fn scope(&self, top: &Path, scratch: &Path, slot: usize, stack: &Tooling) -> Result<Scope> {
        let port = usize::from(self.settings.port_base) + slot * PORTS_PER_SLOT;
        let own = [
            ("PATH", self.path(top, stack)?),
            ("RALPH_FEATURE", self.feature.as_str().into()),
            ("RALPH_SLOT", slot.to_string().into()),
            ("RALPH_PORT", port.to_string().into()),
            ("RALPH_PORT_LAST", (port + PORTS_PER_SLOT - 1).to_string().into()),
        ];
        let removed = uninherited_variables().map(|name| (name.into(), None));
        Ok(Scope {
            dir: top.into(),
            env: removed.chain(own.map(|(name, value)| (name.into(), Some(value)))).collect(),
            locks: vec![self.lock.clone()],
            cancel: self.cancel.clone(),
            owner: self.repo().common_dir().into(),
            scratch: scratch.into(),
            ..Scope::default()
        })
    }

    /// The worktree's own tools come first, and those of the user's checkout not at all.
    fn path(&self, top: &Path, stack: &Tooling) -> Result<OsString> {
        let mut dirs = vec![""];
        dirs.extend(stack.setup.iter().map(|step| step.dir.as_str()).filter(|dir| !dir.is_empty()));
        dirs.dedup();
        // Relative entries follow each gate into its own directory.
        let tops = [PathBuf::new()].into_iter().chain(dirs.into_iter().map(|dir| top.join(dir)));
        let own = tops.flat_map(|dir| bin_folders().map(move |bin| dir.join(bin)));

        let activated = activation_variables().filter(|_| !stack.setup.is_empty()).filter_map(env::var_os);
        let activated: Vec<_> = activated.map(PathBuf::from).collect();
        let home = env::home_dir().unwrap_or_default();
        let foreign: Vec<_> =
            self.checkouts.iter().filter(|top| !home.starts_with(top)).chain(&activated).collect();
        let inherited = env::var_os("PATH").unwrap_or_default();
        let inherited =
            env::split_paths(&inherited).filter(|dir| !foreign.iter().any(|top| dir.starts_with(top)));
        // So that `git ralph ask` works however this binary was started.
        let own_dir = env::current_exe().ok().and_then(|exe| Some(exe.parent()?.to_owned()));
        let all = own.chain(inherited).chain(own_dir);
        Ok(env::join_paths(all.filter(|dir| env::join_paths([dir]).is_ok()))?)
    }
}
