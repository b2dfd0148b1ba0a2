//! Which commits to verify, and the commit before them, whose settings are the ones to trust.

use anyhow::Result;

use crate::{
    error::Problem,
    git::Repo,
    hash::Oid,
    store::{View, record::Feature},
};

/// Where a branch with no record of its base is likely to have started.
const TRUNKS: [&str; 6] = ["origin/HEAD", "main", "master", "origin/main", "origin/master", "HEAD"];

#[derive(Clone, Debug)]
pub struct Span {
    pub name: String,
    /// `None` if the commits go back to the root.
    pub base: Option<Oid>,
    /// Oldest first.
    pub commits: Vec<Oid>,
}

impl Span {
    /// What a person means by `A..B`, by a feature or another revision, or by nothing: every
    /// feature that has a branch, or else HEAD.
    pub fn all(view: &View, range: Option<&str>) -> Result<Vec<Self>> {
        let repo = view.store().repo();
        let is_meant = |feature: &Feature| {
            range.is_none_or(|range| range == feature.name.as_str() || range == feature.name.branch())
        };
        let features = view.features()?.into_iter().filter(is_meant);
        let spans: Vec<_> = features
            .filter_map(|feature| Self::of_feature(repo, &feature).transpose())
            .collect::<Result<_>>()?;
        if !spans.is_empty() {
            return Ok(spans);
        }
        let range = range.unwrap_or("HEAD");
        let span = match range.split_once("..") {
            Some((from, to)) => Self::between(
                repo,
                range,
                Some(resolve(repo, from)?),
                resolve(repo, to.trim_start_matches('.'))?,
            ),
            None => Self::up_to(repo, range),
        };
        Ok(vec![span?])
    }

    fn of_feature(repo: &Repo, feature: &Feature) -> Result<Option<Self>> {
        let (Some(base), Some(tip)) = (&feature.base, repo.read_ref(&feature.name.branch_ref())?) else {
            return Ok(None);
        };
        // After a rebase by hand, the base's newer commits are in the branch, and are not the feature's.
        let trunk = base.branch.as_deref().map(|branch| repo.resolve(branch)).transpose()?.flatten();
        let from = match trunk {
            Some(trunk) if !repo.is_ancestor(tip, trunk)? && repo.is_ancestor(base.commit, trunk)? => trunk,
            _ => base.commit,
        };
        Self::between(repo, &feature.name.branch(), Some(from), tip).map(Some)
    }

    /// The commits of a revision that a trunk lacks or, if all have it, those since the first task.
    fn up_to(repo: &Repo, revision: &str) -> Result<Self> {
        let named = [
            revision.into(),
            format!("ralph/{revision}"),
            format!("origin/{revision}"),
            format!("origin/ralph/{revision}"),
        ];
        let found = named.iter().find_map(|name| repo.resolve(name).transpose());
        let tip = found.unwrap_or_else(|| resolve(repo, revision))?;
        for trunk in TRUNKS {
            if let Some(trunk) = repo.resolve(trunk)?
                && !repo.is_ancestor(tip, trunk)?
            {
                return Self::between(repo, revision, Some(trunk), tip);
            }
        }
        let first = repo.first_naming_a_task(tip)?.unwrap_or(tip);
        Self::between(repo, revision, repo.parent_of(first)?, tip)
    }

    fn between(repo: &Repo, name: &str, from: Option<Oid>, tip: Oid) -> Result<Self> {
        let commits = repo.commits_and_merges_between(from.as_slice(), tip)?;
        let cut = from
            .into_iter()
            .chain(commits.first().map(|first| repo.parent_of(*first)).transpose()?.flatten());
        if cut.into_iter().any(|commit| !repo.has(commit)) {
            let shallow = Problem::new(format!("this clone lacks the start of '{name}'"));
            return Err(shallow.hint("git fetch --unshallow").into());
        }
        let base = from.map(|from| repo.merge_base(from, tip)).transpose()?.flatten();
        Ok(Self { name: name.into(), base, commits })
    }
}

fn resolve(repo: &Repo, revision: &str) -> Result<Oid> {
    let unknown = || {
        Problem::usage(format!("'{revision}' is neither a feature with a branch nor a revision"))
            .hint("give a range, as in `git ralph verify main..ralph/default`")
    };
    if revision.is_empty() || revision == "HEAD" {
        repo.head()
    } else {
        Ok(repo.resolve(revision)?.ok_or_else(unknown)?)
    }
}
