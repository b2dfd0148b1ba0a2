//! A log of bounded size, which keeps the start and the end of what is written to it.
//!
//! The newest lines are always in the file, so that it can be followed and survives a kill. A
//! follower must expect it to shrink.

use std::{
    fs::{self, File},
    io,
    os::unix::fs::{FileExt, OpenOptionsExt},
    path::Path,
};

use anyhow::{Context, Result};
use rustix::fs::OFlags;

const HEAD: u64 = 1 << 20;
const TAIL: u64 = 2 << 20;
/// Slack beyond the head and tail, so that moving the tail costs a fraction of writing.
const LIMIT: u64 = 8 << 20;

pub struct BoundedLog {
    file: File,
    length: u64,
    /// The bytes that the file stands for, its dropped middle included.
    written: u64,
}

impl BoundedLog {
    pub fn create(path: &Path) -> Result<Self> {
        let create = || {
            fs::create_dir_all(path.parent().unwrap_or(path))?;
            // An earlier job may have been able to leave a link here.
            let no_link = OFlags::NOFOLLOW.bits().cast_signed();
            File::options()
                .read(true)
                .write(true)
                .create(true)
                .truncate(true)
                .custom_flags(no_link)
                .open(path)
        };
        let file = create().with_context(|| format!("cannot write the log '{}'", path.display()))?;
        Ok(Self { file, length: 0, written: 0 })
    }

    pub fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.file.write_all_at(bytes, self.length)?;
        self.length += bytes.len() as u64;
        self.written += bytes.len() as u64;
        if self.length > LIMIT { self.drop_middle() } else { Ok(()) }
    }

    fn drop_middle(&mut self) -> io::Result<()> {
        let mut tail = vec![0; TAIL as usize];
        self.file.read_exact_at(&mut tail, self.length - TAIL)?;
        let gap = format!("\n[{} bytes left out]\n", self.written - HEAD - TAIL);
        self.file.write_all_at(gap.as_bytes(), HEAD)?;
        self.file.write_all_at(&tail, HEAD + gap.len() as u64)?;
        self.length = HEAD + gap.len() as u64 + TAIL;
        self.file.set_len(self.length)
    }
}
