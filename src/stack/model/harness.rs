//! The terms in which a stack describes its harness.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use anyhow::Result;

use super::{folder::Folder, unit::Unit};
use crate::words::Words;

/// All that the gates' commands start, directly or through scripts and task runners.
#[derive(Default)]
pub struct GateReach {
    /// Scripts and settings that are guarded whole. Some may not exist.
    pub files: BTreeSet<String>,
    /// The file name of every word in every command, and so of every program.
    pub programs: HashSet<String>,
    /// For the path of each file that a task runner reads, the targets or scripts that are asked of it.
    pub targets: BTreeMap<String, BTreeSet<String>>,
}

/// A word of a command line that may be a program, with the words after it.
pub struct Invocation<'a> {
    pub top: &'a Folder<'a>,
    /// Where it runs, from the top of the tree.
    pub dir: &'a str,
    pub program: &'a str,
    pub arguments: &'a [&'a str],
}

impl Invocation<'_> {
    pub fn read(&self, path: &str) -> Result<Option<String>> {
        Ok(Some(self.top.text(path)?).filter(|text| !text.is_empty()))
    }
}

/// The shell commands that a task runner would run.
pub struct Recipe {
    pub dir: String,
    pub commands: Vec<String>,
}

/// A file that is part harness and part product. Only the first part is compared, so that a new
/// dependency, a version bump or an unrelated script needs no approval.
pub struct GuardedManifest {
    /// Patterns for [`crate::paths::fits`].
    pub names: Words,
    /// Why it is guarded, worded to follow "which".
    pub why: &'static str,
    /// A new one in a subfolder starts a package of its own, and cannot affect the existing tests.
    pub starts_package: bool,
    /// A line for each setting. Approvals are digests of these lines, so a change to their form voids them.
    pub guarded_part: fn(&ManifestVersion) -> String,
    /// For a manifest that holds scripts: takes an old and a new text, and gives the new with the old's scripts.
    pub with_old_scripts: Option<fn(&str, &str) -> String>,
}

/// A manifest as it is on one side of a change.
pub struct ManifestVersion<'a> {
    pub path: &'a str,
    pub text: &'a str,
    /// The text before the change, whichever side this is.
    pub old_text: &'a str,
    pub reach: &'a GateReach,
}

impl ManifestVersion<'_> {
    /// The lines that contain one of these words, each with the deeper lines that follow it.
    pub fn blocks_with(&self, words: Words) -> String {
        let (mut kept, mut block) = (String::new(), None);
        for line in self.text.lines().filter(|line| !line.trim().is_empty()) {
            let indent = line.len() - line.trim_start().len();
            block = block.filter(|start| indent > *start);
            block = block.or(words.iter().any(|word| line.contains(word)).then_some(indent));
            kept.extend(block.map(|_| format!("{}\n", line.trim())));
        }
        kept
    }
}

impl GuardedManifest {
    /// One that holds no scripts, and of which a new one starts a module of its own.
    pub const fn of_module(names: Words, guarded_part: fn(&ManifestVersion) -> String) -> Self {
        Self {
            names,
            why: "has settings for tests",
            starts_package: true,
            guarded_part,
            with_old_scripts: None,
        }
    }
}

/// A file that a runner loads for all the tests near it. It is guarded whole, except that it may gain
/// plain fixtures.
pub struct FixtureFile {
    pub name: &'static str,
    /// Why it is guarded, worded to follow "which".
    pub why: &'static str,
    /// Whether a unit is a fixture that a test must ask for by name.
    pub is_plain_fixture: fn(&Unit) -> bool,
}

/// The value of an option, written as `--option=value` or as `--option value`.
pub fn option_value<'a>(words: &[&'a str], option: &str) -> Option<&'a str> {
    let joined = words.iter().find_map(|word| word.strip_prefix(option)?.strip_prefix('='));
    joined.or_else(|| words.iter().skip_while(|word| **word != option).nth(1).copied())
}

/// For a line like `a.b.c = d`, the whole target `a.b.c` and the object `b` whose member it sets.
pub fn assigned_member(line: &str) -> Option<(&str, &str)> {
    let (target, _) = line.split_once('=').filter(|(_, value)| !value.starts_with(['=', '>']))?;
    let target = target.trim_end();
    let (owner, member) = target.rsplit_once('.')?;
    let owner = owner.trim_end_matches([')', '"', '\'']).rsplit(['.', '(', '"', '\'', ':', '/']).next()?;
    (!target.contains(' ') && !member.is_empty()).then_some((target, owner))
}
