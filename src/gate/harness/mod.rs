//! The harness is whatever a gate runs or loads, apart from the code and its tests. A change to it
//! could turn any failure into a pass, so it needs a person's approval.

mod repository;
mod tricks;
mod walk;

use anyhow::Result;

use super::suite::only_adds_fixtures;
use crate::{
    git::{Change, Entry, Repo},
    hash::{Digest, Oid},
    paths::folder,
    stack::{self, Gate, GateReach, ManifestVersion, TreeFile, is_code, is_sample, is_test_path},
};

#[derive(Debug)]
pub struct HarnessChange {
    pub path: String,
    /// Why the file is guarded, worded to follow its path.
    pub why: &'static str,
    /// A digest of the guarded part, before and after.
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
    let harness = Harness {
        repo,
        parent,
        reach: walk::reach(repo, parent, gates)?,
        hooks: repository::hooks_folder(repo),
    };
    changes.iter().filter_map(|change| harness.examine(change).transpose()).collect()
}

/// The harness as it is before a change.
struct Harness<'a> {
    repo: &'a Repo,
    parent: Oid,
    reach: GateReach,
    hooks: Option<String>,
}

impl Harness<'_> {
    fn examine(&self, change: &Change) -> Result<Option<HarnessChange>> {
        let Self { repo, parent, reach, hooks } = self;
        let path = change.path.to_string();
        let texts = || anyhow::Ok((repo.text_of(change.old)?, repo.text_of(change.new)?));
        let is_new = change.old.is_none();
        let is_read_by_a_gate = reach.targets.contains_key(&path);
        let compare = |why, is_set_up: bool, [old, new]: [String; 2]| {
            Ok((old != new).then(|| HarnessChange {
                path: path.clone(),
                why,
                fingerprint: Digest::of_all([&path, &old, &new]),
                is_set_up: is_new && is_set_up,
                fills_gap: is_new && (reach.files.contains(&path) || is_read_by_a_gate),
            }))
        };
        let whole = || {
            [change.old, change.new].map(|entry| entry.map(|entry| format!("{entry:?}")).unwrap_or_default())
        };

        if let Some(why) = repository::why_guarded(&path, hooks.as_deref()) {
            return compare(why, false, whole());
        }
        if reach.files.contains(&path) {
            return compare("a gate runs it", true, whole());
        }
        if let Some(fixtures) = stack::fixture_file(&path) {
            let (old, new) = texts()?;
            let is_harmless = !is_new
                && is_test_path(&path)
                && change.new.is_some_and(Entry::is_file)
                && only_adds_fixtures(fixtures, &path, &old, &new);
            return if is_harmless { Ok(None) } else { compare(fixtures.why, true, whole()) };
        }
        if is_sample(&path) {
            return Ok(None);
        }
        if let Some(why) = stack::why_guarded(&TreeFile { repo, tree: *parent, path: &path }, is_new, reach)?
        {
            return compare(why, true, whole());
        }
        if let Some(manifest) = stack::guarded_manifest(&path) {
            // A new package brings its own scripts, and no gate ran them before.
            if is_new && manifest.starts_package && !folder(&path).is_empty() && !is_read_by_a_gate {
                return Ok(None);
            }
            if [change.old, change.new].iter().flatten().any(|entry| !entry.is_file()) {
                return compare(manifest.why, true, whole());
            }
            let (old, new) = texts()?;
            let versions =
                [&old, &new].map(|text| ManifestVersion { path: &path, text, old_text: &old, reach });
            return compare(manifest.why, true, versions.each_ref().map(manifest.guarded_part));
        }
        if is_code(&path) {
            let (old, new) = texts()?;
            if let Some((why, lines)) = tricks::added(&old, &new, is_test_path(&path)) {
                return compare(why, false, [String::new(), lines]);
            }
        }
        Ok(None)
    }
}
