//! Changes as text.

use std::{collections::BTreeMap, ffi::OsString, iter};

use anyhow::{Result, ensure};

use super::Repo;
use crate::hash::Oid;

/// Patches, each under the two commits that it is between.
type Patches = BTreeMap<(Oid, Oid), String>;

#[derive(Default)]
pub struct DiffOptions {
    /// Count the changed lines of each file instead of showing them.
    pub stat: bool,
    /// From the current directory. With none, the whole tree.
    pub paths: Vec<OsString>,
}

/// It is plumbing and has every file as text, so that no setting, attribute or NUL byte can hide a change.
const DIFF: [&str; 7] =
    ["-c", "core.quotePath=false", "diff-tree", "-r", "-M", "--text", "--ignore-submodules=none"];

impl Repo {
    /// A diff for a person to read.
    pub fn diff(&self, old: Oid, new: Oid, options: &DiffOptions) -> Result<String> {
        let diff = self.git_in_current_dir(DIFF)?.arg(if options.stat { "--stat" } else { "-p" });
        let diff = diff.args([old.to_string(), new.to_string()]).arg("--");
        let diff = if options.paths.is_empty() { diff.arg(":/") } else { diff.args(&options.paths) };
        let unshown = self.unshown(old, new)?;
        Ok(String::from_utf8_lossy(&diff.args(unshown.excluded()).run()?.stdout).into_owned()
            + &unshown.headers())
    }

    /// The whole patch between two commits or trees. A file that is too large is only named.
    pub fn full_patch(&self, old: Oid, new: Oid) -> Result<String> {
        Ok(self.full_patches([(old, new)])?.into_values().collect())
    }

    /// The [full patch](Self::full_patch) of each pair. Those that leave out the same files share one process.
    pub fn full_patches(&self, pairs: impl IntoIterator<Item = (Oid, Oid)>) -> Result<Patches> {
        let (mut patches, mut batches) = (Patches::new(), BTreeMap::<Vec<OsString>, Vec<_>>::new());
        for (old, new) in pairs {
            let unshown = self.unshown(old, new)?;
            if patches.insert((old, new), unshown.headers()).is_none() {
                batches.entry(unshown.excluded().collect()).or_default().push((old, new));
            }
        }
        for (excluded, pairs) in batches {
            let line =
                |&(old, new): &(Oid, Oid)| Ok(format!("{} {}\n", self.tree_of(old)?, self.tree_of(new)?));
            let lines = pairs.iter().map(line).collect::<Result<Vec<_>>>()?;
            let diff =
                self.git(DIFF).args(["-p", "--stdin", "--"]).args(excluded).input(lines.concat()).run()?;
            // Git repeats each line before its patch. A file's own lines all have a prefix, so none can pass for one.
            let output = String::from_utf8_lossy(&diff.stdout);
            let mut output = output.split_inclusive('\n').peekable();
            for (at, pair) in pairs.into_iter().enumerate() {
                ensure!(output.next() == Some(&lines[at]), "'git diff-tree' gave no patch: {}", diff.stderr);
                let is_its = |line: &&str| lines.get(at + 1).is_none_or(|next| next != line);
                patches.entry(pair).or_default().extend(iter::from_fn(|| output.next_if(is_its)));
            }
        }
        Ok(patches)
    }
}
