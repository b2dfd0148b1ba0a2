//! Cutting a stream of bytes into lines, in bounded memory.

use std::io;

/// The rest of a longer line is dropped.
const LONGEST_LINE: usize = 2 << 20;

#[derive(Default)]
pub(super) struct LineBuffer {
    unfinished: Vec<u8>,
}

impl LineBuffer {
    /// Pass on the lines that `bytes` completes, in blocks that end with a newline.
    pub fn push(&mut self, bytes: &[u8], mut emit: impl FnMut(&[u8]) -> io::Result<()>) -> io::Result<()> {
        let (Some(first), Some(last)) = (memchr::memchr(b'\n', bytes), memchr::memrchr(b'\n', bytes)) else {
            self.keep(bytes);
            return Ok(());
        };
        let (mut whole, rest) = bytes.split_at(last + 1);
        if !self.unfinished.is_empty() {
            self.keep(&whole[..first]);
            self.finish(&mut emit)?;
            whole = &whole[first + 1..];
        }
        self.keep(rest);
        emit(whole)
    }

    /// Pass on a last line that has no newline.
    pub fn finish(&mut self, mut emit: impl FnMut(&[u8]) -> io::Result<()>) -> io::Result<()> {
        if self.unfinished.is_empty() {
            return Ok(());
        }
        self.unfinished.push(b'\n');
        let emitted = emit(&self.unfinished);
        self.unfinished.clear();
        emitted
    }

    fn keep(&mut self, bytes: &[u8]) {
        let room = LONGEST_LINE - self.unfinished.len();
        self.unfinished.extend_from_slice(&bytes[..room.min(bytes.len())]);
    }
}
