//! Reading and moving refs, in either of git's ref formats.
//!
//! Our own refs are read from their files, because gix can show an old value while `git pack-refs` runs,
//! and a transaction on an old state would be lost. All others go through gix or `git`.

use std::{fs, thread, time::Duration};

use anyhow::{Context, Result, bail};

use super::{
    Repo,
    loose_ref::{ABANDONED_AFTER, REFLOG_MESSAGE, is_absent, is_ours, lock_of, wait_for_lock},
};
use crate::{error::Problem, hash::Oid, process::Stopwatch};

impl Repo {
    /// What a full ref name points to.
    pub fn read_ref(&self, name: &str) -> Result<Option<Oid>> {
        if self.uses_reftable() {
            let output = self.git(["rev-parse", "--verify", "--quiet", name]).output()?;
            return match output.code {
                Some(0) => output.text().parse().map(Some),
                Some(1) => Ok(None),
                _ => bail!("cannot read '{name}': {}", output.stderr),
            };
        }
        if !is_ours(name) {
            let found = self.gix().try_find_reference(name)?;
            return Ok(found.and_then(|found| found.try_id().map(Oid::from)));
        }
        // The loose file comes first and the packed refs are opened afresh, or a `git pack-refs` at the
        // wrong moment would show an old value.
        let read = || match fs::read_to_string(self.ref_path(name)?) {
            Ok(text) => text.trim().parse().map(Some),
            Err(error) if is_absent(&error) => {
                let Some(packed) = self.gix().refs.open_packed_buffer()? else { return Ok(None) };
                Ok(packed.try_find(name)?.map(|found| Oid(found.target())))
            }
            Err(error) => Err(error.into()),
        };
        read().with_context(|| format!("cannot read '{name}'"))
    }

    /// Every ref whose full name starts with `prefix`, which ends in a slash.
    pub fn refs_under(&self, prefix: &str) -> Result<Vec<(String, Oid)>> {
        let listed = self.git(["for-each-ref", "--format=%(objectname) %(refname)", prefix]).run()?.text();
        let pairs = listed.lines().filter_map(|line| line.split_once(' '));
        pairs.map(|(id, name)| Ok((name.to_owned(), id.parse()?))).collect()
    }

    /// Move a ref from `old` to `new`, where `None` is absent. Returns false if it was not at `old`.
    pub fn swap_ref(&self, name: &str, old: Option<Oid>, new: Option<Oid>) -> Result<bool> {
        if self.uses_reftable() || !is_ours(name) {
            return self.swap_through_git(name, old, new);
        }
        let swap = || {
            let intent = self.lock("refs")?;
            self.clear_lock_of_dead_writer(&intent)?;
            match new {
                // Git knows which names a new branch would clash with, and how to delete a packed ref.
                Some(new) if old.is_some() || !name.starts_with("refs/heads/") => {
                    self.swap_loose(name, old, new, intent)
                }
                _ => {
                    wait_for_lock(&lock_of(&self.ref_path(name)?))?;
                    self.swap_through_git(name, old, new)
                }
            }
        };
        swap().with_context(|| format!("cannot update '{name}'"))
    }

    /// Delete these refs, provided that each is still at the commit given.
    pub fn delete_refs(&self, refs: &[(String, Oid)]) -> Result<()> {
        let commands: String = refs.iter().map(|(name, old)| format!("delete {name} {old}\n")).collect();
        self.git(["update-ref", "--stdin"]).input(commands).run().map(drop)
    }

    fn swap_through_git(&self, name: &str, old: Option<Oid>, new: Option<Oid>) -> Result<bool> {
        let hex = |id: Option<Oid>| id.map_or(self.gix().object_hash().null(), |id| id.0).to_string();
        let timeouts = ["reftable.lockTimeout=10000", "core.packedRefsTimeout=10000"];
        let config = timeouts.into_iter().chain(["core.fsync=reference"]).flat_map(|setting| ["-c", setting]);
        let update = self.git(config).args(["update-ref", "-m", REFLOG_MESSAGE, name, &hex(new), &hex(old)]);
        let began = Stopwatch::start();
        loop {
            let output = update.output()?;
            if output.succeeded() || self.read_ref(name)? != old {
                return Ok(output.succeeded());
            }
            // Older versions of git do not wait for a reftable that another writer holds.
            let is_busy = ["cannot lock references", "data is locked", "concurrent modification"];
            if began.elapsed() > ABANDONED_AFTER || !is_busy.iter().any(|text| output.stderr.contains(text)) {
                bail!("git cannot update '{name}': {}", output.stderr);
            }
            thread::sleep(Duration::from_millis(5));
        }
    }

    /// The user's HEAD.
    pub fn head(&self) -> Result<Oid> {
        let head = if self.uses_reftable() {
            self.resolve("HEAD")?
        } else {
            self.gix().head_id().ok().map(Oid::from)
        };
        let unborn = || {
            Problem::new("the repository has no commit yet")
                .hint("make one with `git commit --allow-empty -m \"Initial commit\"`")
        };
        Ok(head.ok_or_else(unborn)?)
    }

    /// The short name of the branch that the user has checked out.
    pub fn current_branch(&self) -> Result<Option<String>> {
        if self.uses_reftable() {
            let output = self.git(["branch", "--show-current"]).run()?.text();
            return Ok(Some(output).filter(|name| !name.is_empty()));
        }
        Ok(self.gix().head_name()?.map(|name| name.shorten().to_string()))
    }
}
