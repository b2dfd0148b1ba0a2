//! A linked worktree of our own, always on a detached HEAD so that work in it moves no branch.

use std::{
    env, fs, io,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};

use super::{Repo, repo::git_in};
use crate::{hash::Oid, process::Cmd};

/// What a killed or careless process leaves in a worktree's git folder to trip the next command.
const DEBRIS: [&str; 6] =
    ["index.lock", "HEAD.lock", "MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "AUTO_MERGE"];

/// A new worktree inherits these from a sparse checkout. An agent's `git reset` would then delete
/// the other files, and the snapshot take that for its work.
const SPARSE_PATTERNS: &str = "info/sparse-checkout";

/// For our housekeeping: run no hook, since it may be an agent's code, and look at every file.
const SETTINGS: [&str; 10] = [
    "core.hooksPath=/dev/null",
    "hook.post-checkout.enabled=false",
    "hook.post-index-change.enabled=false",
    "hook.reference-transaction.enabled=false",
    "core.fsmonitor=false",
    "core.ignoreStat=false",
    "core.trustCtime=true",
    "core.checkStat=default",
    "core.sparseCheckout=false",
    "core.splitIndex=false",
];

/// How the name begins of a worktree that we made for a person.
pub const TAKEN: &str = "taken-";

pub struct Worktree {
    pub(super) repo: Repo,
    pub(super) path: PathBuf,
    /// Its own folder in the git directory, with its HEAD and index.
    pub(super) admin: PathBuf,
}

impl Worktree {
    /// The worktree at `path`, if git knows of one there.
    pub fn find(repo: &Repo, path: &Path) -> Option<Self> {
        let (admin, _) = registered(repo).find(|(_, registered)| registered == path)?;
        let whole = path.is_dir() && admin.join("HEAD").exists() && admin.join("commondir").exists();
        whole.then(|| Self { repo: repo.clone(), path: path.into(), admin })
    }

    /// A new worktree with no files yet, in place of whatever is at `path`.
    pub fn create(repo: &Repo, path: &Path, commit: Oid) -> Result<Self> {
        // `git worktree add` reads its siblings, and fails on one that is half made.
        let _one_at_a_time = repo.lock("worktrees")?;
        remove(repo, path)?;
        let add =
            ["worktree", "add", "-q", "--detach", "--no-checkout", "--lock", "--reason", "used by git ralph"];
        repo.git(settings()).args(add).arg(path).arg(commit.to_string()).run()?;
        Self::find(repo, path).with_context(|| format!("git made no worktree at '{}'", path.display()))
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// `git` for our own housekeeping. It names the git folder, since the `.git` file may be an agent's.
    pub(super) fn git<'a>(&self, args: impl IntoIterator<Item = &'a str>) -> Cmd {
        git_in(&self.path)
            .env("GIT_DIR", &self.admin)
            .env("GIT_WORK_TREE", &self.path)
            .env("GIT_TERMINAL_PROMPT", "0")
            .args(settings())
            .args(args)
    }

    /// Make the index and the tracked files those of `commit`, whatever they were.
    pub fn check_out(&self, commit: Oid) -> Result<()> {
        self.repair()?;
        self.drop_index_if_unsound()?;
        let read = self.git(["read-tree", "--reset", "-u", "--no-recurse-submodules", &commit.to_string()]);
        despite_permissions(&self.path, || read.run())?;
        self.set_head(commit)
    }

    /// Move HEAD alone, so that the files are a staged change to `commit`.
    pub fn set_head(&self, commit: Oid) -> Result<()> {
        if self.repo.uses_reftable() {
            return self.git(["update-ref", "--no-deref", "HEAD", &commit.to_string()]).run().map(drop);
        }
        let lock = self.admin.join("HEAD.lock");
        fs::write(&lock, format!("{commit}\n"))?;
        Ok(fs::rename(lock, self.admin.join("HEAD"))?)
    }

    pub fn head(&self) -> Result<Oid> {
        let detached = fs::read_to_string(self.admin.join("HEAD"))?.trim().parse();
        detached.or_else(|_| self.git(["rev-parse", "HEAD"]).run()?.text().parse())
    }

    /// Delete every untracked file, ignored or not, but those that match `keep`.
    pub fn clean(&self, keep: &[String]) -> Result<()> {
        let keep = keep.iter().map(|pattern| format!("--exclude={pattern}"));
        let clean = self.git(["clean", "-ffdxq"]).args(keep);
        despite_permissions(&self.path, || clean.run()).map(drop)
    }

    /// Every untracked path, ignored or not. A directory stands for all that is in it.
    pub fn untracked(&self) -> Result<Vec<String>> {
        Ok(self.git(["ls-files", "-z", "--others", "--directory"]).run()?.records())
    }

    /// Make a repository inside the worktree an ordinary folder, whose files can be staged.
    pub fn dissolve(&self, path: &str) -> Result<()> {
        remove_all(&self.path.join(path).join(".git"))?;
        self.git(["update-index", "--force-remove", "--", path]).run().map(drop)
    }

    pub(super) fn repair(&self) -> Result<()> {
        DEBRIS.iter().chain([&SPARSE_PATTERNS]).try_for_each(|name| remove_all(&self.admin.join(name)))?;
        let (link, wanted) = (self.path.join(".git"), format!("gitdir: {}\n", self.admin.display()));
        if fs::read_to_string(&link).ok().as_ref() != Some(&wanted) {
            remove_all(&link)?;
            fs::create_dir_all(&self.path)?;
            fs::write(link, wanted)?;
        }
        Ok(())
    }

    /// `submodule update --init` would write to the user's config, so activate them for one command.
    pub fn check_out_submodules(&self, commit: Oid) -> Result<()> {
        if self.repo.entry(commit, ".gitmodules")?.is_none() {
            return Ok(());
        }
        let listed =
            self.git(["config", "-z", "--file", ".gitmodules", "--get-regexp", r"^submodule\..*\.path$"]);
        for record in listed.output()?.records() {
            let Some((name, path)) =
                record.strip_prefix("submodule.").and_then(|rest| rest.split_once(".path\n"))
            else {
                continue;
            };
            let update = |config: &[&str]| {
                let config = config.iter().flat_map(|setting| ["-c", setting]);
                let update =
                    ["submodule", "update", "-q", "--checkout", "--force", "--recursive", "--", path];
                self.git(["-c", "submodule.active=."]).args(config).args(update).run()
            };
            // The user's own copy needs no network and no credentials.
            let own = self.repo.common_dir().join("modules").join(name);
            let from_own = format!("submodule.{name}.url={}", own.display());
            if name.contains("..")
                || !own.is_dir()
                || update(&[&from_own, "protocol.file.allow=always"]).is_err()
            {
                self.git(["-c", "submodule.active=.", "submodule", "sync", "-q", "--", path]).output()?;
                update(&[])?;
            }
        }
        self.git(["submodule", "foreach", "-q", "--recursive", "git clean -ffdxq"]).run().map(drop)
    }
}

fn settings() -> impl Iterator<Item = &'static str> {
    SETTINGS.into_iter().flat_map(|setting| ["-c", setting])
}

/// Delete a worktree of ours, in any state of repair, and make git forget it.
pub fn remove(repo: &Repo, path: &Path) -> Result<()> {
    remove_all(path)?;
    registered(repo)
        .filter(|(_, registered)| registered == path)
        .try_for_each(|(admin, _)| remove_all(&admin))
}

/// Delete a file or a directory, if there is one.
pub fn remove_all(path: &Path) -> Result<()> {
    let removed = fs::symlink_metadata(path).and_then(|found| match found.is_dir() {
        true => despite_permissions(path, || fs::remove_dir_all(path)),
        false => fs::remove_file(path),
    });
    match removed {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        other => other.with_context(|| format!("cannot remove '{}'", path.display())),
    }
}

/// Make an empty directory. One that is there stays the same one, since a sandbox may have it mounted.
pub fn empty(dir: &Path) -> Result<()> {
    if !fs::symlink_metadata(dir).is_ok_and(|found| found.is_dir()) {
        remove_all(dir)?;
        fs::create_dir_all(dir)?;
    }
    fs::set_permissions(dir, fs::Permissions::from_mode(0o700))?;
    fs::read_dir(dir)?.try_for_each(|entry| remove_all(&entry?.path()))
}

/// Tests and package managers leave read-only folders behind, from which nothing can be deleted.
fn despite_permissions<T, E>(dir: &Path, delete: impl Fn() -> Result<T, E>) -> Result<T, E> {
    delete().or_else(|_| {
        let mut pending = vec![dir.to_owned()];
        while let Some(dir) = pending.pop() {
            if let Some(found) = fs::symlink_metadata(&dir).ok().filter(|found| found.is_dir()) {
                let _ =
                    fs::set_permissions(&dir, fs::Permissions::from_mode(found.permissions().mode() | 0o700));
                pending.extend(fs::read_dir(dir).into_iter().flatten().flatten().map(|entry| entry.path()));
            }
        }
        delete()
    })
}

/// The git folder and the top directory of each linked worktree.
fn registered(repo: &Repo) -> impl Iterator<Item = (PathBuf, PathBuf)> {
    fs::read_dir(repo.common_dir().join("worktrees")).into_iter().flatten().flatten().filter_map(|entry| {
        let admin = entry.path();
        let link = admin.join(fs::read_to_string(admin.join("gitdir")).ok()?.trim_end());
        // Since 2.48 git can record the path relative to the git folder.
        let top = link.parent()?;
        Some((admin, top.canonicalize().unwrap_or_else(|_| top.into())))
    })
}

impl Repo {
    /// The top directory of every worktree, the main one included.
    pub fn worktrees(&self) -> Vec<PathBuf> {
        let main = self.common_dir().parent().filter(|_| self.common_dir().ends_with(".git"));
        let known = main.into_iter().chain(self.checkout()).map(PathBuf::from);
        let mut all: Vec<_> =
            known.chain(registered(self).map(|(_, top)| top)).filter(|top| top.is_dir()).collect();
        all.sort();
        all.dedup();
        all
    }

    /// The patterns that the user ignores in every repository.
    pub fn global_excludes(&self) -> Result<Vec<u8>> {
        let default =
            gix::path::env::xdg_config("ignore", &mut |name| env::var_os(name).filter(|it| !it.is_empty()));
        let file = self.gix().config_snapshot().trusted_path("core.excludesFile")?;
        Ok(file.or(default).and_then(|file| fs::read(file).ok()).unwrap_or_default())
    }

    /// Whether a person's worktree is on this branch, or is rebasing or bisecting it.
    pub fn is_checked_out(&self, branch_ref: &str) -> Result<bool> {
        let ours = self.state_dir()?.canonicalize().ok();
        let is_persons = |top: &Path| {
            ours.as_ref().is_none_or(|ours| !top.starts_with(ours))
                || top.file_name().is_some_and(|name| name.to_string_lossy().starts_with(TAKEN))
        };
        if self.uses_reftable() {
            let listed = self.git(["worktree", "list", "--porcelain", "-z"]).run()?.records();
            let is_on_it = |facts: &[String]| {
                let top = facts.first().and_then(|first| first.strip_prefix("worktree "));
                facts.contains(&format!("branch {branch_ref}"))
                    && top.is_some_and(|top| is_persons(top.as_ref()))
            };
            if listed.chunk_by(|_, next| !next.starts_with("worktree ")).any(is_on_it) {
                return Ok(true);
            }
        }
        let main = (!self.gix().is_bare()).then(|| self.common_dir().to_owned());
        let marks = ["HEAD", "rebase-merge/head-name", "rebase-apply/head-name", "BISECT_START"];
        let names_it = |text: String| {
            let name = text.trim().trim_start_matches("ref: ");
            name == branch_ref || branch_ref.strip_prefix("refs/heads/") == Some(name)
        };
        let linked = registered(self).filter(|(_, top)| is_persons(top)).map(|(admin, _)| admin);
        let mut admins = main.into_iter().chain(linked);
        Ok(admins
            .any(|admin| marks.iter().any(|mark| fs::read_to_string(admin.join(mark)).is_ok_and(names_it))))
    }
}
