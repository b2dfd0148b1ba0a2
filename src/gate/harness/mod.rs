//! The harness: whatever a gate runs or loads, apart from the code and its tests. A change to it
//! could turn any failure into a pass, so it takes a person's approval.

mod make;
mod manifests;
mod names;
mod reach;
mod tricks;
mod walk;

use anyhow::Result;

use self::reach::Reach;
use super::suite::only_adds_fixtures;
use crate::{
    config::Gate,
    git::{Change, Entry, Repo},
    hash::{Digest, Oid},
    paths::{file_name, folder},
    stack::{is_code, is_sample, is_test_path},
};

#[derive(Debug)]
pub struct HarnessChange {
    pub path: String,
    /// Why it is guarded, to follow the path.
    pub why: &'static str,
    /// Of the guarded part, before and after.
    pub fingerprint: Digest,
    /// Whether it creates a part of the test set-up, as an empty project's first task may.
    pub is_set_up: bool,
    /// Whether it creates something that a gate calls by name.
    pub fills_gap: bool,
}

/// The parts of a change to `parent` that touch the harness of `gates`, which include the task's checks.
pub fn changes(repo: &Repo, parent: Oid, gates: &[Gate], changes: &[Change]) -> Result<Vec<HarnessChange>> {
    if changes.is_empty() {
        return Ok(Vec::new());
    }
    let reach = walk::reach(repo, parent, gates)?;
    changes.iter().filter_map(|change| guard(repo, parent, &reach, change).transpose()).collect()
}

fn guard(repo: &Repo, parent: Oid, reach: &Reach, change: &Change) -> Result<Option<HarnessChange>> {
    let path = change.path.to_string();
    let texts = || anyhow::Ok((repo.text_of(change.old)?, repo.text_of(change.new)?));
    let is_new = change.old.is_none();
    let found = |why, is_set_up: bool, [old, new]: [String; 2]| {
        let fills_gap = is_new && (reach.files.contains(&path) || reach.reads(&path));
        let is_set_up = is_set_up && is_new;
        let fingerprint = Digest::of_all([&path, &old, &new]);
        Ok((old != new).then(|| HarnessChange { path: path.clone(), why, fingerprint, is_set_up, fills_gap }))
    };
    let whole =
        || [change.old, change.new].map(|entry| entry.map(|entry| format!("{entry:?}")).unwrap_or_default());

    if let Some(why) = names::of_the_repository(&path).or_else(|| reach.hooks(&path)) {
        return found(why, false, whole());
    }
    if reach.files.contains(&path) {
        return found("a gate runs it", true, whole());
    }
    if file_name(&path) == "conftest.py" {
        let (old, new) = texts()?;
        let is_harmless = !is_new
            && is_test_path(&path)
            && change.new.is_some_and(Entry::is_file)
            && only_adds_fixtures(&path, &old, &new);
        return if is_harmless { Ok(None) } else { found("pytest loads it", true, whole()) };
    }
    if is_sample(&path) {
        return Ok(None);
    }
    if let Some(why) = names::of_a_tool(&path, is_new, |program| reach.programs.contains(program)) {
        return found(why, true, whole());
    }
    if is_new
        && file_name(&path) == "build.rs"
        && repo.entry(parent, path.replace("build.rs", "Cargo.toml").as_str())?.is_some()
    {
        return found("cargo runs it before the tests are compiled", true, whole());
    }
    if let Some((why, guarded_part)) = manifests::guard_for(&path) {
        // A new package brings its own scripts, and no gate ran them before.
        // Python's runners, though, take their settings from wherever they find them.
        let is_package =
            matches!(file_name(&path), "package.json" | "Cargo.toml") && !folder(&path).is_empty();
        if is_new && is_package && !reach.reads(&path) {
            return Ok(None);
        }
        if [change.old, change.new].iter().flatten().any(|entry| !entry.is_file()) {
            return found(why, true, whole());
        }
        let (old, new) = texts()?;
        return found(why, true, [&old, &new].map(|text| guarded_part(text, &old, &path, reach)));
    }
    if is_code(&path) {
        let (old, new) = texts()?;
        if let Some((why, lines)) = tricks::added(&old, &new, is_test_path(&path)) {
            return found(why, false, [String::new(), lines]);
        }
    }
    Ok(None)
}
