//! What a snapshot leaves out of the work, and must say so: bulk, and sources that `.gitignore` matches.

use std::{
    collections::HashMap,
    io::Read,
    path::{Path, PathBuf},
};

use anyhow::Result;
use walkdir::WalkDir;

use super::{
    junk::{Junk, SizedFile, bulk, is_output_folder},
    worktree::Workspace,
};
use crate::{
    files::Size,
    git::{Change, JobStaging, WorktreeStatus},
    hash::Oid,
    paths::{Patterns, extension, file_name, folder},
    stack::{is_code, is_same_language, is_test_path},
    words::Words,
};

/// An ignored folder with more in it than this was not written by hand.
const LARGEST_FOLDER: usize = 200;
const LARGEST_SOURCE: Size = Size::megabytes(1);

/// Folders that are ignored on purpose, wherever they are.
const SCRATCH_FOLDERS: Words = Words("tmp temp scratch gen generated __generated__ vendor venv");
const OTHER_SOURCES: Words = Words("vue svelte astro css scss html sql proto graphql tf");
/// These count only if the change names them.
const DATA: Words = Words("json yaml yml toml csv txt md xml snap");

/// Work that cannot land as it is.
#[derive(Debug)]
pub struct Complaint {
    /// One line.
    pub reason: String,
    pub detail: String,
    pub files: Vec<String>,
}

impl Complaint {
    /// Git's own words stay out of the reason, which is synced, since they may quote a filter.
    pub(super) fn by_git(said: String) -> Self {
        Self { reason: "some files cannot be committed".into(), detail: said, files: Vec::new() }
    }

    pub fn of(junk: Vec<Junk>) -> Option<Self> {
        const MOST_NAMED: usize = 5;
        const MOST_LISTED: usize = 30;
        let sentences: Vec<_> = junk.iter().map(|junk| junk.what.clone()).collect();
        let detail =
            junk.iter().take(MOST_LISTED).map(|junk| format!("- {}. {}\n", junk.what, junk.advice)).collect();
        let more = sentences
            .len()
            .checked_sub(MOST_NAMED)
            .filter(|&more| more > 0)
            .map(|more| format!("and {more} more"));
        let reason = Vec::from_iter(sentences.iter().take(MOST_NAMED).cloned().chain(more)).join("; ");
        let files = junk.into_iter().flat_map(|junk| junk.files).collect();
        (!sentences.is_empty()).then_some(Self { reason, detail, files })
    }
}

/// A file that looks like work, and that git ignores.
pub(super) struct IgnoredSource {
    pub path: PathBuf,
    /// The change is hardly whole without it.
    pub is_needed: bool,
}

impl Workspace {
    /// What is too large or too many to be staged at all.
    pub(super) fn bulk(
        &self,
        start: Oid,
        status: &WorktreeStatus,
        staging: &JobStaging,
    ) -> Result<Vec<Junk>> {
        let (repo, limits) = (self.root.repo(), &self.root.settings.file_limits);
        let (allowed, mut files) = (Patterns::new(&limits.allowed), Vec::new());
        for path in status.new.iter().chain(&staging.forced).chain(&status.modified) {
            let (Some(name), Ok(about)) = (path.to_str(), self.worktree.path().join(path).symlink_metadata())
            else {
                continue;
            };
            if about.is_dir() || allowed.cover(name) {
                continue;
            }
            let (size, before) = (Size(about.len()), repo.entry(start, name)?);
            // With Git LFS only a pointer is committed. A deleted file of the same size has probably moved.
            let has_moved = || {
                let was_here =
                    |old: &PathBuf| repo.entry(start, old.as_os_str().as_encoded_bytes()).ok().flatten();
                status.deleted.iter().any(|old| repo.size_of(was_here(old)) == size)
            };
            let is_spared = size > LARGEST_SOURCE && (self.worktree.is_in_lfs(path)? || has_moved());
            let before = if is_spared { Some(size) } else { before.map(|old| repo.size_of(Some(old))) };
            files.push(SizedFile { path: name.into(), size, before });
        }
        bulk(repo, start, files, status.deleted.len(), limits)
    }

    /// Of the ignored paths, the files that someone seems to have written, and that `tree` lacks.
    pub(super) fn ignored_sources(
        &self,
        ignored: &[PathBuf],
        start: Oid,
        tree: Oid,
    ) -> Result<Vec<IgnoredSource>> {
        let (repo, top) = (self.root.repo(), self.worktree.path());
        let mut candidates = Vec::new();
        let generated = (!ignored.is_empty()).then(|| self.generated());
        for entry in ignored.iter().filter_map(|path| path.to_str()) {
            let is_output =
                entry.ends_with('/') && is_output_folder(repo, tree, entry.trim_end_matches('/'))?;
            let Some(generated) = generated.as_ref().filter(|it| !is_output && !it.cover(entry)) else {
                continue;
            };
            let name_of = |path: &Path| path.strip_prefix(top).ok()?.to_str().map(String::from);
            let walk = WalkDir::new(top.join(entry)).follow_root_links(false).into_iter().flatten();
            let found: Vec<_> = walk.take(LARGEST_FOLDER + 1).filter_map(|it| name_of(it.path())).collect();
            // A pattern that is meant for the top of the tree, such as `lib/`, matches further down too.
            let is_accident = entry.trim_end_matches('/').contains('/') && entry.ends_with('/');
            let written = found.iter().filter(|path| !generated.cover(path) && self.seems_written(path));
            candidates.extend(
                written.filter(|_| found.len() <= LARGEST_FOLDER).map(|path| (path.clone(), is_accident)),
            );
        }
        if candidates.is_empty() {
            return Ok(Vec::new());
        }

        let (changes, tracked) = (repo.changes(start, tree)?, repo.files(tree, "")?);
        let tracked: Vec<_> = tracked.iter().map(|(path, _)| path.to_string()).collect();
        let mut by_stem = HashMap::<_, Vec<_>>::new();
        tracked.iter().for_each(|path| by_stem.entry(stem(path)).or_default().push(path));
        let mut sources = Vec::new();
        for (path, is_accident) in candidates {
            let is_compiled_from =
                |source: &str| extension(source) != extension(&path) && is_same_language(source, &path);
            let mut namesakes = by_stem.get(stem(&path)).into_iter().flatten();
            if namesakes.any(|known| **known == path || is_compiled_from(known)) {
                continue;
            }
            let is_data = DATA.has(extension(&path));
            let is_named =
                self.is_named_in(&changes, if is_data { file_name(&path) } else { module(&path) })?;
            let is_needed = !is_data && (is_named || is_accident || is_test_path(&path));
            sources.extend((is_named || !is_data).then(|| IgnoredSource { path: path.into(), is_needed }));
        }
        Ok(sources)
    }

    /// A file that the user's checkout has too is made by their tools, or is their own copy of some settings.
    fn seems_written(&self, path: &str) -> bool {
        let is_users = self.root.repo().checkout().is_some_and(|checkout| checkout.join(path).exists());
        let is_generated = |header: &str| {
            ["generated", "do not edit", "not be edited"].iter().any(|sign| header.contains(sign))
        };
        self.is_source(path) && !is_users && self.header_of(path).is_some_and(|header| !is_generated(&header))
    }

    /// Whether it is the kind of file that people write, by its name, its place and its size.
    pub(super) fn is_source(&self, path: &str) -> bool {
        let is_scratch = |name: &str| name.starts_with('.') || SCRATCH_FOLDERS.has(name);
        let about = || self.worktree.path().join(path).symlink_metadata();
        (is_code(path) || [OTHER_SOURCES, DATA].iter().any(|kind| kind.has(extension(path))))
            && !path.split('/').any(is_scratch)
            && about().is_ok_and(|about| about.len() <= LARGEST_SOURCE.0)
    }

    /// How a file starts, in lower case.
    pub(super) fn header_of(&self, path: &str) -> Option<String> {
        let mut start = Vec::new();
        self.worktree.open(path.as_ref())?.take(500).read_to_end(&mut start).ok()?;
        Some(String::from_utf8_lossy(&start).to_lowercase())
    }

    /// Whether the change uses this word in a file that did not have it.
    fn is_named_in(&self, changes: &[Change], word: &str) -> Result<bool> {
        let (repo, word) = (self.root.repo(), regex::Regex::new(&format!(r"\b{}\b", regex::escape(word)))?);
        for change in changes.iter().filter(|change| !change.path.ends_with(b"ignore")) {
            if word.is_match(&repo.text_of(change.new)?) && !word.is_match(&repo.text_of(change.old)?) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

impl IgnoredSource {
    pub fn as_junk(&self) -> Junk {
        let path = self.path.display().to_string();
        Junk {
            what: format!("'{path}' looks like part of the work, but git ignores it"),
            advice: "If it is, fix .gitignore or stage it with `git add -f`. If it is not, delete it.",
            files: vec![path],
        }
    }
}

fn stem(path: &str) -> &str {
    file_name(path).split('.').next().unwrap_or_default()
}

/// The word by which code would import a file.
fn module(path: &str) -> &str {
    if matches!(stem(path), "index" | "mod" | "__init__") && path.contains('/') {
        file_name(folder(path))
    } else {
        stem(path)
    }
}
