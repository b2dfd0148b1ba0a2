//! What an approval binds to: the lines that a change removes and adds.
//!
//! The rest of the file and the line numbers are left out, so that an approval survives a rebase and
//! other edits to the same file.

use similar::{ChangeTag, TextDiff};

use crate::{git::Entry, hash::Digest};

/// Comparing larger texts could take minutes, so they count as a whole.
const LARGEST_COMPARED: usize = 1 << 20;

pub fn digest(path: &str, old: &str, new: &str) -> Digest {
    if old.len().max(new.len()) > LARGEST_COMPARED {
        return Digest::of_all([path, old, new]);
    }
    let diff = TextDiff::from_lines(old, new);
    let changed = diff
        .iter_all_changes()
        .filter(|line| line.tag() != ChangeTag::Equal && !line.value().trim().is_empty());
    Digest::of_all(
        [path.to_owned()].into_iter().chain(changed.map(|line| format!("{}{}", line.tag(), line.value()))),
    )
}

/// One side of a change as lines to compare: its mode, and its text or, where that does not tell all, its id.
pub fn side(entry: Option<Entry>, text: &str) -> String {
    let is_exact = !text.is_empty() && !text.contains(['\0', char::REPLACEMENT_CHARACTER]);
    match entry {
        Some(entry) if entry.is_file() && is_exact => format!("{:?}\n{text}", entry.kind),
        Some(entry) => format!("{:?}\n{}", entry.kind, entry.id),
        None => String::new(),
    }
}
