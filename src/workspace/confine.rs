//! Running a job in a worktree, with a private git directory and inside the sandbox.

use std::{
    collections::HashSet,
    ffi::OsStr,
    os::unix::{ffi::OsStrExt, fs::PermissionsExt},
    path::{Path, PathBuf},
};

use anyhow::Result;
use rayon::prelude::*;

use super::{
    root::WorkspaceRoot,
    tool_caches,
    worktree::{Condition, Workspace},
};
use crate::{
    files::matching,
    git::{PrivateGitDir, Worktree},
    process::Scope,
    sandbox::{Allowed, Confinement, Job, TempFolder, holds_credentials},
    words::Words,
};

const ENV_FILES: &str = ".env*";
const SCRIPT_EXTENSIONS: Words = Words("sh bash py js mjs cjs rb pl");

impl Workspace {
    /// Run a gate or a hook.
    pub fn run<T>(&mut self, job: impl FnOnce(&Worktree, Scope, &PrivateGitDir) -> Result<T>) -> Result<T> {
        self.run_as(Job::Gate, false, job)
    }

    /// Run an agent, which gets what it `needs` to reach its model.
    pub fn run_agent<T>(
        &mut self,
        needs: &Allowed,
        has_services: bool,
        job: impl FnOnce(&Worktree, Scope, &PrivateGitDir) -> Result<T>,
    ) -> Result<T> {
        if has_services {
            self.resume_services()?
        } else {
            self.stop_services()
        }
        self.run_as(Job::Agent(needs), false, job)
    }

    /// While a service is alive we must write nothing where it can, since it could put a link in our way. So
    /// it gets neither the scratch folder nor the git directory, and the worktree is left alone until it is dead.
    pub(super) fn run_as<T>(
        &mut self,
        kind: Job,
        may_start_service: bool,
        job: impl FnOnce(&Worktree, Scope, &PrivateGitDir) -> Result<T>,
    ) -> Result<T> {
        self.holds = None;
        self.condition = if matches!(kind, Job::Agent(_)) { Condition::Unsaved } else { Condition::Used };
        let (root, top) = (self.root.clone(), self.worktree.path());
        let ports = self.ports.take().map_or_else(|| root.borrow_ports(self.slot), Ok)?;
        let mut scope = root.scope(top, &self.scratch(), &self.side, self.slot, &ports, &self.stack)?;
        self.ports = Some(ports);
        scope.watchdog = if may_start_service { &self.services } else { &self.watchdog }.clone();
        scope.may_start_service = may_start_service;
        let (is_service, has_service) = (may_start_service && kind == Job::Gate, self.services.has_service());
        let lend = if has_service { PrivateGitDir::renew } else { PrivateGitDir::create };
        let mut git_dir = lend(&self.worktree, &root.feature.branch())?;

        let mut writable = vec![top.into()];
        writable.extend([self.scratch(), git_dir.path().into()].into_iter().filter(|_| !is_service));
        if root.sandbox.denies_by_default() {
            let caches = self.caches();
            let dirs = self
                .stack
                .setup
                .iter()
                .map(|step| &step.dir)
                .chain(self.stack.gates.iter().map(|gate| &gate.dir));
            let projects: Vec<_> = dirs.map(|dir| top.join(dir)).chain([top.into()]).collect();
            tool_caches::provide(&caches, &projects, &mut scope)?;
            let temp = self.temp.get_or_insert_with(|| TempFolder::new(&self.side));
            let whole =
                if has_service { temp.lend_beside_service(&mut scope) } else { temp.lend(&mut scope) }?;
            writable.extend([caches, if is_service { temp.shared() } else { whole }]);
        }
        let confinement = Confinement {
            backend: &root.sandbox,
            job: if root.is_on_trial && kind == Job::SetUp { Job::Gate } else { kind },
            allowed: &root.settings.allowed,
            key_variable: root.settings.key_variable(),
            writable,
            protected: root.protected()?,
            credentials: root.credentials(),
            side: &self.side,
        };
        let told = root.clone();
        confinement.apply(&mut scope, move |denial| told.tell(denial))?;
        let result = job(&self.worktree, scope, &git_dir);
        git_dir.stays = self.services.has_service();
        result
    }

    /// A worktree that has started over has caches of its own, since any gate can write to the shared ones.
    pub(super) fn unshared_caches(&self) -> PathBuf {
        self.side.join("tool-caches")
    }

    /// The caches of this kind of worktree. Set-up has those of the worktree that it prepares.
    pub(super) fn caches(&self) -> PathBuf {
        if self.unshared_caches().is_dir() {
            return self.unshared_caches();
        }
        self.root.dir.with_file_name(".tool-caches").join(if self.is_for_work() { "agents" } else { "gates" })
    }
}

impl WorkspaceRoot {
    /// The clone's own files that have a credential in them. A forge's CI leaves its token in git's config, and a
    /// job that is meant to have a `.env` gets a copy.
    fn credentials(&self) -> Vec<PathBuf> {
        let settings = self.env_folders().iter().flat_map(|dir| matching(dir, ENV_FILES));
        settings
            .chain([self.repo().common_dir().join("config")])
            .filter(|file| holds_credentials(file))
            .collect()
    }

    /// The tops of the user's checkouts, and the tracked folders there that had such a file when the run began.
    fn env_folders(&self) -> &[PathBuf] {
        self.env_folders.get_or_init(|| {
            let repo = self.repo();
            let tracked = repo.head().and_then(|head| repo.files(head, "")).unwrap_or_default();
            let tracked = tracked.iter().map(|(path, _)| Path::new(OsStr::from_bytes(path)));
            let folders: HashSet<_> = tracked.flat_map(|path| path.ancestors().skip(1)).collect();
            let below = folders.into_par_iter().filter(|dir| *dir != Path::new(""));
            let below = below.flat_map_iter(|dir| self.checkouts.iter().map(move |top| top.join(dir)));
            let below: Vec<_> = below.filter(|dir| !matching(dir, ENV_FILES).is_empty()).collect();
            [self.checkouts.clone(), below].concat()
        })
    }

    /// What no job may change, even where it lies in a folder that is open to jobs.
    fn protected(&self) -> Result<Vec<PathBuf>> {
        let (repo, settings) = (self.repo(), &self.settings);
        let mut paths = [self.checkouts.clone(), repo.local_remotes(), self.siblings().into()].concat();
        paths.extend([repo.common_dir().into(), self.dir.parent().unwrap_or(&self.dir).into()]);
        paths.extend(repo.configured_hooks()?.filter(|hooks| hooks.is_absolute()));
        let gates = settings.gates.iter().chain(&settings.ui_gate).map(|gate| &gate.command);
        let commands = gates.chain(settings.setup.iter().map(|step| &step.command)).chain(&settings.notify);
        let words = commands
            .chain(&settings.teardown)
            .chain(&settings.agent_command)
            .chain(&settings.acp_command)
            .filter_map(|line| shlex::split(line))
            .flatten();
        paths.extend(words.map(PathBuf::from).filter(|path| path.is_absolute() && is_script(path)));
        Ok(paths)
    }
}

pub(super) fn is_script(path: &Path) -> bool {
    let has_extension = path.extension().is_some_and(|it| SCRIPT_EXTENSIONS.has(&it.to_string_lossy()));
    path.metadata().is_ok_and(|it| it.is_file() && (has_extension || it.permissions().mode() & 0o111 != 0))
}
