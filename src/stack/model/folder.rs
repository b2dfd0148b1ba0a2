//! One directory of a tree, as detection reads it.

use std::{cell::OnceCell, collections::BTreeMap};

use anyhow::{Context, Result};
use gix::objs::tree::EntryKind;

use super::{call::Call, file::Toml};
use crate::{
    git::Repo,
    hash::Oid,
    paths::{file_name, is_inside},
    words::{Words, quoted},
};

/// The tree that detection looks at.
pub struct ProjectTree<'r> {
    repo: &'r Repo,
    id: Oid,
    /// All that its CI runs, directly or through scripts.
    pub ci: Vec<Call>,
    /// The same for the gates that take the place of the detected ones, if there are any.
    pub given_gates: Vec<Call>,
    paths: OnceCell<Vec<String>>,
}

impl<'r> ProjectTree<'r> {
    pub fn new(repo: &'r Repo, id: Oid) -> Self {
        Self { repo, id, ci: Vec::new(), given_gates: Vec::new(), paths: OnceCell::new() }
    }

    pub fn top(&self) -> Result<Folder<'_>> {
        Folder::read(self, String::new(), self.id)
    }
}

#[derive(Clone)]
pub struct Folder<'r> {
    tree: &'r ProjectTree<'r>,
    /// From the top; empty for the top.
    pub path: String,
    entries: BTreeMap<String, (EntryKind, Oid)>,
}

impl<'r> Folder<'r> {
    fn read(tree: &'r ProjectTree<'r>, path: String, id: Oid) -> Result<Self> {
        let object = tree.repo.gix().find_tree(tree.repo.tree_of(id)?)?;
        let mut entries = BTreeMap::new();
        for entry in object.decode()?.entries {
            if let Ok(name) = str::from_utf8(entry.filename) {
                entries.insert(name.into(), (entry.mode.kind(), Oid(entry.oid.into())));
            }
        }
        Ok(Self { tree, path, entries })
    }

    pub fn child(&self, name: &str) -> Result<Self> {
        let (_, tree) = self.entries.get(name).with_context(|| format!("no folder '{}'", self.join(name)))?;
        Self::read(self.tree, self.join(name), *tree)
    }

    /// The folder at a path below this one, or this one for an empty path.
    pub fn at(&self, path: &str) -> Result<Self> {
        path.split('/')
            .filter(|name| !name.is_empty())
            .try_fold(self.clone(), |folder, name| folder.child(name))
    }

    pub fn top(&self) -> Result<Self> {
        self.tree.top()
    }

    pub fn is_top(&self) -> bool {
        self.path.is_empty()
    }

    pub fn join(&self, name: &str) -> String {
        if self.is_top() { name.into() } else { format!("{}/{name}", self.path) }
    }

    pub fn has(&self, name: &str) -> bool {
        self.entries.contains_key(name)
    }

    pub fn has_any(&self, names: &[&str]) -> bool {
        names.iter().any(|name| self.has(name))
    }

    /// How to start a script of the project's if it is here, and otherwise the installed program.
    pub fn script_or(&self, script: &str, program: &str) -> String {
        match self.entries.get(script) {
            Some((EntryKind::Blob, _)) => format!("sh {script}"),
            Some(_) => format!("./{script}"),
            None => program.into(),
        }
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.entries.keys().map(String::as_str)
    }

    pub fn folders(&self) -> impl Iterator<Item = &str> {
        self.entries.iter().filter(|(_, (kind, _))| *kind == EntryKind::Tree).map(|(name, _)| name.as_str())
    }

    /// Whether a file here, or in a folder up to `depth` below, has such a name.
    pub fn holds(&self, depth: usize, is_wanted: fn(&str) -> bool) -> Result<bool> {
        if self.names().any(is_wanted) {
            return Ok(true);
        }
        for name in self.folders().filter(|_| depth > 0) {
            if self.child(name)?.holds(depth - 1, is_wanted)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The paths, from here, of the files at any depth that have such a name.
    pub fn find(&self, is_wanted: impl Fn(&str) -> bool) -> Result<Vec<&'r str>> {
        let ProjectTree { repo, id, paths, .. } = self.tree;
        if paths.get().is_none() {
            let _ = paths.set(
                repo.files(*id, "")?
                    .iter()
                    .filter_map(|(path, _)| Some(str::from_utf8(path).ok()?.into()))
                    .collect(),
            );
        }
        let below =
            paths.get().into_iter().flatten().filter(|path| self.is_top() || is_inside(path, &self.path));
        let start = self.join("").len();
        Ok(below.map(|path| &path[start..]).filter(|path| is_wanted(file_name(path))).collect())
    }

    /// The text of a file here or below; empty if there is none.
    pub fn text(&self, path: &str) -> Result<String> {
        let (name, rest) = path.split_once('/').unwrap_or((path, ""));
        Ok(match self.entries.get(name) {
            Some((EntryKind::Blob | EntryKind::BlobExecutable, id)) if rest.is_empty() => {
                self.tree.repo.text(*id)?
            }
            Some((EntryKind::Tree, id)) if !rest.is_empty() => {
                self.tree.repo.read_text(*id, rest)?.unwrap_or_default()
            }
            _ => String::new(),
        })
    }

    pub fn toml(&self, name: &str) -> Result<Toml> {
        Ok(Toml::parse(&self.text(name)?))
    }

    /// A broken file reads as empty, like a missing one.
    pub fn json(&self, name: &str) -> Result<serde_json::Value> {
        Ok(serde_json::from_str(&self.text(name)?).unwrap_or_default())
    }

    /// What the user's own gates run, in any folder.
    pub fn given_gates(&self) -> &'r [Call] {
        &self.tree.given_gates
    }

    /// What CI runs for this folder.
    pub fn ci(&self) -> impl Iterator<Item = &'r Call> {
        self.tree.ci.iter().filter(|call| call.is_for(&self.path))
    }

    /// What it runs in the jobs that also run such a command or, if there are none, in any job.
    pub fn ci_beside(&self, is_wanted: impl Fn(&Call) -> bool) -> Vec<&'r Call> {
        let jobs: Vec<_> = self.ci().filter(|call| is_wanted(call)).map(|call| call.job).collect();
        self.ci().filter(|call| jobs.is_empty() || jobs.contains(&call.job)).collect()
    }

    /// What CI requires to pass in this very folder, and a worktree can run too.
    pub fn ci_requires(&self) -> impl Iterator<Item = &'r Call> {
        let is_here = |call: &Call| call.dir.as_ref().map_or(!self.is_top(), |dir| *dir == self.path);
        self.ci().filter(move |call| is_here(call) && !call.may_fail && !call.needs_ci)
    }

    /// The command with which CI requires a check, given as a pattern for [`Call::is`].
    pub fn ci_check(&self, pattern: &str) -> Option<String> {
        let mut calls = self.ci_requires().filter(|call| call.is_plain_check() && !call.is_scripted);
        let call = calls.find(|call| call.is(pattern) && !call.has(Words("--version")))?;
        Some(quoted(&[&[call.program()], &call.words[1..]].concat()))
    }
}
