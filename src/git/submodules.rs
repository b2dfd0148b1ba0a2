//! A worktree's submodules.

use std::path::Path;

use anyhow::Result;
use gix::{index::File, objs::tree::EntryKind};

use super::{
    RawFile, Repo, Worktree,
    foreign_repo::submodule_folders,
    worktree::{excluding, housekeeping},
};
use crate::{hash::Oid, paths::resolve, process::Cmd};

/// What the work in submodules is called among files that are set aside.
const PATCH_FILE: &str = "submodules.patch";

impl Repo {
    /// The paths that a tree's `.gitmodules` declares. A file that cannot be parsed declares none.
    pub fn submodule_paths(&self, tree: Oid) -> Result<Vec<String>> {
        let text = self.read_text(tree, ".gitmodules")?.unwrap_or_default();
        let Ok(config) = text.parse::<gix::config::File>() else { return Ok(Vec::new()) };
        let sections = config.sections_by_name("submodule").into_iter().flatten();
        Ok(sections.filter_map(|section| resolve("", &section.value("path")?.to_string())).collect())
    }
}

impl Worktree {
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

    /// What to tell whoever edited a tracked file of a submodule, which belongs to another repository.
    pub(super) fn submodule_edits(&self, index: &File) -> Result<Option<String>> {
        if index.entry_by_path(".gitmodules".into()).is_none() {
            return Ok(None);
        }
        let diff =
            ["diff", "--no-color", "--no-ext-diff", "--submodule=diff", "--ignore-submodules=untracked"];
        let patch = match self.index_copy {
            Some(_) => self.edited_submodules(index)?.join("\n"),
            None => self.git(diff).output()?.text(),
        };
        Ok((!patch.is_empty()).then(|| format!("Edits inside a submodule cannot land:\n\n{patch}")))
    }

    /// The submodules that have edits, while a job is at work here. Git must then neither show the content
    /// of files, which the job could replace with links, nor follow a `.git` of the job's.
    fn edited_submodules(&self, index: &File) -> Result<Vec<String>> {
        let mut edited = Vec::new();
        for top in submodule_folders(&self.path, index) {
            let Some(git_dir) = self.own_git_dir_of(&top) else { continue };
            let path = top.strip_prefix(&self.path)?.display().to_string();
            let diff =
                ["--no-optional-locks", "diff", "--name-only", "--ignore-submodules=dirty", "HEAD", "--"];
            edited.extend(
                (!housekeeping(&top, &git_dir).args(diff).output()?.stdout.is_empty()).then_some(path),
            );
        }
        Ok(edited)
    }

    /// All the work in submodules that is in no published commit: edits, new files and local commits. It is
    /// one patch, with paths from the top, and the whole files of any submodule that git cannot read.
    pub fn store_submodule_work(&self, start: Oid, staged: Oid, excludes: &Path) -> Result<Vec<RawFile>> {
        if self.repo.entry(start, ".gitmodules")?.or(self.repo.entry(staged, ".gitmodules")?).is_none() {
            return Ok(Vec::new());
        }
        let mut pending = Vec::new();
        for (path, entry) in self.repo.files(staged, "")? {
            if entry.kind == EntryKind::Commit {
                let recorded = self.repo.entry(start, &path)?.map(|entry| entry.id.to_string());
                pending.push(Submodule { path: path.to_string(), recorded });
            }
        }
        let (mut patch, mut files) = (Vec::new(), Vec::new());
        while let Some(submodule) = pending.pop() {
            match submodule.changes(&self.path, excludes) {
                Ok((changes, nested)) => {
                    patch.extend(changes);
                    pending.extend(nested);
                }
                Err(_) => files.extend(self.store_raw(submodule.path.as_ref())?),
            }
        }
        if !patch.is_empty() {
            files.push((PATCH_FILE.into(), self.repo.write_blob(&patch)?));
        }
        Ok(files)
    }
}

struct Submodule {
    /// From the top of the worktree.
    path: String,
    /// The commit that it was at before the work, unless it is new.
    recorded: Option<String>,
}

impl Submodule {
    /// Its patch, and the submodules inside it that may have one.
    fn changes(&self, top: &Path, excludes: &Path) -> Result<(Vec<u8>, Vec<Self>)> {
        let dir = top.join(&self.path);
        let git = excluding(housekeeping(&dir, &dir.join(".git")), excludes);
        let run = |git: &Cmd, args: &[&str]| git.clone().args(args).run();

        let unpublished = ["rev-list", "--ignore-missing", "--boundary", "HEAD", "--not", "--remotes"];
        let unpublished = git.clone().args(unpublished).args(&self.recorded).arg("--").run()?.text();
        let status = ["status", "--porcelain", "--untracked-files=normal", "--ignore-submodules=none"];
        let base = match unpublished.lines().find_map(|line| line.strip_prefix('-')) {
            Some(boundary) => boundary.to_owned(),
            None if !unpublished.is_empty() => run(&git, &["mktree"])?.text(),
            None if run(&git, &status)?.stdout.is_empty() => return Ok(Default::default()),
            None => "HEAD".to_owned(),
        };

        // Its own index may be a person's, so it is left as it is.
        let scratch = tempfile::tempdir()?;
        let git = git.env("GIT_INDEX_FILE", scratch.path().join("index"));
        run(&git, &["read-tree", "HEAD"])?;
        run(&git, &["add", "--all"])?;
        let prefixes = [format!("--src-prefix=a/{}/", self.path), format!("--dst-prefix=b/{}/", self.path)];
        let diff = ["diff-index", "--cached", "--binary", "--ignore-submodules=all"];
        let patch = git.clone().args(diff).args(prefixes).args([&base, "--"]).run()?.stdout;

        let entries = run(&git, &["ls-files", "-z", "--stage"])?.records();
        let links =
            entries.iter().filter_map(|entry| Some(entry.strip_prefix("160000 ")?.split_once('\t')?.1));
        let nested = links.map(|path| Self {
            path: format!("{}/{path}", self.path),
            recorded: run(&git, &["rev-parse", &format!("{base}:{path}")]).ok().map(|found| found.text()),
        });
        Ok((patch, nested.collect()))
    }
}
