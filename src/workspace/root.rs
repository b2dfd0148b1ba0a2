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

use crate::{
    config::{Settings, Tooling},
    git::Repo,
    graph::FeatureName,
    hash::Oid,
    process::{Cancel, Timeout},
    sandbox::{self, Backend, Policy},
    store::secrets,
};

/// Told each set-up command as it starts.
pub type OnSetup = Box<dyn Fn(&str) + Send + Sync>;

/// The directory that holds a feature's worktrees, and all that they have in common.
pub struct WorkspaceRoot {
    repo: Repo,
    pub(super) cancel: Cancel,
    pub(super) on_setup: OnSetup,
    pub feature: FeatureName,
    pub settings: Settings,
    pub dir: PathBuf,
    pub sandbox: Backend,
    /// Ignored files of the user's checkout that every worktree gets a copy of.
    pub included: Vec<String>,
    /// The user's git config files. Some may not exist, or be links.
    pub user_config: Vec<PathBuf>,
    /// The real files behind those at the start of the run, which is all that a mount can protect.
    pub sealed_config: BTreeSet<PathBuf>,
    pub(super) lock: Arc<File>,
    /// The user's own worktrees.
    pub(super) checkouts: Vec<PathBuf>,
    env: OnceLock<Vec<(OsString, Option<OsString>)>>,
}

impl WorkspaceRoot {
    /// Jobs hold `lock` for as long as they live, even if this process dies first.
    pub fn new(
        repo: &Repo,
        feature: &FeatureName,
        settings: Settings,
        lock: File,
        cancel: &Cancel,
        on_setup: OnSetup,
    ) -> Result<Arc<Self>> {
        secrets::learn_included(repo)?;
        secrets::learn_key_variable(settings.api.as_ref().and_then(|api| api.key_variable.as_deref()));
        let dir = repo.claim_state_dir()?.join(feature.as_str());
        fs::create_dir_all(&dir).with_context(|| format!("cannot make '{}'", dir.display()))?;
        let dir = dir.canonicalize()?;
        let ours = dir.parent().unwrap_or(&dir);
        repo.limit_signing(Timeout { limit: settings.gate_timeout, cancel: cancel.clone() });
        let user_config = user_config(repo);
        let existing =
            user_config.iter().filter_map(|file| file.canonicalize().ok()).filter(|file| file.is_file());
        Ok(Arc::new(Self {
            sealed_config: existing.collect(),
            user_config,
            repo: repo.clone(),
            cancel: cancel.clone(),
            on_setup,
            feature: feature.clone(),
            sandbox: settings.sandbox_backend(),
            included: repo.included_files()?,
            checkouts: repo.worktrees().into_iter().filter(|top| !top.starts_with(ours)).collect(),
            lock: Arc::new(lock),
            env: OnceLock::new(),
            settings,
            dir,
        }))
    }

    pub fn repo(&self) -> &Repo {
        &self.repo
    }

    pub fn stack(&self, commit: Oid) -> Result<Tooling> {
        self.settings.stack(&self.repo, commit)
    }

    /// What to add to the environment of gates, hooks and set-up, which run an agent's code.
    pub(super) fn env_without_agent(&self) -> &[(OsString, Option<OsString>)] {
        self.env.get_or_init(|| {
            let configured = self.settings.api.as_ref().and_then(|api| api.key_variable.as_deref());
            let is_key = |name: &str| sandbox::is_model_key(name) || Some(name) == configured;
            let keys = env::vars_os().map(|(name, _)| name).filter(|name| name.to_str().is_some_and(is_key));
            keys.map(|name| (name, None)).collect()
        })
    }

    /// What every job is kept from: people's checkouts, our other worktrees, and what git reads.
    pub(super) fn policy(&self) -> Result<Policy> {
        let ours = self.dir.parent().unwrap_or(&self.dir).to_owned();
        let hooks = self.repo.configured_hooks()?.filter(|hooks| hooks.is_absolute() && hooks.is_dir());
        let git = [self.repo.common_dir().into()].into_iter().chain(hooks).chain(self.sealed_config.clone());
        Ok(Policy::protecting(self.checkouts.iter().cloned().chain([ours]).chain(git)))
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
