//! The folder outside the clone that holds its worktrees, live output and caches.
//!
//! It may hold the only copy of an attempt's work, so it must follow a clone that is moved, and must
//! never be shared with a copy, or with a new clone at the old path. So each names the other: the git
//! directory has the folder's name, and the folder has the path of the git directory that last used it.

use std::{
    env,
    ffi::OsString,
    fs,
    os::unix::ffi::OsStringExt,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};

use super::Repo;
use crate::{error::Problem, files, graph::FeatureName, hash::Digest};

/// In the git directory.
const NAME_FILE: &str = "ralph/state-dir";
/// In the state folder, where no feature's name starts with a dot.
const OWNER_FILE: &str = ".clone";

impl Repo {
    /// This clone's state folder, which may not exist yet.
    pub fn state_dir(&self) -> Result<PathBuf> {
        if let Some(claimed) = self.claimed_state_dir().get() {
            return Ok(claimed.clone());
        }
        let (home, common) = (state_home()?, self.common_dir());
        let first = name_for(common);
        let others = (2..u32::MAX).map(|number| format!("{first}-{number}"));
        let mut names = recorded_name(common).into_iter().chain([first.clone()]).chain(others);
        let name = names.find(|name| may_use(common, &home, name));
        Ok(home.join(name.context("there is no free name for a state folder")?))
    }

    /// Make the state folder, and tie it to this clone. Call it before any work is put there.
    pub fn claim_state_dir(&self) -> Result<PathBuf> {
        let (dir, common) = (self.state_dir()?, self.common_dir());
        let name = dir.file_name().unwrap_or_default();
        for (file, text) in [(common.join(NAME_FILE), name), (dir.join(OWNER_FILE), common.as_os_str())] {
            if !fs::read(&file).is_ok_and(|found| found == text.as_encoded_bytes()) {
                files::replace(&file, text.as_encoded_bytes())
                    .with_context(|| format!("cannot write '{}'", file.display()))?;
            }
        }
        Ok(self.claimed_state_dir().get_or_init(|| dir).clone())
    }
}

fn state_home() -> Result<PathBuf> {
    let xdg = env::var_os("XDG_STATE_HOME").map(PathBuf::from).filter(|dir| dir.is_absolute());
    let home = xdg.or_else(|| Some(env::home_dir()?.join(".local/state"))).ok_or_else(|| {
        Problem::new("there is no home directory to keep worktrees in").hint("set HOME or XDG_STATE_HOME")
    })?;
    Ok(home.join("git-ralph"))
}

/// The clone's own name, and a digest of where it is.
fn name_for(common: &Path) -> String {
    let top = if common.ends_with(".git") { common.parent() } else { Some(common) };
    let name = FeatureName::slug(&top.and_then(Path::file_name).unwrap_or_default().to_string_lossy());
    format!("{name}-{}", Digest::of(common.as_os_str().as_encoded_bytes()).short())
}

fn recorded_name(common: &Path) -> Option<String> {
    let name = fs::read_to_string(common.join(NAME_FILE)).ok()?;
    (Path::new(&name).file_name()? == name.as_str()).then_some(name)
}

fn may_use(common: &Path, home: &Path, name: &str) -> bool {
    let Ok(owner) = fs::read(home.join(name).join(OWNER_FILE)) else { return true };
    let owner = PathBuf::from(OsString::from_vec(owner));
    // The old path of a moved clone may now be a link to it.
    let is_us = owner.canonicalize().is_ok_and(|owner| owner == common);
    let names_it = |common: &Path| recorded_name(common).is_some_and(|recorded| recorded == name);
    names_it(common) && (is_us || !names_it(&owner))
}
