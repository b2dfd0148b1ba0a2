//! A quick test of whether a commit could hold another's change, to spare comparing their patches.

use std::{
    cell::{OnceCell, RefCell},
    collections::{HashMap, HashSet},
    rc::Rc,
};

use anyhow::Result;
use gix::bstr::ByteSlice;

use crate::{
    git::{Change, Repo},
    hash::Oid,
    store::View,
};

/// Checksums of lines.
type Lines = Rc<HashSet<u32>>;

/// What has been worked out so far, since the same few commits are asked about again and again.
#[derive(Default)]
pub struct Footprints {
    changes: RefCell<HashMap<Oid, Rc<[Change]>>>,
    new_lines: RefCell<HashMap<[Option<Oid>; 2], Lines>>,
    tips: OnceCell<Vec<Oid>>,
}

impl Footprints {
    /// The last commit of every feature.
    pub fn tips(&self, view: &View) -> Result<&[Oid]> {
        if let Some(known) = self.tips.get() {
            return Ok(known);
        }
        let tips = view.features()?.into_iter().filter_map(|feature| feature.landed).collect();
        Ok(self.tips.get_or_init(|| tips))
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
        if let Some(known) = self.changes.borrow().get(&commit) {
            return Ok(known.clone());
        }
        let parent = if repo.has(commit) { repo.parent_of(commit)? } else { None };
        let changes = parent.filter(|&parent| repo.has(parent)).map(|parent| repo.changes(parent, commit));
        let changes = changes.transpose()?.unwrap_or_default();
        Ok(self.changes.borrow_mut().entry(commit).or_insert(changes.into()).clone())
    }

    /// The lines that the file has after the change and nowhere before it.
    fn new_lines(&self, repo: &Repo, change: &Change) -> Result<Lines> {
        if let Some(known) = self.new_lines.borrow().get(&blobs(change)) {
            return Ok(known.clone());
        }
        let [old, new] = blobs(change).map(|blob| {
            let bytes = blob.map(|blob| repo.blob(blob)).transpose()?.unwrap_or_default();
            anyhow::Ok(bytes.lines().map(crc32fast::hash).collect::<HashSet<_>>())
        });
        Ok(self.new_lines.borrow_mut().entry(blobs(change)).or_insert(Rc::new(&new? - &old?)).clone())
    }
}

fn blobs(change: &Change) -> [Option<Oid>; 2] {
    [change.old, change.new].map(|entry| entry.filter(|entry| entry.is_file()).map(|entry| entry.id))
}
