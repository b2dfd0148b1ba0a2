//! Which repository a feature's pull request goes to, and on what kind of forge.

use anyhow::{Result, bail};

use super::{api::Forge, github::GitHub, gitlab::GitLab, hosted::Hosted};
use crate::{config::Settings, error::Problem, git::Repo};

/// The forge for a branch that is pushed to `remote`, and is to be merged into `base`.
pub fn choose(repo: &Repo, remote: &str, base: Option<&str>) -> Result<Box<dyn Forge>> {
    // By default `gh` prefers any remote named "upstream", and would open the pull request there unasked.
    let is_default = |name: &String| {
        let chosen = |client| setting(repo, &format!("remote.{name}.{client}-resolved"));
        ["gh", "glab"].into_iter().filter_map(chosen).any(|role| role.split(':').next() == Some("base"))
    };
    let asked = remotes(repo).find(is_default).or_else(|| upstream(repo, base?).0);
    let target = Hosted::at(repo, asked.as_deref().unwrap_or(remote))?;
    let fork = Hosted::at(repo, remote)?.filter(|pushed| Some(pushed) != target.as_ref());
    let timeout = Settings::without_detection(repo)?.timeout_for_remotes();
    Ok(match target {
        Some(target) if GitLab::serves(&target, &timeout)? => {
            require("glab", "https://gitlab.com/gitlab-org/cli")?;
            Box::new(GitLab::new(target, fork, timeout))
        }
        target => {
            require("gh", "https://cli.github.com")?;
            Box::new(GitHub::new(repo, target, fork, timeout))
        }
    })
}

/// The remote that a base such as `main` or `origin/main` comes from, and its name there.
pub fn upstream(repo: &Repo, base: &str) -> (Option<String>, String) {
    let tracked = |key| setting(repo, &format!("branch.{base}.{key}"));
    match (tracked("remote").filter(|remote| remote != "."), tracked("merge"), base.split_once('/')) {
        (Some(remote), Some(merge), _) => (Some(remote), merge.trim_start_matches("refs/heads/").into()),
        (.., Some((remote, name))) if remotes(repo).any(|known| known == remote) => {
            (Some(remote.into()), name.into())
        }
        _ => (None, base.into()),
    }
}

fn require(program: &str, source: &str) -> Result<()> {
    if which::which(program).is_err() {
        bail!(Problem::new(format!("'{program}' is not on PATH")).hint(format!("install it from {source}")));
    }
    Ok(())
}

fn remotes(repo: &Repo) -> impl Iterator<Item = String> {
    repo.gix().remote_names().into_iter().map(|name| name.to_string())
}

fn setting(repo: &Repo, key: &str) -> Option<String> {
    repo.gix().config_snapshot().string(key).map(|value| value.to_string())
}
