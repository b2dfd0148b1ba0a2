//! The rules on the diff, which apply before a commit is made or any gate is run.

use anyhow::Result;

use super::{
    Access, Case, Expect, Objection, is_test_path,
    lines::{ALLOW, Hit, SECRET, scan},
    review::Review,
    suite::{TestChanges, same_but_for_tests},
};
use crate::{
    config,
    git::{Change, Repo},
    hash::Digest,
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
    if hits.is_empty() {
        return Ok(marked_secrets(review, &marked));
    }
    Ok(hits.first().map(|first| {
        let lines = listed(hits.iter().map(|hit| format!("{}: {}: {}", hit.place(), hit.what, hit.quote)));
        let advice =
            format!("Finish or remove each. If one is meant as it stands, put `{ALLOW}` in a comment on it.");
        Objection::new(
            Outcome::Rejected,
            format!("{} has {}", first.place(), first.what),
            format!("{lines}\n{advice}"),
        )
    }))
}

/// An agent can write the mark as easily as the secret, and a commit cannot be unpublished.
fn marked_secrets(review: &Review, marked: &[Hit]) -> Option<Objection> {
    let secrets: Vec<_> = marked.iter().filter(|hit| hit.what == SECRET).collect();
    let files = review.changes.iter().filter(|change| secrets.iter().any(|hit| change.path == hit.path));
    let digest =
        Digest::of_all(files.filter_map(|change| Some(format!("{} {}", change.new?.id, change.path))));
    let places: Vec<_> = secrets.iter().map(|hit| hit.place()).collect();
    (!places.is_empty() && !review.case.task.approved.contains(&digest)).then(|| {
        let reason = format!("a secret that is marked as meant needs approval: {}", some_of(&places, 3));
        Objection::new(Outcome::Rejected, reason, "").unless_approved(digest)
    })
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
