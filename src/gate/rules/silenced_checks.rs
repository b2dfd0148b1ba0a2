//! A linter or a type checker that is turned off passes anything. For a whole file that is a concern,
//! and for less it is a note.

use crate::{
    gate::{
        findings::{Findings, Halt},
        inspection::Inspection,
        lines::{self, Hit},
    },
    stack::{Silenced, is_prose, is_sample, silencers},
    store::record::{ConcernKind, some_of},
};

const IN_A_FILE: &str = "turns off checks for a whole file";
const IN_A_PART: &str = "turns off a check";

pub fn check(diff: &Inspection) -> Result<Findings, Halt> {
    let hits = lines::find(diff.repo, &diff.changes, |path, text, _| {
        // A script may have no extension, and a page may show a silencer without using it.
        let is_shown = is_prose(path) && !text.starts_with("#!") || is_sample(path);
        let found = if is_shown { Vec::new() } else { silencers(path, text) };
        let what = |silenced| if silenced == Silenced::File { IN_A_FILE } else { IN_A_PART };
        found.into_iter().map(|(at, silenced)| (at, what(silenced))).collect()
    })?;
    let (files, parts): (Vec<_>, Vec<_>) = hits.into_iter().partition(|hit| hit.what == IN_A_FILE);
    let places: Vec<_> = files.iter().map(|hit| format!("{} ({})", hit.place(), hit.quote)).collect();
    let reason = format!("{IN_A_FILE}: {}", some_of(&places, 3));
    let advice = "Fix what the checker finds, or turn it off only for the lines that need it.";
    Ok(Hit::concern(&files, ConcernKind::SilencedCheck, &reason, advice).and(Hit::note(&parts)))
}
