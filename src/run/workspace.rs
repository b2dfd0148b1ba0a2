//! A worktree that is kept and reused: cleaned for each commit, and set up only when it must be.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, Result, ensure};
use gix::objs::tree::EntryKind;
use serde::{Deserialize, Serialize};

use super::{Event, site::Site};
use crate::{
    config::{self, Detected, Step},
    gate::{Cancelled, SetupFailed},
    git::{
        Entry, Shadow, Worktree,
        worktree::{empty, remove_all},
    },
    hash::Oid,
    process::{Cmd, Confinement, Ended, Flow, Kennel, Limits, Scope, supervise},
};

pub(super) struct Workspace {
    site: Arc<Site>,
    pub worktree: Worktree,
    /// Holds what belongs to the worktree but must not be in it.
    side: PathBuf,
    slot: usize,
    stack: Detected,
    set_up: Option<SetUp>,
    /// The tree that the index and the files are known to hold.
    holds: Option<Oid>,
    /// Nothing has run in it since untracked files were last removed.
    is_clean: bool,
    has_unsaved_work: bool,
    kennel: Kennel,
}

/// The last set-up that succeeded here.
#[derive(Serialize, Deserialize)]
struct SetUp {
    steps: Vec<Step>,
    tree: Oid,
    /// The untracked paths that it left.
    made: Vec<String>,
}

impl Workspace {
    /// The worktree called `name`, as it was left, if there is one.
    pub fn find(site: &Arc<Site>, name: &str, slot: usize, commit: Oid) -> Result<Option<Self>> {
        let Some(worktree) = Worktree::find(site.repo(), &site.dir.join(name)) else { return Ok(None) };
        let side = site.dir.join(format!("{name}.side"));
        fs::create_dir_all(side.join("scratch"))?;
        let set_up =
            fs::read(side.join("setup.json")).ok().and_then(|json| serde_json::from_slice(&json).ok());
        Ok(Some(Self {
            site: site.clone(),
            worktree,
            side,
            slot,
            stack: site.stack(commit)?,
            set_up,
            holds: None,
            is_clean: false,
            has_unsaved_work: false,
            kennel: Kennel::default(),
        }))
    }

    pub fn open(site: &Arc<Site>, name: &str, slot: usize, commit: Oid) -> Result<Self> {
        if let Some(found) = Self::find(site, name, slot, commit)? {
            return Ok(found);
        }
        remove_all(&site.dir.join(format!("{name}.side")))?;
        Worktree::create(site.repo(), &site.dir.join(name), commit)?;
        let made = Self::find(site, name, slot, commit)?.context("a new worktree vanished")?;
        Ok(Self { is_clean: site.repo().entry(commit, ".gitmodules")?.is_none(), ..made })
    }

    pub fn remove(self) -> Result<()> {
        crate::git::worktree::remove(self.site.repo(), self.worktree.path())?;
        remove_all(&self.side)
    }

    /// Keep the commit that a person's work starts from, which outlasts any one claim.
    pub fn remember_start(&self, start: Oid) -> Result<()> {
        Ok(fs::write(self.side.join("start"), start.to_string())?)
    }

    pub fn start(&self) -> Option<Oid> {
        fs::read_to_string(self.side.join("start")).ok()?.parse().ok()
    }

    /// Where a confined process may write besides the worktree. Each `prepare` empties it.
    pub fn scratch(&self) -> PathBuf {
        self.side.join("scratch")
    }

    /// Make it a clean checkout of `commit`, with set-up done.
    pub fn prepare(&mut self, commit: Oid) -> Result<()> {
        self.stack = self.site.stack(commit)?;
        let must_set_up = self.must_set_up(commit)?;
        if must_set_up {
            self.set_up = None;
            remove_all(&self.side.join("setup.json"))?;
        }
        empty(&self.scratch())?;
        self.check_out(commit)?;
        if must_set_up || !self.is_clean {
            self.clean()?;
        }
        for path in &self.site.included {
            self.include(Path::new(path.trim_end_matches('/')))?;
        }
        if must_set_up { self.run_setup(commit) } else { Ok(()) }
    }

    /// Whether it has been used, and holds no work that a snapshot has yet to save.
    pub fn is_spent(&self) -> bool {
        !self.is_clean && !self.has_unsaved_work
    }

    /// Remove untracked files, but for those that are kept.
    pub fn clean(&mut self) -> Result<()> {
        self.worktree.clean(&self.kept())?;
        // A submodule that the next commit lacks would be left behind as untracked.
        self.is_clean = !self.worktree.path().join(".gitmodules").exists();
        Ok(())
    }

    /// Make the tracked files those of `commit`, and leave the others.
    pub fn check_out(&mut self, commit: Oid) -> Result<()> {
        let tree = self.site.repo().tree_of(commit)?;
        if self.holds.take() == Some(tree) {
            self.worktree.set_head(commit)?;
        } else {
            self.worktree.check_out(commit)?;
            // Work that names a submodule which cannot be had has failed; the run has not.
            if let Err(error) = self.worktree.check_out_submodules(commit) {
                let log = self.side.join("setup.log");
                fs::write(&log, format!("{error:#}\n"))?;
                return Err(SetupFailed { command: "git submodule update".into(), log }.into());
            }
        }
        self.holds = Some(tree);
        Ok(())
    }

    /// Run something confined to this worktree. It must not be an agent, as model keys are hidden.
    pub fn run<T>(&mut self, job: impl FnOnce(&Worktree, Scope, Option<&Shadow>) -> Result<T>) -> Result<T> {
        let site = self.site.clone();
        let result = self.run_agent(|worktree, mut scope, shadow| {
            scope.env.extend_from_slice(site.env_without_agent());
            job(worktree, scope, shadow)
        });
        self.has_unsaved_work = false;
        result
    }

    pub fn run_agent<T>(
        &mut self,
        job: impl FnOnce(&Worktree, Scope, Option<&Shadow>) -> Result<T>,
    ) -> Result<T> {
        (self.holds, self.is_clean, self.has_unsaved_work) = (None, false, true);
        let mut scope = self.site.scope(self.worktree.path(), &self.scratch(), self.slot, &self.stack)?;
        scope.kennel = self.kennel.clone();
        let shadow = match scope.confinement {
            Confinement::Bubblewrap => Some(Shadow::cast(&self.worktree, &self.side)?),
            Confinement::None | Confinement::Wrapper(_) => None,
        };
        scope.mounts.extend(shadow.iter().flat_map(Shadow::mounts));
        job(&self.worktree, scope, shadow.as_ref())
    }

    /// Everything in the worktree as one commit on `start`, which folds in any that were made there.
    /// The second value tells of work that it could not take.
    pub fn snapshot(&mut self, start: Oid) -> Result<(Oid, Option<String>)> {
        let (mut staged, complaint) = self.stage(start)?;
        // What a new test set-up generates is known only now that there is one.
        if self.stack.gates.is_empty() {
            self.stack = self.site.stack(staged)?;
            self.worktree.unstage(start)?;
            staged = self.stage(start)?.0;
        }
        (self.holds, self.has_unsaved_work) = (complaint.is_none().then_some(staged), complaint.is_some());
        // A changed .gitignore must not be able to get `.env` committed.
        let repo = self.site.repo();
        let added = if self.site.included.is_empty() { Vec::new() } else { repo.changes(start, staged)? };
        let is_included = |path: &[u8]| {
            let matches = |name: &String| {
                if name.ends_with('/') { path.starts_with(name.as_bytes()) } else { path == name.as_bytes() }
            };
            self.site.included.iter().any(matches)
        };
        let leaked = added.into_iter().filter(|change| change.old.is_none() && is_included(&change.path));
        let tree = repo.edit_tree(staged, leaked.map(|change| (change.path, None)))?;
        Ok((repo.write_commit(tree, &[start], "Snapshot of an attempt\n")?, complaint))
    }

    /// Scaffolders run `git init`. Git would stage such a folder as a link to a commit that nobody
    /// else has, and none of its files.
    fn stage(&self, start: Oid) -> Result<(Oid, Option<String>)> {
        let repo = self.site.repo();
        loop {
            let (staged, complaint) = self.worktree.snapshot(&self.excludes()?)?;
            let is_link = |entry: Option<Entry>| entry.is_some_and(|entry| entry.kind == EntryKind::Commit);
            let added =
                repo.changes(start, staged)?.into_iter().filter(|it| is_link(it.new) && !is_link(it.old));
            let declared = repo.read_text(staged, ".gitmodules")?.unwrap_or_default();
            let mut stray = added.map(|change| change.path.to_string()).filter(|path| {
                !declared.contains(path)
                    && fs::symlink_metadata(self.worktree.path().join(path).join(".git")).is_ok()
            });
            match stray.next() {
                None => return Ok((staged, complaint)),
                // A person's history is not ours to delete.
                Some(path) if self.start().is_some() => {
                    return Ok((
                        staged,
                        Some(format!("'{path}' is a repository of its own, and no submodule")),
                    ));
                }
                Some(path) => self.worktree.dissolve(&path)?,
            }
        }
    }

    fn must_set_up(&self, commit: Oid) -> Result<bool> {
        let repo = self.site.repo();
        match &self.set_up {
            None => Ok(!self.stack.setup.is_empty()),
            Some(done) if done.steps != self.stack.setup || !repo.has(done.tree) => Ok(true),
            Some(done) => {
                let changes = repo.changes(done.tree, commit)?;
                Ok(changes.iter().any(|change| config::is_manifest(change.path.to_string())))
            }
        }
    }

    fn run_setup(&mut self, commit: Oid) -> Result<()> {
        let (site, steps, log) = (self.site.clone(), self.stack.setup.clone(), self.side.join("setup.log"));
        // Husky and its like run `git config`, which must not reach the user's.
        let config = self.scratch().join("config");
        fs::copy(site.repo().common_dir().join("config"), &config)?;
        for step in &steps {
            site.runner
                .events
                .emit(Event::SetupStart { feature: site.feature.clone(), command: step.command.clone() });
            let ended = self.run(|worktree, scope, _| {
                let cmd =
                    Cmd::shell(&step.command).dir(worktree.path().join(&step.dir)).env("GIT_CONFIG", &config);
                let limits = Limits { wall: site.settings.gate_timeout, silence: None };
                supervise(&cmd, &scope, limits, &log, &mut |_, _| Flow::Continue)
            })?;
            match ended {
                Ended::Exited(0) => {}
                Ended::Cancelled => return Err(Cancelled.into()),
                _ => return Err(SetupFailed { command: step.command.clone(), log }.into()),
            }
        }
        self.check_out(commit)?;
        let mut made = self.worktree.untracked()?;
        // Python would take stale bytecode for a source of the same size and second.
        made.retain(|path| !path.ends_with("__pycache__/"));
        let done = SetUp { steps, tree: site.repo().tree_of(commit)?, made };
        fs::write(self.side.join("setup.json"), serde_json::to_vec(&done)?)?;
        self.set_up = Some(done);
        Ok(())
    }

    /// Patterns for the untracked paths that survive cleaning.
    fn kept(&self) -> Vec<String> {
        let made = self.set_up.iter().flat_map(|done| &done.made);
        // Installers only add, and a package that the tree no longer asks for must not be there.
        let awaits_setup = self.set_up.is_none() && !self.stack.setup.is_empty();
        let caches = self.stack.caches.iter().filter(|path| !(awaits_setup && config::holds_packages(path)));
        let paths = caches.chain(made).chain(&self.site.included);
        paths.map(|path| config::pattern(path)).collect()
    }

    /// A file of patterns for what is no part of the work, to stand in for the user's global one.
    fn excludes(&self) -> Result<PathBuf> {
        let mut patterns = self.site.repo().global_excludes()?;
        for pattern in self.stack.generated.iter().chain(&self.kept()) {
            patterns.extend([b"\n", pattern.as_bytes()].concat());
        }
        let file = self.side.join("excludes");
        fs::write(&file, patterns)?;
        Ok(file)
    }

    /// Copy a file or a directory of the user's checkout, unless the copy is up to date.
    fn include(&self, path: &Path) -> Result<()> {
        let Some(checkout) = self.site.repo().checkout() else { return Ok(()) };
        let (from, to) = (checkout.join(path), self.worktree.path().join(path));
        let Ok(original) = fs::metadata(&from) else { return Ok(()) };
        ensure!(
            self.is_inside(path),
            "'{}' cannot be copied: a link leads it out of the worktree",
            path.display()
        );
        if original.is_dir() && !from.is_symlink() {
            return fs::read_dir(from)?.try_for_each(|entry| self.include(&path.join(entry?.file_name())));
        }
        let modified = original.modified()?;
        if original.is_file()
            && !fs::symlink_metadata(&to).and_then(|copy| copy.modified()).is_ok_and(|at| at == modified)
        {
            remove_all(&to)?;
            fs::create_dir_all(to.parent().unwrap_or(&to))?;
            fs::copy(from, &to)?;
            fs::File::open(to)?.set_modified(modified)?;
        }
        Ok(())
    }

    fn is_inside(&self, path: &Path) -> bool {
        !path.ancestors().skip(1).any(|dir| self.worktree.path().join(dir).is_symlink())
    }
}
