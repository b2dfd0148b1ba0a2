//! Pushing a finished feature, and opening or following up its pull request.

use anyhow::{Result, bail};

use super::{
    api::{Description, Forge},
    choose::upstream,
    issues::with_closing_lines,
    markdown::signed,
    replies::answer_threads,
};
use crate::{
    config::Settings,
    error::{Hint, Problem},
    git::Repo,
    graph::FeatureName,
    hash::Oid,
    store::{Remote, Store, View},
};

/// A remote on which the feature's branch may be written.
pub struct Destination<'a> {
    repo: &'a Repo,
    remote: &'a str,
    feature: &'a FeatureName,
    /// Where the branch is on the remote.
    pub theirs: Option<Oid>,
}

/// A feature as it is now on the remote.
pub struct Published<'a> {
    feature: &'a FeatureName,
    base: Oid,
    head: Oid,
    /// Why the remote lacks the records that `verify` needs, if it does.
    pub records_refused: Option<anyhow::Error>,
}

impl<'a> Destination<'a> {
    /// What can be known to fail is found here, before the gates run and anything is pushed.
    pub fn find(repo: &'a Repo, remote: &'a str, feature: &'a FeatureName) -> Result<Self> {
        let timeout = Settings::without_detection(repo)?.timeout_for_remotes();
        let branch = repo.remote_branch(remote, &feature.branch_ref(), &timeout);
        let branch = branch.hint("check `git remote -v`, or name another with `--remote`")?;
        if branch.is_default {
            let default = Problem::new(format!("'{}' is the default branch of '{remote}'", feature.branch()));
            bail!(default.hint("git-ralph never pushes that; change the remote's default branch"));
        }
        Ok(Self { repo, remote, feature, theirs: branch.tip })
    }

    /// Push `head`, which is the feature's `tip` or its squash. A rebase needs a forced push, which is made
    /// only if the tip has all the work that it replaces.
    pub fn push(&self, store: &Store, base: Oid, tip: Oid, head: Oid) -> Result<Published<'a>> {
        let Self { repo, remote, feature, theirs } = *self;
        let squash_ref = format!("refs/ralph/squashed/{feature}");
        let last_squash = repo.read_ref(&squash_ref)?;
        // Our own squash may have work that was rejected since.
        if let Some(theirs) = theirs.filter(|&theirs| Some(theirs) != last_squash)
            && !(repo.has(theirs) && repo.is_merged(theirs, tip)?)
        {
            let name = feature.branch();
            let ahead = Problem::new(format!("'{name}' on '{remote}' has work that is not here"));
            bail!(
                ahead.hint(format!(
                    "bring it in with `git switch {name} && git pull --rebase {remote} {name}`"
                ))
            );
        }
        // The records go first, since CI starts as soon as the branch arrives.
        let shared = Remote::choose(repo, Some(remote), &Settings::without_detection(repo)?)?;
        let records_refused = store.publish(&shared, feature, &repo.commits_between(&[base], tip)?).err();
        repo.push_branch(remote, &feature.branch_ref(), theirs, head)
            .hint("nothing is lost; fix that and finish again")?;
        if head != tip {
            repo.swap_ref(&squash_ref, last_squash, Some(head))?;
        }
        Ok(Published { feature, base, head, records_refused })
    }
}

/// Open the pull request for what was pushed, or bring the open one up to date. Returns its address, and how
/// many threads were answered.
pub fn present(
    view: &View,
    forge: &dyn Forge,
    &Published { feature, base, head, .. }: &Published,
    base_branch: &str,
    description: Description,
) -> Result<(String, usize)> {
    let closing = |body: &str| match forge.has_imported_issues() {
        true => with_closing_lines(view, feature, base, body),
        false => Ok(body.to_owned()),
    };
    let Some(pull) = forge.find(&feature.branch())? else {
        let description = Description { body: closing(&description.body)?, ..description };
        let base = upstream(view.store().repo(), base_branch).1;
        return Ok((forge.open(&base, &feature.branch(), &description)?, 0));
    };
    // A person may have edited the description, so all else in it stays, and the new text is a comment.
    let body = closing(&pull.body)?;
    if !body.trim_end().lines().eq(pull.body.trim_end().lines()) {
        forge.set_body(&pull, &body)?;
    }
    let mut said = pull.comments.iter().chain([&pull.body]);
    if !said.any(|text| text.replace('\r', "").contains(description.body.trim())) {
        forge.comment(&pull, &signed(&description.body, "proof"))?;
    }
    let answered = answer_threads(view, forge, &pull, base, head)?;
    Ok((pull.url, answered))
}
