//! Where a feature's worktrees are, and what confines the code that runs in them.

use std::{
    collections::BTreeSet,
    env,
    ffi::{OsStr, OsString},
    fs::{self, File},
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
};

use anyhow::{Context, Result};
use gix::config::Source;

use super::Runner;
use crate::{
    agent,
    config::{Sandbox, Settings, Tooling},
    git::Repo,
    graph::FeatureName,
    hash::Oid,
    process::{Confinement, Mount, Patience, Scope},
};

/// Each slot may listen on this many ports, from `RALPH_PORT` up.
const PORTS_A_SLOT: usize = 100;

/// These would lead a gate to the user's checkout, or to another worktree's build.
const INHERITED: [&str; 5] =
    ["VIRTUAL_ENV", "PYTHONPATH", "UV_PROJECT_ENVIRONMENT", "CARGO_TARGET_DIR", "NODE_PATH"];

const INCLUDE_FILE: &str = ".worktreeinclude";

pub fn confinement(settings: &Settings) -> Confinement {
    match &settings.sandbox {
        Sandbox::Auto if Confinement::bubblewrap_works() => Confinement::Bubblewrap,
        Sandbox::Auto | Sandbox::Off => Confinement::None,
        Sandbox::Wrapper(line) => Confinement::Wrapper(line.clone()),
    }
}

pub(super) struct Site {
    pub runner: Runner,
    pub feature: FeatureName,
    pub settings: Settings,
    pub dir: PathBuf,
    pub confinement: Confinement,
    /// Ignored files of the user's checkout that every worktree gets a copy of.
    pub included: Vec<String>,
    /// Some may not exist, or be links.
    pub user_config: Vec<PathBuf>,
    /// The files that they led to at the start, which is all that a mount can protect.
    pub sealed_config: BTreeSet<PathBuf>,
    lock: Arc<File>,
    /// The checkouts of people, as opposed to ours.
    checkouts: Vec<PathBuf>,
    env: OnceLock<Vec<(OsString, Option<OsString>)>>,
}

impl Site {
    pub fn new(runner: &Runner, feature: &FeatureName, settings: Settings, lock: File) -> Result<Arc<Self>> {
        let dir = runner.repo.state_dir()?.join(feature.as_str());
        fs::create_dir_all(&dir).with_context(|| format!("cannot make '{}'", dir.display()))?;
        let dir = dir.canonicalize()?;
        let ours = dir.parent().unwrap_or(&dir);
        runner.repo.limit_signing(Patience { limit: settings.gate_timeout, hurry: runner.cancel.clone() });
        let user_config = user_config(&runner.repo);
        let existing =
            user_config.iter().filter_map(|file| file.canonicalize().ok()).filter(|file| file.is_file());
        Ok(Arc::new(Self {
            sealed_config: existing.collect(),
            user_config,
            runner: runner.clone(),
            feature: feature.clone(),
            confinement: confinement(&settings),
            included: included(&runner.repo)?,
            checkouts: runner.repo.worktrees().into_iter().filter(|top| !top.starts_with(ours)).collect(),
            lock: Arc::new(lock),
            env: OnceLock::new(),
            settings,
            dir,
        }))
    }

    pub fn repo(&self) -> &Repo {
        &self.runner.repo
    }

    pub fn stack(&self, commit: Oid) -> Result<Tooling> {
        super::terms::stack(self.repo(), &self.settings, commit)
    }

    /// The scope of anything that runs in the worktree at `top`, for a stack with these directories.
    pub fn scope(&self, top: &Path, scratch: &Path, slot: usize, stack: &Tooling) -> Result<Scope> {
        let port = usize::from(self.settings.port_base) + slot * PORTS_A_SLOT;
        let own = [
            ("PATH", self.path(top, stack)?),
            ("RALPH_FEATURE", self.feature.as_str().into()),
            ("RALPH_SLOT", slot.to_string().into()),
            ("RALPH_PORT", port.to_string().into()),
            ("RALPH_PORT_LAST", (port + PORTS_A_SLOT - 1).to_string().into()),
        ];
        let removed = INHERITED.into_iter().map(|name| (name.into(), None));
        Ok(Scope {
            dir: top.into(),
            env: removed.chain(own.map(|(name, value)| (name.into(), Some(value)))).collect(),
            confinement: self.confinement.clone(),
            mounts: self.mounts(top, scratch)?,
            locks: vec![self.lock.clone()],
            cancel: self.runner.cancel.clone(),
            owner: self.repo().common_dir().into(),
            scratch: scratch.into(),
            ..Scope::default()
        })
    }

    /// What to add to the environment of gates, hooks and set-up, which run an agent's code.
    pub fn env_without_agent(&self) -> &[(OsString, Option<OsString>)] {
        self.env.get_or_init(|| {
            let configured = self.settings.api.as_ref().and_then(|api| api.key_variable.as_deref());
            let is_key = |name: &str| agent::is_model_key(name) || Some(name) == configured;
            let keys = env::vars_os().map(|(name, _)| name).filter(|name| name.to_str().is_some_and(is_key));
            keys.map(|name| (name, None)).collect()
        })
    }

    /// The worktree's own tools come first, and those of the user's checkout not at all.
    fn path(&self, top: &Path, stack: &Tooling) -> Result<OsString> {
        let mut dirs = vec![""];
        dirs.extend(stack.setup.iter().map(|step| step.dir.as_str()).filter(|dir| !dir.is_empty()));
        dirs.dedup();
        // Relative entries follow each gate into its own directory.
        let tops = [PathBuf::new()].into_iter().chain(dirs.into_iter().map(|dir| top.join(dir)));
        let own = tops.flat_map(|dir| [dir.join(".venv/bin"), dir.join("node_modules/.bin")]);

        let virtualenv = env::var_os("VIRTUAL_ENV").filter(|_| !stack.setup.is_empty()).map(PathBuf::from);
        let home = env::home_dir().unwrap_or_default();
        let foreign: Vec<_> =
            self.checkouts.iter().filter(|top| !home.starts_with(top)).chain(&virtualenv).collect();
        let inherited = env::var_os("PATH").unwrap_or_default();
        let inherited =
            env::split_paths(&inherited).filter(|dir| !foreign.iter().any(|top| dir.starts_with(top)));
        // So that `git ralph ask` works however this binary was started.
        let beside_us = env::current_exe().ok().and_then(|exe| Some(exe.parent()?.to_owned()));
        let all = own.chain(inherited).chain(beside_us);
        Ok(env::join_paths(all.filter(|dir| env::join_paths([dir]).is_ok()))?)
    }

    fn mounts(&self, top: &Path, scratch: &Path) -> Result<Vec<Mount>> {
        let ours = self.dir.parent().unwrap_or(&self.dir).to_owned();
        let hooks = self.repo().configured_hooks()?.filter(|hooks| hooks.is_absolute() && hooks.is_dir());
        let protected = [ours, self.repo().common_dir().into()]
            .into_iter()
            .chain(hooks)
            .chain(self.sealed_config.clone());
        let mut mounts: Vec<_> =
            self.checkouts.iter().cloned().chain(protected).map(Mount::read_only).collect();
        mounts.extend([Mount::writable(top), Mount::read_only(top.join(".git")), Mount::writable(scratch)]);
        Ok(mounts)
    }
}

/// Where git looks for the user's config, which applies to the repository as much as its own does.
fn user_config(repo: &Repo) -> Vec<PathBuf> {
    let home = env::home_dir().unwrap_or_default();
    let mut variable = |name: &str| env::var_os(name).filter(|it| !it.is_empty());
    let mut files = vec![home.join(".gitconfig")];
    files.extend(gix::path::env::xdg_config("config", &mut variable));
    files.extend([Source::User, Source::System].iter().filter_map(|it| it.storage_location(&mut variable)));
    for section in repo.gix().config_snapshot().plumbing().sections() {
        let is_include = ["include", "includeIf"]
            .iter()
            .any(|name| section.header().name().eq_ignore_ascii_case(name.as_bytes()));
        let from =
            section.meta().path.as_deref().filter(|_| is_include && section.meta().source != Source::Local);
        let Some(dir) = from.and_then(Path::parent) else { continue };
        for path in section.values("path") {
            let path = Path::new(OsStr::from_bytes(&path));
            files.push(path.strip_prefix("~").map_or_else(|_| dir.join(path), |rest| home.join(rest)));
        }
    }
    files
}

/// The ignored files that `.worktreeinclude` names. A directory stands for all that is in it.
fn included(repo: &Repo) -> Result<Vec<String>> {
    if !repo.checkout().is_some_and(|top| top.join(INCLUDE_FILE).is_file()) {
        return Ok(Vec::new());
    }
    repo.ignored_files_named_in(INCLUDE_FILE)
}
