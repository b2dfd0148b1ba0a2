//! Telling an agent's files from set-up's, inside a folder that set-up made and git does not ignore.
//!
//! A snapshot leaves out such a folder as a whole. So its files are listed before the work begins, and those that
//! are added afterwards are staged by name.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{
    listing::{ChangeTime, pieces},
    setup::SetupFiles,
    worktree::Workspace,
};
use crate::{config, files::remove_all, hash::Digest, paths::Patterns, stack::holds_packages};

/// A folder in which set-up has left more files than this is a tool's.
const MOST_FILES: usize = 200;

/// What a job has done among set-up's files.
#[derive(Default)]
pub(super) struct WorkAmongSetup {
    pub added: Vec<PathBuf>,
    /// Sources that set-up makes anew in every clone, so that an edit to them cannot land.
    pub edited: Vec<PathBuf>,
}

impl Workspace {
    /// Record that these untracked paths are set-up's. `services_since` is when its services began to start.
    pub(super) fn list_setup_files(
        &self,
        paths: Vec<String>,
        services_since: Option<ChangeTime>,
    ) -> Result<()> {
        if paths.is_empty() {
            return Ok(());
        }
        let (top, known) = (self.worktree.path(), Patterns::new(self.tool_patterns()));
        let is_packages = |path: &str| {
            holds_packages(path.trim_end_matches('/')) || top.join(path).join("pyvenv.cfg").exists()
        };
        let watched =
            paths.iter().filter(|path| self.is_for_work() && !known.cover(path) && !is_packages(path));
        let mut record = SetupFiles { watched: watched.cloned().collect(), ..SetupFiles::default() };
        let found = self.unignored_in(&record.watched)?;
        let is_of_service =
            |path: &str| services_since.zip(changed(top, path)).is_some_and(|(since, at)| at >= since);
        for folder in record.watched.iter().filter(|path| path.ends_with('/')) {
            let mut inside = found.iter().filter(|name| name.starts_with(folder));
            if inside.clone().count() > MOST_FILES
                || is_of_service(folder)
                || inside.any(|it| is_of_service(it))
            {
                record.busy.push(folder.clone());
            }
        }
        record.files = found.into_iter().map(|name| (name.clone(), self.digest_of_source(&name))).collect();
        SetupFiles { paths, listed: ChangeTime::now(&self.side)?, ..record }.save(&self.side)
    }

    pub(super) fn work_among_setup(&self) -> Result<WorkAmongSetup> {
        let (record, mut work) = (SetupFiles::load(&self.side), WorkAmongSetup::default());
        for name in self.unignored_in(&record.watched)? {
            if let Some(before) = record.files.get(&name) {
                let now = before.and_then(|_| self.digest_of_source(&name));
                work.edited.extend((now.is_some() && now != *before).then(|| name.into()));
                continue;
            }
            // An older file is set-up's, and was ignored until the work changed a `.gitignore`.
            let is_new = changed(self.worktree.path(), &name).is_some_and(|at| at >= record.listed);
            let is_busy = record.busy.iter().any(|folder| name.starts_with(folder));
            if is_new && !self.is_marked_generated(&name) && (!is_busy || self.is_source(&name)) {
                work.added.push(name.into());
            }
        }
        Ok(work)
    }

    /// Have set-up run again before the next use, if a job has changed what it left.
    pub(super) fn note_disturbance(&mut self, work: &WorkAmongSetup) -> Result<()> {
        let Some(done) = self.set_up.as_mut().filter(|_| !work.added.is_empty() || !work.edited.is_empty())
        else {
            return Ok(());
        };
        done.is_disturbed = true;
        done.save(&self.side)
    }

    /// Cleaning spares set-up's folders, so it would leave these files for a snapshot to take.
    pub(super) fn discard_work_among_setup(&mut self) -> Result<()> {
        let work = self.work_among_setup()?;
        self.note_disturbance(&work)?;
        work.added.iter().try_for_each(|path| remove_all(&self.worktree.path().join(path)))
    }

    /// The untracked files among these paths that only their being set-up's keeps out of a snapshot.
    fn unignored_in(&self, paths: &[String]) -> Result<Vec<String>> {
        if paths.is_empty() {
            return Ok(Vec::new());
        }
        let excludes = self.write_excludes("tool-excludes", self.tool_patterns())?;
        let wanted = Patterns::new(paths.iter().map(|path| config::pattern(path)));
        let names = self.worktree.status(&excludes)?.new.into_iter();
        let names = names.filter_map(|path| path.into_os_string().into_string().ok());
        // Git names a repository inside the worktree as a folder.
        Ok(names
            .filter(|name| wanted.cover(name) && !name.ends_with('/') && !name.split('/').any(holds_packages))
            .collect())
    }

    fn digest_of_source(&self, name: &str) -> Option<Digest> {
        let is_watched = self.is_source(name) && !self.is_marked_generated(name);
        Some(Digest::of_all(pieces(is_watched.then(|| self.worktree.open(name.as_ref()))??)))
    }

    /// A source may well speak of generated code, so only the usual notices count.
    fn is_marked_generated(&self, name: &str) -> bool {
        let notice = regex::regex!(
            r"(?m)do not edit|not be edited|@generated|^\W*(auto-?generated|(code )?generated by)"
        );
        self.header_of(name).is_some_and(|header| notice.is_match(&header))
    }
}

fn changed(top: &Path, name: &str) -> Option<ChangeTime> {
    top.join(name).symlink_metadata().ok().map(|about| ChangeTime::of(&about))
}
