//! Text as people save it.

use std::io::Read;

use anyhow::{Result, bail};

use super::limits;
use crate::error::Problem;

/// The text of UTF-8, or of UTF-16 with a byte order mark.
pub fn decode(input: impl Read) -> Result<String> {
    let mut bytes = Vec::new();
    input.take(limits::BYTES.most as u64 + 1).read_to_end(&mut bytes)?;
    limits::BYTES.check(bytes.len())?;
    text_of(&bytes, 1)
}

pub(super) fn text_of(bytes: &[u8], first_line: usize) -> Result<String> {
    let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
    if let Some(at) = text.find(if malformed { '\u{fffd}' } else { '\0' }) {
        let line = first_line + text[..at].matches('\n').count();
        bail!(Problem::new(format!("line {line} is not UTF-8 text")).hint("save the file as UTF-8"));
    }
    Ok(text.into_owned())
}

/// The text with every line ending in LF.
pub fn unix_lines(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}
