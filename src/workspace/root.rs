//! Where a feature's worktrees are, and what they have in common.

use std::{
    collections::HashSet,
    fs::{self, File},
    path::PathBuf,
    sync::{Arc, Mutex, OnceLock},
};

use anyhow::{Context, Result};

use crate::{
    config::{Settings, Tooling},
    git::Repo,
    graph::FeatureName,
    hash::Oid,
    process::{Cancel, Timeout},
    sandbox::Backend,
    store::secrets,
    threads::Locked,
};

/// Told each set-up command as it starts.
pub type OnSetup = Box<dyn Fn(&str) + Send + Sync>;

/// Told what the user should hear of, such as what the sandbox seems to have kept a job from.
pub type OnNotice = Box<dyn Fn(&str) + Send + Sync>;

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
    /// A model wrote the commands and nobody has approved them, so set-up gets no credentials.
    pub is_on_trial: bool,
    pub(super) lock: Arc<File>,
    /// The user's own worktrees.
    pub(super) checkouts: Vec<PathBuf>,
    /// The folders that each of the user's interpreters imports from, with the variable that adds more.
    pub(super) import_paths: OnceLock<Vec<(&'static str, Vec<String>)>>,
    pub(super) siblings: OnceLock<Vec<PathBuf>>,
    pub(super) env_folders: OnceLock<Vec<PathBuf>>,
    on_notice: OnNotice,
    /// Each is reported once.
    notices: Mutex<HashSet<String>>,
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
        on_notice: OnNotice,
    ) -> Result<Arc<Self>> {
        secrets::learn_included(repo)?;
        secrets::learn_key_variable(settings.api.as_ref().and_then(|api| api.key_variable.as_deref()));
        let dir = repo.claim_state_dir()?.join(feature.as_str());
        fs::create_dir_all(&dir).with_context(|| format!("cannot make '{}'", dir.display()))?;
        let dir = dir.canonicalize()?;
        let ours = dir.parent().unwrap_or(&dir);
        repo.limit_signing(Timeout { limit: settings.gate_timeout, cancel: cancel.clone() });
        Ok(Arc::new(Self {
            repo: repo.clone(),
            cancel: cancel.clone(),
            on_setup,
            feature: feature.clone(),
            sandbox: settings.sandbox_backend()?,
            included: repo.included_files()?,
            checkouts: repo.worktrees().into_iter().filter(|top| !top.starts_with(ours)).collect(),
            import_paths: OnceLock::new(),
            siblings: OnceLock::new(),
            env_folders: OnceLock::new(),
            is_on_trial: false,
            lock: Arc::new(lock),
            on_notice,
            notices: Mutex::default(),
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

    pub(super) fn tell(&self, notice: &str) {
        if self.notices.locked().insert(notice.into()) {
            (self.on_notice)(notice);
        }
    }
}
