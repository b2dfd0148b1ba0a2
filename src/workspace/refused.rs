//! Getting past files that stop `git add` altogether, where that is the agent's own mistake.

use std::{
    ffi::OsStr,
    fs,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use anyhow::Result;

use crate::{
    git::{RawFile, Repo, Worktree},
    hash::Oid,
};

/// Set aside whatever keeps the worktree from being staged, and make those files as they are at `start`.
/// `on_removal` gets a sentence for each ref that this makes. If the fault is not in the work, it fails
/// and leaves the files as they were.
pub(super) fn set_aside(
    repo: &Repo,
    worktree: &Worktree,
    start: Oid,
    excludes: &Path,
    on_removal: &dyn Fn(String) -> Result<()>,
) -> Result<()> {
    let take_out = |paths: &[PathBuf]| {
        let files = store(worktree, paths)?;
        keep(repo, &files)?.map_or(Ok(()), on_removal)?;
        worktree.unstage(start)?;
        worktree.restore(paths).map(|()| files)
    };
    worktree.remove_broken_git_files()?;
    worktree.unstage(start)?;
    // These go first, since one bad line in them can make git refuse every other file.
    let mut rules = worktree.candidates(excludes)?;
    rules.retain(|path| is_changed_rule_file(repo, worktree, start, path));
    let taken = take_out(&rules)?;
    match worktree.candidates(excludes).and_then(|all| worktree.refused(&all)) {
        Ok(refused) => take_out(&refused).map(drop),
        Err(error) => {
            for (path, blob) in taken {
                fs::write(worktree.path().join(OsStr::from_bytes(&path)), repo.blob(blob)?)?;
            }
            Err(error)
        }
    }
}

pub(super) fn store(worktree: &Worktree, paths: &[PathBuf]) -> Result<Vec<RawFile>> {
    Ok(paths.iter().map(|path| worktree.store_raw(path)).collect::<Result<Vec<_>>>()?.concat())
}

/// Keep the files under a ref, if there are any, and return a sentence that says where.
pub(super) fn keep(repo: &Repo, files: &[RawFile]) -> Result<Option<String>> {
    let Some((first, _)) = files.first() else { return Ok(None) };
    let others = if files.len() > 1 { format!(" and {} more", files.len() - 1) } else { String::new() };
    Ok(Some(format!("Set aside, for `git show {}`: '{first}'{others}", repo.set_aside(files)?)))
}

/// Whether this is a file that tells git how to stage others, and the work has changed it.
fn is_changed_rule_file(repo: &Repo, worktree: &Worktree, start: Oid, path: &Path) -> bool {
    let before = || repo.blob(repo.entry(start, path.as_os_str().as_bytes()).ok()??.id).ok();
    let file = worktree.path().join(path);
    (path.ends_with(".gitattributes") || path == Path::new(".gitmodules"))
        && file.is_file()
        && fs::read(file).ok() != before()
}
