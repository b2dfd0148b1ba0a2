//! Reading and writing single objects, also while another git packs or prunes them.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use gix::objs::WriteTo;

use super::{Repo, prune::Pruned};
use crate::hash::Oid;

/// Our commits' dates count from here, so that they sort below all code in `git log --all`.
const EPOCH: i64 = 86_400;

/// A prune that is still under way can take a restored object again.
const RESTORES: usize = 3;

const EMAIL: &str = "git-ralph@localhost";

impl Repo {
    pub fn object(&self, id: impl Into<gix::ObjectId>) -> Result<gix::Object<'_>> {
        let id = id.into();
        Ok(self.reread(|| self.gix().find_object(id))?)
    }

    pub fn has(&self, object: Oid) -> bool {
        // Gix misses an object that moves into a pack just as it looks for the loose file.
        self.gix().has_object(object.0) || self.gix().has_object(object.0)
    }

    pub fn is_ancestor(&self, ancestor: Oid, of: Oid) -> Result<bool> {
        Ok(ancestor == of || self.has(ancestor) && self.reread(|| self.gix().is_ancestor(ancestor, of))?)
    }

    pub fn parent_of(&self, commit: Oid) -> Result<Option<Oid>> {
        Ok(self.object(commit)?.try_into_commit()?.parent_ids().next().map(Oid::from))
    }

    pub fn message_of(&self, commit: Oid) -> Result<String> {
        Ok(self.object(commit)?.try_into_commit()?.message_raw_sloppy().to_string())
    }

    /// Write a commit of our own, which needs no identity and runs no hook. Its committer date is
    /// ancient, so that it sorts below the user's work in `git log --all`.
    pub fn write_commit(&self, tree: Oid, parents: &[Oid], message: &str) -> Result<Oid> {
        Ok(self.shielded(self.write_object(own_commit(tree, parents, 0, message))?))
    }

    pub(super) fn write_object(&self, object: impl WriteTo) -> Result<Oid> {
        self.despite_pruning(|| {
            let id = self.gix().write_object(&object)?.into();
            self.add_spares(&[id]);
            ensure!(self.has(id) || self.restore_spare(id), Pruned(id));
            Ok(id)
        })
    }

    pub(super) fn loose_path(&self, id: Oid) -> PathBuf {
        let hex = id.to_string();
        self.objects_dir().join(&hex[..2]).join(&hex[2..])
    }

    /// Try a read again if it fails. Another git may have moved the object into a pack, or pruned it.
    pub(super) fn reread<T, E>(&self, read: impl Fn() -> Result<T, E>) -> Result<T, E> {
        let mut result = read().or_else(|_| read());
        for _ in 0..RESTORES {
            if result.is_ok() {
                break;
            }
            // Another thread may have restored it first, so it is read again whatever this finds.
            self.restore_spares();
            result = read();
        }
        result
    }

    /// The generation of a commit, if it is one of ours and has one. Only the state's commits do.
    pub fn own_generation(&self, commit: Oid) -> Option<i64> {
        let is_ours = self.object(commit).ok()?.try_into_commit().ok()?.committer().ok()?.email == EMAIL;
        self.generation(commit).ok().filter(|&generation| is_ours && generation > 0)
    }

    /// How many commits lead up to one of ours, as [`own_commit`] recorded it.
    pub fn generation(&self, commit: Oid) -> Result<i64> {
        Ok(self.object(commit)?.try_into_commit()?.time()?.seconds.saturating_sub(EPOCH).max(0))
    }
}

/// A commit that needs no identity. Its committer date is its generation, since git relies on dates to
/// stop a walk early: with one date for all, every fetch and push would read the whole history.
pub fn own_commit(tree: Oid, parents: &[Oid], generation: i64, message: &str) -> gix::objs::Commit {
    let signed = |time| gix::actor::Signature { name: "git-ralph".into(), email: EMAIL.into(), time };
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
