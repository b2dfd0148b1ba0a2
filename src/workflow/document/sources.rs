//! A document against the files that it is about: its citations exist, and it copies none of them.

use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    fs,
    path::Path,
};

use anyhow::Result;
use regex::regex;

use crate::{git::Repo, hash::Oid};

const MAX_SOURCE_BYTES: u64 = 16 << 20;
const MAX_COMPARED_FILES: usize = 2000;
/// So many lines in a row, of so many characters together, are a copy and not a coincidence.
const COPIED_LINES: usize = 3;
const COPIED_CHARACTERS: usize = 40;

/// `[see PATH:FIRST-LAST]`.
pub struct Citation<'a> {
    text: &'a str,
    pub path: &'a str,
    first: usize,
    last: usize,
}

pub fn citations(text: &str) -> impl Iterator<Item = Citation<'_>> {
    let citation = regex!(r"\[[Ss]ee +`?([^\]\[`\n]+?):([0-9]+)(?:[-–]([0-9]+))?`?\]");
    citation.captures_iter(text).filter_map(|found| {
        let line = |group| Some(found.get(group)?.as_str().parse().unwrap_or(usize::MAX));
        let path = Some(found.get(1)?.as_str()).filter(|path| !path.contains("://"))?;
        let (path, first) = (path.trim_start_matches("./"), line(2)?);
        Some(Citation { text: found.get(0)?.as_str(), path, first, last: line(3).unwrap_or(first) })
    })
}

/// The words of a text that could be paths.
pub fn path_like(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|c: char| c.is_whitespace() || "`\"'()[],;:".contains(c));
    words
        .map(|word| word.trim_start_matches("./").trim_end_matches(['.', '/']))
        .filter(|word| !word.is_empty())
}

/// The files of a commit and, by their absolute paths, those outside the repository.
pub struct Sources<'a> {
    pub repo: &'a Repo,
    pub tip: Oid,
}

impl Sources<'_> {
    fn read(&self, path: &str) -> Result<Option<String>> {
        if !Path::new(path).is_absolute() {
            return self.repo.read_text(self.tip, path);
        }
        let is_source = fs::metadata(path).is_ok_and(|file| file.is_file() && file.len() <= MAX_SOURCE_BYTES);
        let bytes = is_source.then(|| fs::read(path).ok()).flatten();
        Ok(bytes.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()))
    }

    /// A complaint for each citation of something that is not there.
    pub fn false_citations(&self, text: &str) -> Result<Vec<String>> {
        let (mut lengths, mut faults) = (BTreeMap::new(), Vec::new());
        for Citation { text, path, first, last } in citations(text) {
            if !lengths.contains_key(path) {
                lengths.insert(path, self.read(path)?.map(|source| source.lines().count()));
            }
            match lengths.get(path).copied().flatten() {
                None => faults.push(format!("the citation {text} names no file")),
                Some(length) if first == 0 || first > last || last > length => {
                    faults.push(format!("the citation {text} is not within lines 1-{length} of its file"));
                }
                Some(_) => {}
            }
        }
        Ok(faults)
    }

    /// The first passage of `document` that is also in a file that `citing` cites, or in a file or
    /// folder that `naming` names. Paths under `own` are not sources.
    pub fn copied(&self, document: &str, citing: &str, naming: &str, own: &str) -> Result<Option<String>> {
        let mut paths: BTreeSet<String> = citations(citing).map(|citation| citation.path.into()).collect();
        for word in path_like(naming).collect::<BTreeSet<_>>() {
            paths.extend(self.repo.files(self.tip, word)?.into_iter().map(|(path, _)| path.to_string()));
            if self.repo.entry(self.tip, word)?.is_some() {
                paths.insert(word.into());
            }
        }
        let lines = significant_lines(document);
        let is_long =
            |lines: &&[&str]| lines.iter().map(|line| line.len()).sum::<usize>() >= COPIED_CHARACTERS;
        let passages: HashSet<_> = lines.windows(COPIED_LINES).filter(is_long).collect();
        for path in paths.iter().filter(|path| !path.starts_with(own)).take(MAX_COMPARED_FILES) {
            let source = self.read(path)?.unwrap_or_default();
            if let Some(passage) =
                significant_lines(&source).windows(COPIED_LINES).find(|lines| passages.contains(lines))
            {
                return Ok(Some(format!("it copies from '{path}', starting at `{}`", passage[0])));
            }
        }
        Ok(None)
    }
}

fn significant_lines(text: &str) -> Vec<&str> {
    let lines = text.lines().map(|line| line.trim_start_matches(['>', ' ', '\t']).trim_end());
    lines.filter(|line| line.contains(char::is_alphanumeric)).collect()
}
