//! From a kind of job, and where it runs, to its policy and its environment.

use std::{
    env, fs,
    io::Write,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::Result;

use super::{
    allowed::{Allowed, Job},
    backend::Backend,
    credentials,
    denials::explain,
    policy::{Policy, all_but, is_under_any, real, shared_temp},
    stand_ins,
    temp_folder::home_of_temp_folders,
    variables::{is_for_fetching, is_model_key, is_secret, variables},
};
use crate::process::{AfterJob, Scope};

pub struct Confinement<'a> {
    pub backend: &'a Backend,
    pub job: Job<'a>,
    /// What the user lets through to every job.
    pub allowed: &'a Allowed,
    /// `ralph.apiKeyVariable`, which is a secret whatever its name.
    pub key_variable: Option<&'a str>,
    /// The folders that are the job's own.
    pub writable: Vec<PathBuf>,
    /// What must stay as it is wherever it lies. In `/tmp`, so must the home and the folders on `PATH`.
    pub protected: Vec<PathBuf>,
    /// Files that only set-up may read, besides the usual ones.
    pub credentials: Vec<PathBuf>,
    /// A folder that no job can write.
    pub side: &'a Path,
}

impl Confinement<'_> {
    /// Confine the jobs of a scope. `on_denial` is told what one seems to have been kept from.
    pub fn apply(self, scope: &mut Scope, on_denial: impl Fn(&str) + Send + Sync + 'static) -> Result<()> {
        let allowed = match self.job {
            Job::Agent(needs) => self.allowed.clone().and(needs),
            Job::Gate | Job::SetUp => self.allowed.clone(),
        };
        let withheld = self.withheld(&allowed);
        for name in &withheld {
            // Git fails if one of its numbered values is missing.
            scope.env.push((name.into(), name.starts_with("GIT_CONFIG_VALUE_").then(Default::default)));
        }
        if *self.backend == Backend::None {
            return Ok(());
        }
        let mut policy = self.policy(&allowed, &withheld);
        scope.is_confined = self.backend.denies_by_default();
        if scope.is_confined {
            stand_ins::provide(&mut policy, scope)?;
        }
        scope.launcher = self.backend.launcher(&policy)?;
        if !scope.is_confined {
            return Ok(());
        }
        let is_agent = matches!(self.job, Job::Agent(_));
        scope.after_job = Some(AfterJob(Arc::new(move |log, succeeded| {
            // An agent exits 0 whatever became of its commands.
            if succeeded && !is_agent {
                return;
            }
            let output = fs::read(log).unwrap_or_default();
            let suspects = if succeeded { &[] } else { withheld.as_slice() };
            for denial in explain(&String::from_utf8_lossy(&output), &policy, suspects) {
                on_denial(&denial);
                // Whoever is shown why the job failed then sees this too.
                if !is_agent && let Ok(mut log) = fs::File::options().append(true).open(log) {
                    let _ = writeln!(log, "git-ralph: {denial}");
                }
            }
        })));
        Ok(())
    }

    /// The names of the variables that the job does not get.
    fn withheld(&self, allowed: &Allowed) -> Vec<String> {
        let is_withheld = |name: &str, value: &str| {
            let is_key = is_model_key(name) || Some(name) == self.key_variable;
            match (self.backend, self.job) {
                (Backend::None, Job::Agent(_)) => false,
                (Backend::None, _) => is_key,
                (_, Job::SetUp) if is_for_fetching(name) => is_key,
                _ => is_key || is_secret(name, value),
            }
        };
        let withheld =
            variables().filter(|(name, value)| is_withheld(name, value) && !allowed.env.contains(name));
        withheld.map(|(name, _)| name).collect()
    }

    fn policy(&self, allowed: &Allowed, withheld: &[String]) -> Policy {
        let mut policy = Policy {
            writable: real(self.writable.iter().chain(&allowed.write)),
            shared_temp: shared_temp(),
            protected: real(&self.protected),
            veiled: home_of_temp_folders(),
            side: self.side.into(),
            ..Policy::default()
        };
        let mut programs: Vec<_> = env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect();
        programs.retain(|dir| dir.is_absolute());
        programs.extend(env::current_exe().ok());
        if self.backend.denies_by_default() {
            let in_temp = programs.iter().filter(|path| is_under_any(path, &policy.shared_temp));
            policy
                .protect_in_temp(&[policy.protected.clone(), real(in_temp), real(env::home_dir())].concat());
        }

        let is_withheld = |name: &str| withheld.iter().any(|known| known == name);
        let mut files = [credentials::files(self.job), credentials::files_named_by(is_withheld)].concat();
        files.extend(self.credentials.iter().filter(|_| self.job != Job::SetUp).cloned());
        let passed = credentials::files_named_by(|name| !is_withheld(name));
        let opened = [allowed.read.clone(), passed, credentials::exceptions(self.job)].concat();
        policy.opened = real(opened);
        let hide = |paths: Vec<PathBuf>| {
            let paths = real(paths);
            let outermost =
                paths.iter().filter(|path| !paths.iter().any(|it| it != *path && path.starts_with(it)));
            let parts = outermost.flat_map(|path| {
                // To open a credential takes its own path. Allowing a folder above it, such as `~`, does not.
                let inside =
                    policy.opened.iter().chain(&policy.writable).chain(&programs).chain(&policy.protected);
                all_but(path, &Vec::from_iter(inside.filter(|hole| hole.starts_with(path)).cloned()))
            });
            parts.collect::<Vec<_>>()
        };
        let (mut hidden, mut sockets) = (hide(files), hide(credentials::sockets(self.job)));
        sockets.retain(|socket| !is_under_any(socket, &hidden));
        hidden.retain(|file| !is_under_any(file, &sockets));
        Policy { hidden, sockets, ..policy }
    }
}
