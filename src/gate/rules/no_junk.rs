//! An agent may add no junk: see [`junk_in`] for what that is.
//!
//! Where the user has let a file in that is too large for the other rules to read, it is searched for secrets here.

use std::{collections::HashSet, io::Read};

use anyhow::Result;

use crate::{
    gate::{
        findings::{Failure, Findings, Halt, ProofNote},
        inspection::Inspection,
    },
    git::{Change, Entry, LARGEST_READ, Repo},
    store::{
        record::{Outcome, some_of},
        secrets,
    },
    workspace::{Complaint, junk_in},
};

/// In bytes. Pieces overlap by more than any secret is long.
const PIECE: u64 = 1 << 20;
const OVERLAP: usize = 4096;

pub fn check(diff: &Inspection) -> Result<Findings, Halt> {
    let (repo, terms) = (diff.repo, diff.terms);
    if let Some(limits) = &terms.file_limits
        && let Some(complaint) =
            Complaint::of(junk_in(repo, terms.parent, diff.commit, &diff.changes, limits)?)
    {
        return Err(Failure::from(complaint).into());
    }
    let mut found = Findings::default();
    for Change { path, old, new } in
        diff.changes.iter().filter(|change| repo.size_of(change.new) > LARGEST_READ)
    {
        let added = secrets_in(repo, *new)?;
        let known = if added.is_empty() { HashSet::new() } else { secrets_in(repo, *old)? };
        if let Some((kind, _)) = added.difference(&known).next() {
            return Err(Failure::new(
                Outcome::Rejected,
                format!("{path} has a secret"),
                format!("Remove the {kind}."),
            )
            .into());
        }
        found = found.note(ProofNote::Other(format!(
            "{path} has {}, so the rules looked only for secrets in it",
            repo.size_of(*new)
        )));
    }
    // Many projects never run on Windows, and some need such names.
    let added =
        diff.changes.iter().filter(|change| change.old.is_none()).map(|change| change.path.to_string());
    let odd: Vec<_> =
        added.filter(|path| path.contains(|c: char| c.is_control() || r#"<>:"\|?*"#.contains(c))).collect();
    if !odd.is_empty() {
        found = found.note(ProofNote::Other(format!("Windows cannot check out {}", some_of(&odd, 3))));
    }
    Ok(found)
}

/// The kind and the text of each secret in a file of text.
fn secrets_in(repo: &Repo, file: Option<Entry>) -> Result<HashSet<(&'static str, String)>> {
    let (mut found, mut piece) = (HashSet::new(), Vec::new());
    let Some(file) = file.filter(|file| file.is_file()) else { return Ok(found) };
    let mut content = repo.stream_blob(file.id)?;
    (&mut content).take(PIECE).read_to_end(&mut piece)?;
    if piece.iter().take(8000).any(|&byte| byte == 0) {
        return Ok(found);
    }
    loop {
        let text = String::from_utf8_lossy(&piece);
        found.extend(secrets::find_all(&text).map(|secret| (secret.kind, text[secret.range].to_owned())));
        piece.drain(..piece.len().saturating_sub(OVERLAP));
        if (&mut content).take(PIECE).read_to_end(&mut piece)? == 0 {
            return content.finish().map(|()| found);
        }
    }
}
