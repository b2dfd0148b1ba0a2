//! Reading a run's events from its file, which may still be growing.

use std::{
    fs::File,
    io::{BufRead, BufReader, Seek, SeekFrom},
    path::Path,
};

use crate::run::event::Stamped;

/// It ends where the file does just now, and goes on from there when it is asked again. A file that
/// cannot be read has no events.
pub struct Feed {
    file: Option<BufReader<File>>,
    line: Vec<u8>,
}

impl Feed {
    pub fn open(events: &Path) -> Self {
        Self::open_at(events, 0)
    }

    pub fn open_at(events: &Path, offset: u64) -> Self {
        let file = File::open(events).and_then(|mut file| file.seek(SeekFrom::Start(offset)).map(|_| file));
        Self { file: file.ok().map(BufReader::new), line: Vec::new() }
    }
}

impl Iterator for Feed {
    type Item = Stamped;

    fn next(&mut self) -> Option<Stamped> {
        while self.file.as_mut()?.read_until(b'\n', &mut self.line).ok()? > 0 && self.line.ends_with(b"\n") {
            if let Ok(stamped) = serde_json::from_slice(&std::mem::take(&mut self.line)) {
                return Some(stamped);
            }
        }
        None
    }
}
