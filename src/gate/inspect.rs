//! The rules on the diff, which apply before a commit is made or any gate is run.

use anyhow::Result;

use super::{
    Access, Case, Expect, Objection,
    lines::{ALLOW, Hit, SECRET, scan},
    review::Review,
    suite::{TestChanges, same_but_for_tests},
};
use crate::{
    config,
    git::{Change, Repo},
    hash::Digest,
    stack::is_test_path,
    store::record::{Outcome, some_of},
};

/// How many findings are spelled out in feedback.
pub(super) const MOST_LISTED: usize = 20;

pub fn inspect(repo: &Repo, case: &Case) -> Result<Option<Objection>> {
    let review = Review::of(repo, case)?;
    let objection = match case.expect {
        Expect::GreenAfterRed { red } => {
            let since_red = repo.changes(red, case.commit)?;
            let written = TestChanges::of(repo, case.parent, &repo.changes(case.parent, red)?)?;
            touched_tests(&written, &TestChanges::of(repo, red, &since_red)?)
                .or(trespass(repo, &review, &since_red)?)
        }
        _ => trespass(repo, &review, &review.changes)?,
    };
    Ok(objection.or(bad_lines(repo, &review)?).or_else(|| changed_harness(&review)))
}

pub(super) fn listed(items: impl IntoIterator<Item = String>) -> String {
    let items: Vec<_> = items.into_iter().collect();
    let lines =
        items.iter().take(MOST_LISTED).map(|item| format!("- {}\n", &item[..item.floor_char_boundary(300)]));
    let more = items
        .len()
        .checked_sub(MOST_LISTED)
        .filter(|more| *more > 0)
        .map(|more| format!("- and {more} more\n"));
    lines.chain(more).collect()
}

fn trespass(repo: &Repo, review: &Review, changes: &[Change]) -> Result<Option<Objection>> {
    let access = review.case.access;
    let mut outside = Vec::new();
    for change in changes.iter().filter(|_| *access != Access::All) {
        let path = change.path.to_string();
        let is_allowed = match access {
            // Before there is a test set-up, the tester has to make one.
            Access::Tests if review.founds && config::is_manifest(&path) => true,
            Access::Tests if path.ends_with(".rs") && !is_test_path(&path) => {
                same_but_for_tests(&repo.text_of(change.old)?, &repo.text_of(change.new)?)
            }
            access => access.allows(&path),
        };
        outside.extend((!is_allowed).then_some(path));
    }
    let may = match access {
        Access::Paths(paths) if !paths.is_empty() => format!("may write only {}", paths.join(", ")),
        Access::ReadOnly | Access::Paths(_) => "may write nothing".into(),
        Access::Tests | Access::All => "may write only tests".into(),
    };
    Ok((!outside.is_empty()).then(|| {
        let reason = format!("the role {may}, but wrote {}", some_of(&outside, 3));
        Objection::new(Outcome::Rejected, reason, format!("Undo the changes to:\n{}", listed(outside)))
    }))
}

fn touched_tests(written: &TestChanges, since: &TestChanges) -> Option<Objection> {
    let touched = since.files.iter().filter(|file| written.files.iter().any(|first| first.path == file.path));
    let touched: Vec<_> = touched.map(|file| file.path.clone()).collect();
    (!touched.is_empty()).then(|| {
        let reason = format!("the tests written first were changed: {}", some_of(&touched, 3));
        let advice = "Put them back as they were, and change the code until they pass. If a test is wrong, \
                      say so with `git ralph ask`.";
        Objection::new(Outcome::Rejected, reason, advice)
    })
}

fn bad_lines(repo: &Repo, review: &Review) -> Result<Option<Objection>> {
    let (marked, hits): (Vec<_>, Vec<_>) =
        scan(repo, &review.changes)?.into_iter().partition(|hit| hit.allowed);
    let Some(first) = hits.first() else { return Ok(unapproved(review, &marked)) };
    let advice = format!(
        "Finish or remove each. If one is meant as it stands, put `{ALLOW}` in a comment on it, and a person \
         will be asked."
    );
    let reason = format!("{} has {}", first.place(), first.what);
    Ok(Some(Objection::new(Outcome::Rejected, reason, format!("{}\n{advice}", quoted(&hits)))))
}

fn quoted(hits: &[Hit]) -> String {
    listed(hits.iter().map(|hit| format!("{}: {}: {}", hit.place(), hit.what, hit.quote)))
}

/// An agent can write the mark as easily as the line.
fn unapproved(review: &Review, marked: &[Hit]) -> Option<Objection> {
    let first = marked.first().filter(|_| !review.relies_on(review.digest_of(marked)))?;
    let places: Vec<_> = marked.iter().map(Hit::place).collect();
    let reason = format!("{} that is marked as meant needs approval: {}", first.what, some_of(&places, 3));
    Some(Objection::new(Outcome::Rejected, reason, quoted(marked)).unless_approved(review.digest_of(marked)))
}

impl Review<'_> {
    /// What a person approves to keep these lines. A secret is not quoted, so its whole file counts.
    pub(super) fn digest_of(&self, marked: &[Hit]) -> Digest {
        let has_secret =
            |change: &&Change| marked.iter().any(|hit| hit.what == SECRET && change.path == hit.path);
        let files = self.changes.iter().filter(has_secret);
        let files = files.filter_map(|change| Some(format!("{} {}", change.new?.id, change.path)));
        let lines = marked.iter().filter(|hit| hit.what != SECRET);
        Digest::of_all(files.chain(lines.map(|hit| format!("{} {}", hit.path, hit.quote))))
    }
}

fn changed_harness(review: &Review) -> Option<Objection> {
    let digest = review.guarded.filter(|_| !review.harness.is_empty() && !review.is_approved())?;
    let paths: Vec<_> = review.harness.iter().map(|change| change.path.clone()).collect();
    let edits: Vec<_> =
        review.tests.edits().map(|file| file.path.clone()).filter(|path| !paths.contains(path)).collect();
    // The approval covers these too, so whoever gives it must hear of them.
    let also =
        if edits.is_empty() { String::new() } else { format!("; it also edits {}", some_of(&edits, 3)) };
    let reason =
        format!("a change to what the gates run or load needs approval: {}{also}", some_of(&paths, 3));
    let detail = listed(review.harness.iter().map(|change| format!("{}: {}", change.path, change.why)));
    Some(Objection::new(Outcome::Rejected, reason, detail).unless_approved(digest))
}
