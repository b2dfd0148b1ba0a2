//! The environment of a job, which must lead it to its own worktree and never to the user's checkout.

use std::{
    env,
    ffi::OsString,
    path::{Path, PathBuf},
};

use anyhow::Result;

use super::{relocate::Relocation, root::WorkspaceRoot};
use crate::{
    config::Tooling,
    git::Repo,
    paths::file_name,
    process::{Cmd, Scope},
    stack::{
        ImportPath, activation_variables, bin_folders, cache_layouts, import_paths, uninherited_variables,
    },
    words::Words,
};

/// Each slot may listen on this many ports, from `RALPH_PORT` up.
const PORTS_PER_SLOT: usize = 100;

/// How the names start of variables that say where git, an agent CLI or the system keeps its own files.
const TOOL_VARIABLES: Words = Words(
    "RALPH_ GIT_ XDG_ SSH_ TMPDIR CLAUDE_CONFIG_DIR CODEX_HOME GEMINI_CLI_ OPENCODE_ SSL_CERT_ NODE_EXTRA_CA_CERTS",
);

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
        let own = own.into_iter().chain(own_build_folders(top, stack)).chain(self.own_import_paths(top));
        let own = own.map(|(name, value)| (name.into(), value)).collect();
        let set = |variables: Vec<_>| variables.into_iter().map(|(name, value)| (name, Some(value)));
        let removed = uninherited_variables().map(|name| (name.into(), None));
        Ok(Scope {
            dir: top.into(),
            env: set(self.relocated_variables(top)).chain(removed).chain(set(own)).collect(),
            locks: vec![self.lock.clone()],
            cancel: self.cancel.clone(),
            owner: self.repo().common_dir().into(),
            scratch: scratch.into(),
            ..Scope::default()
        })
    }

    fn relocation<'a>(&'a self, top: &'a Path) -> Relocation<'a> {
        // A checkout that holds the home folder holds every tool too.
        let home = env::home_dir().unwrap_or_default();
        let from =
            self.checkouts.iter().filter(|top| !home.starts_with(top)).flat_map(|top| top.canonicalize());
        let ours = self.dir.parent().unwrap_or(&self.dir);
        Relocation { from: from.collect(), except: [self.repo().common_dir(), ours], to: top }
    }

    /// The variables that point into the user's checkout, as direnv's often do, made to point into `top`.
    fn relocated_variables(&self, top: &Path) -> Vec<(OsString, OsString)> {
        let relocation = self.relocation(top);
        let is_for_tools = |name: &OsString| {
            TOOL_VARIABLES.iter().any(|start| name.as_encoded_bytes().starts_with(start.as_bytes()))
        };
        let of_project = env::vars_os().filter(|(name, _)| !is_for_tools(name));
        of_project.filter_map(|(name, value)| Some((name, relocation.apply(&value)?))).collect()
    }

    /// Where the user's interpreter would import from their checkout, as after `pip install -e`, the same
    /// folders of the worktree go first.
    fn own_import_paths(&self, top: &Path) -> Vec<(&'static str, OsString)> {
        let relocation = self.relocation(top);
        let own = |(variable, folders): &(&'static str, Vec<String>)| {
            let moved: Vec<_> = folders.iter().filter_map(|it| relocation.apply(it.as_ref())).collect();
            Some((*variable, env::join_paths(moved).ok().filter(|joined| !joined.is_empty())?))
        };
        self.import_paths.get_or_init(|| users_import_paths(self.repo())).iter().filter_map(own).collect()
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
        let relocation = self.relocation(top);
        let is_foreign = |dir: &PathBuf| {
            activated.iter().any(|it| dir.starts_with(it)) || relocation.apply(dir.as_os_str()).is_some()
        };
        let inherited = env::var_os("PATH").unwrap_or_default();
        let inherited = env::split_paths(&inherited).filter(|dir| !is_foreign(dir));
        // So that `git ralph ask` works however this binary was started.
        let own_dir = env::current_exe().ok().and_then(|exe| Some(exe.parent()?.to_owned()));
        let all = own.chain(inherited).chain(own_dir);
        Ok(env::join_paths(all.filter(|dir| env::join_paths([dir]).is_ok()))?)
    }
}

/// The variables that keep a compiler in the worktree, where its settings would have it share a folder.
fn own_build_folders(top: &Path, stack: &Tooling) -> Vec<(&'static str, OsString)> {
    let mut variables = Vec::new();
    for layout in cache_layouts() {
        let cache = stack.caches.iter().find(|cache| file_name(cache) == layout.folder);
        let cache = top.join(cache.map_or(layout.folder, String::as_str));
        let shared = (layout.shared_by_settings)(cache.parent().unwrap_or(top));
        variables.extend(shared.into_iter().map(|name| (name, cache.clone().into())));
    }
    variables
}

fn users_import_paths(repo: &Repo) -> Vec<(&'static str, Vec<String>)> {
    let tracked = repo.head().and_then(|head| repo.files(head, "")).unwrap_or_default();
    let names: Vec<_> = tracked.iter().map(|(path, _)| file_name(&path.to_string()).to_owned()).collect();
    let ask = |path: &ImportPath| {
        let said = Cmd::new(path.program).args(path.args).dir("/").env_remove(path.variable).run().ok()?;
        Some((path.variable, said.records()))
    };
    import_paths(&names).filter_map(ask).collect()
}
