//! Reading and moving refs, in either of git's ref formats.

use anyhow::{Result, bail};

use super::Repo;
use crate::{error::Problem, hash::Oid};

impl Repo {
    /// What a full ref name points to.
    pub fn read_ref(&self, name: &str) -> Result<Option<Oid>> {
        if self.uses_reftable() {
            let output = self.git(["rev-parse", "--verify", "--quiet", name]).output()?;
            return output.succeeded().then(|| output.text().parse()).transpose();
        }
        let found = self.gix().try_find_reference(name)?;
        Ok(found.and_then(|found| found.try_id().map(Oid::from)))
    }

    /// Every ref whose full name starts with `prefix`, which ends in a slash.
    pub fn refs_under(&self, prefix: &str) -> Result<Vec<(String, Oid)>> {
        let listed = self.git(["for-each-ref", "--format=%(objectname) %(refname)", prefix]).run()?.text();
        let pairs = listed.lines().filter_map(|line| line.split_once(' '));
        pairs.map(|(id, name)| Ok((name.to_owned(), id.parse()?))).collect()
    }

    /// Move a ref from `old` to `new`, where `None` is absent. Returns false if it was not at `old`.
    pub fn swap_ref(&self, name: &str, old: Option<Oid>, new: Option<Oid>) -> Result<bool> {
        let hex = |id: Option<Oid>| id.map_or(self.gix().object_hash().null(), |id| id.0).to_string();
        let output = self.git(["update-ref", "-m", "git-ralph", name, &hex(new), &hex(old)]).output()?;
        if !output.succeeded() && self.read_ref(name)? == old {
            bail!("cannot update '{name}': {}", output.stderr);
        }
        Ok(output.succeeded())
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
