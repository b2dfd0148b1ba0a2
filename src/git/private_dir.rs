//! The git directory that a job has in place of the user's.
//!
//! Agents commit, husky writes config and lint-staged stashes, so one that refused every write would break
//! honest work. This one takes those writes and is thrown away. It borrows the repository's objects, has a
//! copy of its refs and settings, and has no remotes. Our own commands name the real one, and never obey it.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use gix::{config::Source, objs::Write as _};

use super::{
    Repo, Worktree,
    foreign_repo::{git_dir_of, submodule_folders},
    repo::REAL_GIT_DIR,
    worktree::{KEY_FOLDERS, PRIVATE_GIT_DIR, write_git_file},
};
use crate::{
    files::{self, empty, entries, plain_files, remove_all},
    hash::Oid,
};

/// What git reads in the git directory, besides refs and settings, to tell how things stand.
const COPIED: [&str; 3] = ["shallow", "info/exclude", "info/attributes"];

/// Sections of the user's config that lead to remotes, or describe the real git directory.
const LEFT_OUT: [&str; 9] =
    ["remote", "branch", "url", "credential", "http", "include", "includeif", "extensions", "submodule"];
const LEFT_OUT_OF_CORE: [&str; 6] =
    ["worktree", "bare", "repositoryformatversion", "sparsecheckout", "fsmonitor", "splitindex"];

/// A push succeeds and goes nowhere, so that a script which pushes does not fail. No upkeep may outlive a job.
const SETTINGS: &str = "[core]\nbare = false\nfsmonitor = false\n[remote]\npushDefault = .\n[push]\n\
    default = current\n[receive]\ndenyCurrentBranch = ignore\n[gc]\nauto = 0\n[maintenance]\nauto = false\n";

/// The worktree's `.git` file leads to it until it is dropped.
pub struct PrivateGitDir<'a> {
    worktree: &'a Worktree,
    dir: PathBuf,
    has_submodules: bool,
    /// The `.git` file is to lead to it even after it is dropped, until [`Worktree::take_back`].
    pub stays: bool,
}

impl<'a> PrivateGitDir<'a> {
    /// Build a fresh one, whose HEAD is on a branch of this name at the worktree's commit.
    pub fn create(worktree: &'a Worktree, branch: &str) -> Result<Self> {
        let mut private = Self {
            worktree,
            dir: worktree.side().join(PRIVATE_GIT_DIR),
            has_submodules: false,
            stays: false,
        };
        let mut prepare = || {
            empty(&private.dir)?;
            private.build(&format!("refs/heads/{branch}"))?;
            write_git_file(&worktree.path, &private.dir)?;
            private.lend_submodules(&worktree.path, &worktree.admin)
        };
        prepare()
            .with_context(|| format!("cannot prepare a git directory for '{}'", worktree.path.display()))?;
        Ok(private)
    }

    /// Build it afresh for a worktree whose `.git` file leads to it already, and touch nothing in that worktree.
    pub fn renew(worktree: &'a Worktree, branch: &str) -> Result<Self> {
        let private =
            Self { worktree, dir: worktree.side().join(PRIVATE_GIT_DIR), has_submodules: true, stays: true };
        let is_of_submodules = |path: &PathBuf| path.ends_with("modules");
        entries(&private.dir)
            .iter()
            .filter(|path| !is_of_submodules(path))
            .try_for_each(|path| remove_all(path))?;
        private.build(&format!("refs/heads/{branch}")).map(|()| private)
    }

    pub fn path(&self) -> &Path {
        &self.dir
    }

    fn build(&self, branch: &str) -> Result<()> {
        let Worktree { repo, admin, .. } = self.worktree;
        for folder in ["objects/info", "refs", "hooks"] {
            fs::create_dir_all(self.dir.join(folder))?;
        }
        let mut refs = repo.shared_refs()?;
        refs.retain(|(name, _)| name != branch);
        refs.push((branch.into(), self.worktree.head()?));
        let refs: String = refs.iter().map(|(name, id)| format!("{id} {name}\n")).collect();
        // Git needs no header here, but the .NET SDK fails every build without one.
        let refs = format!("# pack-refs with: \n{refs}");
        for (name, text) in [
            ("HEAD", format!("ref: {branch}\n").as_bytes()),
            ("packed-refs", refs.as_bytes()),
            ("config", &self.config()?),
            ("objects/info/alternates", repo.objects_dir().canonicalize()?.as_os_str().as_encoded_bytes()),
            (REAL_GIT_DIR, admin.as_os_str().as_encoded_bytes()),
        ] {
            fs::write(self.dir.join(name), text)?;
        }
        let copied = COPIED.iter().map(|name| repo.common_dir().join(name)).filter(|file| file.is_file());
        for file in
            copied.chain(KEY_FOLDERS.iter().flat_map(|name| plain_files(&repo.common_dir().join(name))))
        {
            files::copy(&file, &self.dir.join(file.strip_prefix(repo.common_dir())?))?;
        }
        copy_index(admin, &self.dir)
    }

    /// Even `git submodule update` with nothing to do writes to a submodule's git directory.
    fn lend_submodules(&mut self, top: &Path, git_dir: &Path) -> Result<()> {
        if !git_dir.join("modules").is_dir() {
            return Ok(());
        }
        let hash = self.worktree.repo.gix().object_hash();
        let index = gix::index::File::at_or_default(git_dir.join("index"), hash, true, Default::default())?;
        for top in submodule_folders(top, &index) {
            let Some(real) = git_dir_of(&top.join(".git")) else { continue };
            let Ok(name) = real.strip_prefix(self.worktree.admin.join("modules")) else { continue };
            let private = self.dir.join("modules").join(name);
            for file in ["HEAD", "refs", "packed-refs", "reftable", "shallow"]
                .iter()
                .flat_map(|it| plain_files(&real.join(it)))
            {
                files::copy(&file, &private.join(file.strip_prefix(&real)?))?;
            }
            fs::create_dir_all(private.join("refs"))?;
            files::replace(
                &private.join("objects/info/alternates"),
                real.join("objects").as_os_str().as_encoded_bytes(),
            )?;
            let config = fs::read_to_string(real.join("config"))?;
            // That path is relative to the real git directory.
            let config = config.lines().filter(|line| !line.trim_start().starts_with("worktree ="));
            fs::write(
                private.join("config"),
                config.chain(["[remote \"origin\"]\npushUrl = .\n"]).collect::<Vec<_>>().join("\n"),
            )?;
            copy_index(&real, &private)?;
            write_git_file(&top, &private)?;
            self.has_submodules = true;
            self.lend_submodules(&top, &real)?;
        }
        Ok(())
    }

    fn config(&self) -> Result<Vec<u8>> {
        let repo = &self.worktree.repo;
        let mut text = Vec::new();
        for section in repo.gix().config_snapshot().plumbing().sections() {
            let (name, meta) = (section.header().name().to_string().to_lowercase(), section.meta());
            // An include may have a condition that only the real git directory meets.
            if !(meta.source == Source::Local || meta.level > 0) || LEFT_OUT.contains(&name.as_str()) {
                continue;
            }
            let subsection = section.header().subsection_name().map(|it| [b" ".into(), quoted(it)].concat());
            text.extend([b"[", name.as_bytes(), &subsection.unwrap_or_default(), b"]\n"].concat());
            for (key, value) in section.body() {
                if section.value_implicit(&key) == Some(None) {
                    text.extend(format!("{key}\n").bytes());
                } else if !(name == "core" && LEFT_OUT_OF_CORE.contains(&key.to_lowercase().as_str())) {
                    text.extend([key.as_bytes(), b" = ", &quoted(&value), b"\n"].concat());
                }
            }
        }
        text.extend(SETTINGS.bytes());
        text.extend(repo.format_settings().bytes());
        for (key, value) in self.worktree.corrections() {
            text.extend(format!("[core]\n{key} = {value}\n").bytes());
        }
        let own = quoted(self.dir.as_os_str().as_encoded_bytes());
        for remote in repo.gix().remote_names() {
            text.extend([b"[url ", own.as_slice(), b"]\npushInsteadOf = ", &quoted(&remote), b"\n"].concat());
        }
        // A hook manager installs wherever this points.
        if repo.configured_hooks()?.is_some_and(|hooks| hooks.is_absolute()) {
            let hooks = quoted(self.dir.join("hooks").as_os_str().as_encoded_bytes());
            text.extend([b"[core]\nhooksPath = ", hooks.as_slice(), b"\n"].concat());
        }
        Ok(text)
    }

    /// Give it the user's hooks. They are copies, since some hook managers rewrite theirs as they run.
    pub(super) fn add_hooks(&self) -> Result<()> {
        for hook in entries(&self.worktree.repo.common_dir().join("hooks")) {
            let own = self.dir.join("hooks").join(hook.file_name().unwrap_or_default());
            // A hook that is a link may look for its other files beside what it leads to.
            match hook.symlink_metadata()?.is_file() {
                true if hook.extension().is_some_and(|it| it == "sample") => {}
                true => files::copy(&hook, &own)?,
                false => files::link(&hook, &own)?,
            }
        }
        Ok(())
    }

    /// Bring the objects that were written into the real repository, hashing each afresh.
    pub(super) fn keep_objects(&self) -> Result<()> {
        let gix = self.worktree.repo.gix();
        let written = gix::odb::loose::Store::at(self.dir.join("objects"), gix.object_hash());
        let mut buffer = Vec::new();
        for id in written.iter() {
            if let Some(object) = written.try_find(&id?, &mut buffer)? {
                self.worktree.repo.add_spares(&[Oid(gix.write_buf(object.kind, object.data)?)]);
            }
        }
        // Git writes a large file straight into a pack.
        for pack in plain_files(&self.dir.join("objects/pack")) {
            if pack.extension().is_some_and(|it| it == "pack") {
                let mut pack = fs::File::open(pack)?;
                self.worktree.repo.add_pack(|out| Ok(io::copy(&mut pack, out).map(drop)?))?;
            }
        }
        Ok(())
    }
}

impl Drop for PrivateGitDir<'_> {
    /// Whoever looks into the worktree next must not get a job's config and hooks.
    fn drop(&mut self) {
        if self.stays {
            return;
        }
        let _ = write_git_file(&self.worktree.path, &self.worktree.admin);
        if self.worktree.is_persons() || self.has_submodules {
            let _ = self.worktree.take_over_submodules();
        }
    }
}

impl Worktree {
    /// End the loan of a private git directory that was to stay.
    pub fn take_back(&self) {
        drop(PrivateGitDir { worktree: self, dir: PathBuf::new(), has_submodules: true, stays: false });
    }
}

fn copy_index(from: &Path, to: &Path) -> Result<()> {
    let Ok(index) = fs::metadata(from.join("index")) else { return Ok(()) };
    fs::copy(from.join("index"), to.join("index"))?;
    // Git trusts an index entry only if its file is older than the index.
    Ok(fs::File::open(to.join("index"))?.set_modified(index.modified()?)?)
}

impl Repo {
    /// The refs that every worktree sees, less the stash, which is the user's own.
    fn shared_refs(&self) -> Result<Vec<(String, Oid)>> {
        let mut refs = match self.uses_reftable() {
            true => self.refs_under("refs/")?,
            false => {
                let platform = self.gix().references()?;
                let direct =
                    |it: gix::Reference| Some((it.name().as_bstr().to_string(), it.try_id()?.into()));
                platform.all()?.flatten().filter_map(direct).collect()
            }
        };
        refs.retain(|(name, _)| name != "refs/stash");
        Ok(refs)
    }
}

/// A value as a config file has it.
fn quoted(value: &[u8]) -> Vec<u8> {
    let escaped = value.iter().flat_map(|&byte| match byte {
        b'"' | b'\\' => vec![b'\\', byte],
        b'\n' => b"\\n".into(),
        _ => vec![byte],
    });
    [b'"'].into_iter().chain(escaped).chain([b'"']).collect()
}
