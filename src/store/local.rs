//! What belongs to this clone alone: its name, and the commands that its user has seen.
//!
//! Both are files in the git directory, because any ref could be brought in by a fetch.

use std::{
    fs,
    io::{Read, Write},
};

use anyhow::Result;

use super::{Store, View};
use crate::{
    config::Settings,
    graph::{Task, TaskId},
    hash::Digest,
};

const TRUSTED: &str = "trusted";

impl Store {
    /// A random name that tells this clone's claims from those of others.
    pub fn clone_id(&self) -> Result<String> {
        let (mut file, mut id) = (self.repo.lock("clone")?, String::new());
        if file.read_to_string(&mut id)? == 0 {
            id = TaskId::random()?.to_string();
            file.write_all(id.as_bytes())?;
            file.sync_data()?;
        }
        Ok(id)
    }

    /// Whether a command may run here: it was written or approved in this clone, or `ralph.trustRemote`
    /// is set.
    pub fn is_trusted(&self, command: &str) -> bool {
        let trusted = fs::read_to_string(self.repo.lock_path(TRUSTED)).unwrap_or_default();
        trusted.contains(&Digest::of(command).to_string())
            || Settings::without_detection(&self.repo).is_ok_and(|settings| settings.trust_remote)
    }

    pub fn trust(&self, commands: impl IntoIterator<Item = impl AsRef<str>>) -> Result<()> {
        let lines: Vec<_> =
            commands.into_iter().map(|command| Digest::of(command.as_ref()).to_string()).collect();
        if lines.is_empty() {
            return Ok(());
        }
        self.refuse_in_attempt()?;
        let (mut file, mut known) = (self.repo.lock(TRUSTED)?, String::new());
        file.read_to_string(&mut known)?;
        let mut known: std::collections::HashSet<_> = known.lines().collect();
        // Each entry starts a line, so one that a crash cut short cannot spoil the next.
        let new: String =
            lines.iter().filter(|line| known.insert(line)).flat_map(|line| ["\n", line]).collect();
        file.write_all(new.as_bytes())?;
        Ok(file.sync_data()?)
    }
}

impl View {
    /// The commands that working on a task would run, and that this clone's user has yet to approve.
    pub fn untrusted(&self, task: &Task) -> Result<Vec<String>> {
        let checks = task.checks.iter().map(|check| check.command.clone());
        let commands = checks.chain(self.feature(&task.feature)?.gates);
        Ok(commands.filter(|command| !self.store.is_trusted(command)).collect())
    }
}
