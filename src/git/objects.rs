//! Single objects: reading one while the repository is being packed, and the commits that we make.

use anyhow::Result;

use super::Repo;
use crate::hash::Oid;

/// Our commits' dates count from here, so that they sort below all code in `git log --all`.
const EPOCH: i64 = 86_400;

impl Repo {
    pub fn object(&self, id: impl Into<gix::ObjectId>) -> Result<gix::Object<'_>> {
        let id = id.into();
        Ok(twice(|| self.gix().find_object(id))?)
    }

    /// How many commits lead up to one of ours, as [`own_commit`] recorded it.
    pub fn generation(&self, commit: Oid) -> Result<i64> {
        Ok(self.object(commit)?.try_into_commit()?.time()?.seconds.saturating_sub(EPOCH).max(0))
    }
}

/// For reads that another git can trip: gix misses an object that moves into a pack just as it opens
/// the loose file.
pub(super) fn twice<T, E>(read: impl Fn() -> Result<T, E>) -> Result<T, E> {
    read().or_else(|_| read())
}

/// A commit that needs no identity. Its committer date is its generation, since git relies on dates to
/// stop a walk early: with one date for all, every fetch and push would read the whole history.
pub fn own_commit(tree: Oid, parents: &[Oid], generation: i64, message: &str) -> gix::objs::Commit {
    let signed =
        |time| gix::actor::Signature { name: "git-ralph".into(), email: "git-ralph@localhost".into(), time };
    gix::objs::Commit {
        tree: tree.0,
        parents: parents.iter().map(|parent| parent.0).collect(),
        author: signed(gix::date::Time::now_utc()),
        committer: signed(gix::date::Time::new(EPOCH.saturating_add(generation), 0)),
        encoding: None,
        message: message.replace('\0', "").into(),
        extra_headers: Vec::new(),
    }
}
