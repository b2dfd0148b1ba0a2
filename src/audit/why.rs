//! From a line to the attempt that wrote it.

use std::{ffi::OsStr, os::unix::ffi::OsStrExt, time::Duration};

use anyhow::{Context, Result, bail};
use gix::bstr::{BString, ByteSlice};
use serde::Serialize;
use similar::{DiffOp, TextDiff};

use super::{Provenance, Standing, Tie, Trail, history::git_here, log::Logged};
use crate::{error::Problem, git::Repo, hash::Oid, process::Cmd};

/// How many features' branches are tried for a line that the checkout lacks.
const BRANCHES: &str = "--count=20";

/// A line, and the commit that last changed it.
#[derive(Debug, Serialize)]
pub struct Line {
    pub file: String,
    pub line: usize,
    pub text: String,
    /// Where the line was looked up, if not in the checkout.
    pub revision: Option<String>,
    /// `None` if it is not committed.
    #[serde(skip)]
    commit: Option<Oid>,
    /// Its path and number in that commit.
    #[serde(skip)]
    was: (BString, usize),
}

impl Line {
    /// Work lands on branches and not in the checkout, so those are tried for a line that it lacks.
    pub fn blame(repo: &Repo, file: &str, line: usize, revision: Option<&str>) -> Result<Self> {
        let at = |revision: Option<&str>| {
            let found = Self::ask(git_here(repo, [])?, file.as_ref(), line, revision)?;
            anyhow::Ok(found.map(|found| Self { revision: revision.map(Into::into), ..found }))
        };
        if let Some(name) = revision
            && (name.starts_with('-') || repo.resolve(name)?.is_none())
        {
            bail!(Problem::usage(format!("'{name}' is no branch or commit")).hint("see `git branch --all`"));
        }
        let refusal = match at(revision)? {
            Ok(found) => return Ok(found),
            Err(refusal) => refusal,
        };
        if revision.is_none() {
            let list =
                repo.git(["for-each-ref", "--sort=-committerdate", "--format=%(refname:short)", BRANCHES]);
            let branches = list.args(["refs/ralph/waiting/", "refs/heads/ralph/", "refs/remotes/*/ralph/*"]);
            for branch in branches.run()?.text().lines() {
                if let Ok(found) = at(Some(branch))? {
                    return Ok(found);
                }
            }
        }
        let cannot =
            Problem::new(format!("cannot find '{file}:{line}': {}", refusal.trim_start_matches("fatal: ")));
        bail!(cannot.hint("give a file that git tracks, and a revision if it is not checked out: git ralph why FILE:LINE BRANCH"))
    }

    /// The inner error is git's reason for having no answer.
    fn ask(git: Cmd, file: &OsStr, line: usize, revision: Option<&str>) -> Result<Result<Self, String>> {
        let blame =
            git.args(["blame", "--porcelain", "--no-textconv", &format!("-L{line},{line}")]).args(revision);
        let output = blame.arg("--").arg(file).output()?;
        if !output.succeeded() {
            return Ok(Err(output.stderr));
        }
        let field = |name: &str| output.stdout.lines().find_map(|line| line.strip_prefix(name.as_bytes()));
        let parse = || {
            let mut header = field("")?.to_str().ok()?.split(' ');
            let commit = Some(header.next()?.parse::<Oid>().ok()?).filter(|commit| !commit.0.is_null());
            let path = gix::quote::ansi_c::undo(field("filename ")?.as_bstr()).ok()?.0.into_owned();
            let (file, text) = (file.to_string_lossy().into(), field("\t")?.to_str_lossy().into());
            Some(Self { file, line, text, revision: None, commit, was: (path, header.next()?.parse().ok()?) })
        };
        parse().context("cannot read the answer of `git blame`").map(Ok)
    }
}

#[derive(Debug, Serialize)]
pub struct Why {
    #[serde(flatten)]
    pub line: Line,
    #[serde(flatten)]
    pub origin: Origin,
}

#[derive(Debug, Serialize)]
#[serde(untagged)]
pub enum Origin {
    Attempt {
        #[serde(flatten)]
        logged: Box<Logged>,
        body: String,
        acceptance: Vec<String>,
        /// Those that came before it and did not land, newest first.
        failed_attempts: Vec<Logged>,
    },
    /// No attempt wrote it or, in a squash whose parts are gone, any of several may have.
    Commit {
        /// Always null, so that every answer has the field.
        task: (),
        commit: Option<Oid>,
        title: Option<String>,
        standing: Standing,
        candidates: Vec<Logged>,
    },
}

impl Why {
    pub fn of(trail: &Trail, line: Line) -> Result<Self> {
        let Some(commit) = line.commit else {
            let (commit, title, candidates) = Default::default();
            return Ok(Self {
                line,
                origin: Origin::Commit { task: (), commit, title, standing: Standing::None, candidates },
            });
        };
        let at = trail.provenance(commit)?;
        let origin = match authors(trail, &at, &line)?.as_slice() {
            [tie] => {
                let task = trail.view.try_task(tie.name().0)?;
                let (body, acceptance) = task.map(|task| (task.body, task.acceptance)).unwrap_or_default();
                let before = tie.attempt().map_or(Ok(Vec::new()), |attempt| trail.before(attempt))?;
                let failed_attempts = before.iter().map(|it| Logged::of(trail, it)).collect::<Result<_>>()?;
                Origin::Attempt {
                    logged: Logged::found(trail, tie, &at)?.into(),
                    body,
                    acceptance,
                    failed_attempts,
                }
            }
            ties => Origin::Commit {
                task: (),
                commit: Some(commit),
                title: Some(at.commit.subject().into()),
                standing: at.standing,
                candidates: ties.iter().map(|tie| Logged::found(trail, tie, &at)).collect::<Result<_>>()?,
            },
        };
        Ok(Self { line, origin })
    }
}

/// Of a squash's attempts, the one that wrote the line: the blame goes on in the commits that were
/// squashed. If those are gone it may be any; if they lack the line, the squash itself added it.
fn authors<'a>(trail: &Trail, at: &'a Provenance, line: &Line) -> Result<Vec<&'a Tie>> {
    let (repo, (path, number)) = (trail.repo(), &line.was);
    let ties: Vec<_> = at.ties.iter().filter(|tie| tie.is_author()).collect();
    let is_as_landed = |tie: &Tie| tie.attempt().is_none_or(|it| it.commit == Some(at.commit.id));
    if ties.iter().all(|tie| is_as_landed(tie)) && ties.len() <= 1 {
        return Ok(ties);
    }
    let squashed = repo.read_text(at.commit.id, path.as_bstr())?.unwrap_or_default();
    let mut may_be_theirs = false;
    for tie in &ties {
        let Some(tip) = original(repo, tie, at.commit.id)? else {
            may_be_theirs = true;
            continue;
        };
        let text = repo.read_text(tip, path.as_bstr())?.unwrap_or_default();
        let Some(number) = same_line(&squashed, *number, &text) else { continue };
        may_be_theirs = true;
        let found = Line::ask(repo.git([]), OsStr::from_bytes(path), number, Some(&tip.to_string()))?;
        let Some(commit) = found.ok().and_then(|found| found.commit) else { continue };
        let named = trail.direct_ties(&super::Commit::read(repo, commit)?)?;
        let wrote = |tie: &&&Tie| {
            named.iter().any(|other| other.is_author() && other.name() == tie.name())
                || tie.attempt().is_some_and(|attempt| attempt.snapshot == Some(commit))
        };
        if let Some(author) = ties.iter().find(wrote) {
            return Ok(vec![author]);
        }
    }
    Ok(if may_be_theirs { ties } else { Vec::new() })
}

/// A commit other than `squash` that has an attempt's work on top.
fn original(repo: &Repo, tie: &Tie, squash: Oid) -> Result<Option<Oid>> {
    let recorded = tie.attempt().into_iter().flat_map(|attempt| [attempt.commit, attempt.snapshot]);
    if let Some(commit) = recorded.flatten().find(|&commit| repo.has(commit)) {
        return Ok(Some(commit));
    }
    let search = repo.git(["rev-list", "-1", "--branches", "--remotes", "--tags", &format!("^{squash}")]);
    let found = search.arg(format!("--grep=^Ralph-Task: {}", tie.name().0)).run()?.text();
    Ok(found.parse().ok())
}

/// The number that a line of `one` has in `other`, counting from 1.
fn same_line(one: &str, number: usize, other: &str) -> Option<usize> {
    let [one, other] = [one, other].map(|text| text.lines().collect::<Vec<_>>());
    let diff = TextDiff::configure().timeout(Duration::from_secs(2)).diff_slices(&one, &other);
    diff.ops().iter().find_map(|op| match *op {
        DiffOp::Equal { old_index, new_index, len }
            if (old_index + 1..=old_index + len).contains(&number) =>
        {
            Some(number - old_index + new_index)
        }
        _ => None,
    })
}
