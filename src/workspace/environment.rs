//! The environment of a job, which must lead it to its own worktree and never to the user's checkout.

use std::{
    env,
    ffi::OsString,
    path::{Path, PathBuf},
};

use anyhow::Result;

use super::{ports::Ports, relocate::Relocation, root::WorkspaceRoot};
use crate::{
    config::Tooling,
    files,
    git::Repo,
    hash::Digest,
    paths::{file_name, resolve},
    process::{Cmd, Scope},
    stack::{
        ImportPath, activation_variables, bin_folders, cache_layouts, import_paths, uninherited_variables,
    },
    words::Words,
};

/// How the names start of variables that say where git, an agent CLI or the system keeps its own files.
const TOOL_VARIABLES: Words = Words(
    "RALPH_ GIT_ XDG_ SSH_ TMPDIR CLAUDE_CONFIG_DIR CODEX_HOME GEMINI_CLI_ OPENCODE_ SSL_CERT_ NODE_EXTRA_CA_CERTS",
);

/// The scope of a command that runs in `dir`, whose own tools then come first on `PATH`. So do those of the
/// folder that the command changes to at its start.
pub fn scope_for(scope: &Scope, dir: &str, command: &str) -> Scope {
    let changes_to = regex::regex!(r#"^\(?\s*cd\s+["']?([^\s"';&]+)"#)
        .captures(command)
        .and_then(|found| resolve(dir, &found[1]));
    let dirs = changes_to.as_deref().into_iter().chain([dir]).filter(|dir| !dir.is_empty());
    let own = dirs.flat_map(|dir| bin_folders().map(move |bin| scope.dir.join(dir).join(bin)));
    let (mut scope_there, path) = (scope.clone(), scope.variable("PATH").unwrap_or_default());
    if let Ok(path) = env::join_paths(own.chain(env::split_paths(&path))) {
        scope_there.set("PATH", path);
    }
    scope_there
}

impl WorkspaceRoot {
    pub(super) fn borrow_ports(&self, slot: usize) -> Result<Ports> {
        let state_home = self.dir.ancestors().nth(2).unwrap_or(&self.dir);
        Ports::borrow(&state_home.join(".ports"), self.settings.port_base, slot)
    }

    /// The scope of anything that runs in the worktree at `top`, for a stack with these directories.
    pub(super) fn scope(
        &self,
        top: &Path,
        scratch: &Path,
        side: &Path,
        slot: usize,
        ports: &Ports,
        stack: &Tooling,
    ) -> Result<Scope> {
        // Docker Compose would take the folder's name, which every feature of every clone has.
        let (name, place) =
            (top.file_name().unwrap_or_default().display(), Digest::of(top.as_os_str().as_encoded_bytes()));
        let project = format!("ralph-{name}-{}", place.short());
        let own = [
            ("PATH", self.path(top, side, stack)?),
            ("RALPH_FEATURE", self.feature.as_str().into()),
            ("RALPH_SLOT", slot.to_string().into()),
            ("RALPH_PORT", ports.first.to_string().into()),
            ("RALPH_PORT_LAST", ports.last().to_string().into()),
            ("COMPOSE_PROJECT_NAME", project.into()),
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
    fn path(&self, top: &Path, side: &Path, stack: &Tooling) -> Result<OsString> {
        let mut dirs = vec![""];
        dirs.extend(stack.setup.iter().map(|step| step.dir.as_str()).filter(|dir| !dir.is_empty()));
        dirs.dedup();
        // A relative entry would lead nowhere once a test changes its directory.
        let own = dirs.into_iter().flat_map(|dir| bin_folders().map(move |bin| top.join(dir).join(bin)));

        let activated = activation_variables().filter(|_| !stack.setup.is_empty()).filter_map(env::var_os);
        let activated: Vec<_> = activated.map(PathBuf::from).collect();
        let relocation = self.relocation(top);
        let is_foreign = |dir: &PathBuf| {
            activated.iter().any(|it| dir.starts_with(it)) || relocation.apply(dir.as_os_str()).is_some()
        };
        let inherited = env::var_os("PATH").unwrap_or_default();
        let inherited = env::split_paths(&inherited).filter(|dir| !is_foreign(dir));
        let all = own.chain(inherited).chain(link_to_program(side)?);
        Ok(env::join_paths(all.filter(|dir| env::join_paths([dir]).is_ok()))?)
    }
}

/// A folder for `PATH` that holds only a link to git-ralph, so that `git ralph ask` works however we were started.
/// The program's own folder will not do: pip may have put it beside the tools of the user's checkout.
fn link_to_program(side: &Path) -> Result<Option<PathBuf>> {
    let Ok(program) = env::current_exe().map(|exe| exe.with_file_name("git-ralph")) else { return Ok(None) };
    let dir = side.join("bin");
    let link = dir.join("git-ralph");
    if !link.read_link().is_ok_and(|original| original == program) {
        files::remove_all(&link)?;
        files::link(&program, &link)?;
    }
    Ok(Some(dir))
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
