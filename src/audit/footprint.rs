//! A quick test of whether a commit could hold another's change, to spare comparing their patches.

use std::{collections::HashSet, rc::Rc};

use anyhow::Result;
use gix::bstr::ByteSlice;

use super::memo::Memo;
use crate::{
    git::{Change, Repo},
    hash::Oid,
    store::View,
};

/// Checksums of lines.
type Lines = Rc<HashSet<u32>>;

#[derive(Default)]
pub struct Footprints {
    changes: Memo<Oid, Rc<[Change]>>,
    new_lines: Memo<[Option<Oid>; 2], Lines>,
    tips: Memo<(), Vec<Oid>>,
}

impl Footprints {
    /// The last commit of every feature.
    pub fn tips(&self, view: &View) -> Result<Vec<Oid>> {
        self.tips.get((), || Ok(view.features()?.into_iter().filter_map(|feature| feature.landed).collect()))
    }

    /// Whether `changes` touch a file that `commit` did, and bring one of the lines that it brought.
    pub fn could_hold(&self, repo: &Repo, changes: &[Change], commit: Oid) -> Result<bool> {
        let mut shares_a_file = false;
        for own in self.changes_of(repo, commit)?.iter() {
            let Ok(at) = changes.binary_search_by(|change| change.path.cmp(&own.path)) else { continue };
            // A partial clone would have to fetch them.
            if [own, &changes[at]].into_iter().flat_map(blobs).flatten().any(|blob| !repo.has(blob)) {
                continue;
            }
            let lines = self.new_lines(repo, own)?;
            if !lines.is_empty() {
                return Ok(!lines.is_disjoint(&*self.new_lines(repo, &changes[at])?));
            }
            shares_a_file = true;
        }
        Ok(shares_a_file)
    }

    /// Empty if the commit is not in this clone.
    fn changes_of(&self, repo: &Repo, commit: Oid) -> Result<Rc<[Change]>> {
        self.changes.get(commit, || {
            let parent = if repo.has(commit) { repo.parent_of(commit)? } else { None };
            let changes =
                parent.filter(|&parent| repo.has(parent)).map(|parent| repo.changes(parent, commit));
            Ok(changes.transpose()?.unwrap_or_default().into())
        })
    }

    /// The lines that the file has after the change and nowhere before it.
    fn new_lines(&self, repo: &Repo, change: &Change) -> Result<Lines> {
        self.new_lines.get(blobs(change), || {
            let [old, new] = blobs(change).map(|blob| {
                let bytes = blob.map(|blob| repo.blob(blob)).transpose()?.unwrap_or_default();
                anyhow::Ok(bytes.lines().map(crc32fast::hash).collect::<HashSet<_>>())
            });
            Ok(Rc::new(&new? - &old?))
        })
    }
}

fn blobs(change: &Change) -> [Option<Oid>; 2] {
    [change.old, change.new].map(|entry| entry.filter(|entry| entry.is_file()).map(|entry| entry.id))
}
