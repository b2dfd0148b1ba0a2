//! Reading an agent's session file as it grows, for CLIs whose event stream gives the usage only at the
//! end.

use std::{
    fs::File,
    io::{BufRead, BufReader, Read},
    path::{Path, PathBuf},
};

use serde::de::DeserializeOwned;

use crate::agent::json;

const LONGEST_ENTRY: u64 = 2 << 20;

#[derive(Default)]
pub(super) struct SessionFile {
    /// The directory to search for the session file. With `None`, no file is read.
    root: Option<PathBuf>,
    /// How the file's name ends.
    suffix: Option<String>,
    file: Option<BufReader<File>>,
    unfinished: Vec<u8>,
}

impl SessionFile {
    pub fn under(root: Option<PathBuf>) -> Self {
        Self { root, ..Self::default() }
    }

    pub fn named(&mut self, session: &str) {
        self.suffix = Some(format!("{session}.jsonl"));
    }

    /// The next entry of this type, if one has been written.
    pub fn next<T: DeserializeOwned>(&mut self) -> Option<T> {
        if self.file.is_none() {
            self.file =
                Some(BufReader::new(File::open(find(self.root.as_ref()?, self.suffix.as_ref()?)?).ok()?));
        }
        let file = self.file.as_mut()?;
        loop {
            let room = LONGEST_ENTRY - self.unfinished.len() as u64;
            let read = file.take(room).read_until(b'\n', &mut self.unfinished).ok()?;
            if !self.unfinished.ends_with(b"\n") && (read as u64) < room {
                return None;
            }
            if let Ok(entry) = json::parse(&String::from_utf8_lossy(&std::mem::take(&mut self.unfinished))) {
                return Some(entry);
            }
        }
    }
}

/// Search later names first, since Codex and Gemini both name their session files by date.
fn find(root: &Path, suffix: &str) -> Option<PathBuf> {
    let mut walk = ignore::WalkBuilder::new(root);
    let entries = walk.standard_filters(false).max_depth(Some(4)).sort_by_file_name(|a, b| b.cmp(a)).build();
    let mut files = entries.flatten().filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file()));
    files.find(|entry| entry.file_name().to_string_lossy().ends_with(suffix)).map(|entry| entry.into_path())
}
