//! Pushing a finished feature, and opening its pull request through `gh`.

use std::fmt;

use anyhow::{Result, bail};
use serde::Deserialize;

use super::pull_request::Page;
use crate::{
    error::{Hint, Problem},
    git::Repo,
    graph::FeatureName,
    hash::Oid,
    process::Cmd,
};

/// A remote on which the feature's branch may be written.
pub struct Destination<'a> {
    repo: &'a Repo,
    remote: &'a str,
    feature: &'a FeatureName,
    /// Where the branch is on the remote.
    theirs: Option<Oid>,
    /// The repository that is asked to pull. `None` leaves it to `gh`, for a remote that has no host.
    target: Option<Hosted>,
    /// The owner of the remote, if that is a fork of the target.
    fork: Option<String>,
    /// The branch's open pull request.
    existing: Option<Listed>,
}

/// A repository on a forge.
#[derive(PartialEq)]
struct Hosted {
    host: String,
    owner: String,
    name: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Listed {
    url: String,
    is_cross_repository: bool,
    head_repository_owner: Option<Owner>,
    body: String,
    comments: Option<Vec<Comment>>,
}

#[derive(Deserialize)]
struct Comment {
    body: String,
}

#[derive(Deserialize)]
struct Owner {
    login: String,
}

impl<'a> Destination<'a> {
    /// Everything that can be known to fail is found here, before the gates run and anything is pushed.
    pub fn find(
        repo: &'a Repo,
        remote: &'a str,
        feature: &'a FeatureName,
        base: Option<&str>,
    ) -> Result<Self> {
        if which::which("gh").is_err() {
            bail!(
                Problem::new("'gh' is not on PATH")
                    .hint("install it from https://cli.github.com, or use `--merge`")
            );
        }
        let branch = repo.remote_branch(remote, &feature.branch_ref());
        let branch = branch.hint("check `git remote -v`, or name another with `--remote`")?;
        if branch.is_default {
            let default = Problem::new(format!("'{}' is the default branch of '{remote}'", feature.branch()));
            bail!(default.hint("git-ralph never pushes that; change the remote's default branch"));
        }
        let theirs = branch.tip;

        // By default `gh` prefers any remote named "upstream", and would open the pull request there
        // unasked.
        let is_default =
            |name: &String| setting(repo, &format!("remote.{name}.gh-resolved")).as_deref() == Some("base");
        let asked = remotes(repo).find(is_default).or_else(|| upstream(repo, base?).0);
        let (pushed, target) =
            (Hosted::at(repo, remote)?, Hosted::at(repo, asked.as_deref().unwrap_or(remote))?);
        let fork = pushed.filter(|pushed| Some(pushed) != target.as_ref()).map(|pushed| pushed.owner);
        let destination = Self { repo, remote, feature, theirs, target, fork, existing: None };
        Ok(Self { existing: destination.look_up()?, ..destination })
    }

    /// Returns the pull request's address.
    pub fn open(self, base: &str, tip: Oid, page: &Page) -> Result<String> {
        self.push(tip)?;
        if let Some(existing) = &self.existing {
            return self.follow_up(existing, page).map(|()| existing.url.clone());
        }
        let head =
            self.fork.as_ref().map(|owner| format!("{owner}:")).unwrap_or_default() + &self.feature.branch();
        let create = self.gh("create").args(["--base", &upstream(self.repo, base).1, "--head", &head]);
        let address = post(create.args(["--title", &page.title]), page, "opened no pull request")?;
        Ok(address.lines().last().unwrap_or_default().into())
    }

    /// Add the new text as a comment. The description is left alone, since it is about an older tip and a
    /// person may have edited it.
    fn follow_up(&self, existing: &Listed, page: &Page) -> Result<()> {
        let mut said =
            existing.comments.iter().flatten().map(|comment| &comment.body).chain([&existing.body]);
        if !said.any(|text| text.replace('\r', "").contains(page.body.trim())) {
            post(self.gh("comment").arg(&existing.url), page, "did not add its proof to the pull request")?;
        }
        Ok(())
    }

    fn gh(&self, action: &str) -> Cmd {
        let gh = Cmd::new("gh").dir(self.repo.checkout().unwrap_or(self.repo.common_dir()));
        gh.args(["pr", action]).args(self.target.as_ref().map(|target| format!("--repo={target}")))
    }

    fn look_up(&self) -> Result<Option<Listed>> {
        let list = self.gh("list").args(["--head", &self.feature.branch()]);
        let listed = list.arg("--json=url,isCrossRepository,headRepositoryOwner,body,comments").run();
        let listed =
            listed.hint("check `gh auth status`, or choose the repository with `gh repo set-default`")?;
        // Anyone's fork may have a branch of the same name.
        let is_ours = |listed: &Listed| match (&self.fork, &listed.head_repository_owner) {
            (None, _) => !listed.is_cross_repository,
            (Some(fork), owner) => owner.as_ref().is_some_and(|owner| owner.login.eq_ignore_ascii_case(fork)),
        };
        let listed: Vec<Listed> = serde_json::from_slice(&listed.stdout)?;
        Ok(listed.into_iter().find(is_ours))
    }

    /// Push the branch. A rebase needs a forced push, which is made only if the new tip has all the work
    /// that it replaces.
    fn push(&self, tip: Oid) -> Result<()> {
        let (repo, remote, branch) = (self.repo, self.remote, self.feature.branch_ref());
        if let Some(theirs) = self.theirs
            && !(repo.has(theirs) && repo.is_merged(theirs, tip)?)
        {
            let name = self.feature.branch();
            let ahead = Problem::new(format!("'{name}' on '{remote}' has work that is not here"));
            bail!(
                ahead.hint(format!(
                    "bring it in with `git switch {name} && git pull --rebase {remote} {name}`"
                ))
            );
        }
        repo.push_branch(remote, &branch, self.theirs, tip)
            .hint("nothing is lost; mend that and finish again")
    }
}

fn post(gh: Cmd, page: &Page, failure: &str) -> Result<String> {
    let output = gh.args(["--body-file", "-"]).input(&*page.body).output()?;
    if !output.succeeded() {
        let failed = format!("the branch is pushed, but gh {failure}: {}", output.stderr);
        bail!(Problem::new(failed).hint("mend that, and finish again"));
    }
    Ok(output.text())
}

fn remotes(repo: &Repo) -> impl Iterator<Item = String> {
    repo.gix().remote_names().into_iter().map(|name| name.to_string())
}

fn setting(repo: &Repo, key: &str) -> Option<String> {
    repo.gix().config_snapshot().string(key).map(|value| value.to_string())
}

/// The remote that a base such as `main` or `origin/main` comes from, and its name there.
fn upstream(repo: &Repo, base: &str) -> (Option<String>, String) {
    let tracked = |key| setting(repo, &format!("branch.{base}.{key}"));
    match (tracked("remote").filter(|remote| remote != "."), tracked("merge"), base.split_once('/')) {
        (Some(remote), Some(merge), _) => (Some(remote), merge.trim_start_matches("refs/heads/").into()),
        (.., Some((remote, name))) if remotes(repo).any(|known| known == remote) => {
            (Some(remote.into()), name.into())
        }
        _ => (None, base.into()),
    }
}

impl Hosted {
    fn at(repo: &Repo, remote: &str) -> Result<Option<Self>> {
        let url = repo.remote_url(remote)?;
        let Ok(url) = gix::Url::try_from(url.as_str()) else { return Ok(None) };
        let path = url.path.to_string();
        let names = path.trim_matches('/').trim_end_matches(".git").split_once('/');
        Ok(url.host().zip(names).map(|(host, (owner, name))| {
            let real = (url.scheme == gix::url::Scheme::Ssh).then(|| behind_alias(host)).flatten();
            Self { host: real.unwrap_or(host.into()), owner: owner.to_lowercase(), name: name.to_lowercase() }
        }))
    }
}

/// The real host behind an SSH alias, which people with two accounts on one forge use.
fn behind_alias(host: &str) -> Option<String> {
    let settings = Cmd::new("ssh").args(["-G", "--", host]).run().ok()?.text();
    settings.lines().find_map(|line| line.strip_prefix("hostname ")).map(Into::into)
}

impl fmt::Display for Hosted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}/{}", self.host, self.owner, self.name)
    }
}
