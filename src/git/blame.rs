//! Which commit last changed a line.

use std::{ffi::OsStr, os::unix::ffi::OsStrExt};

use anyhow::{Context, Result};
use gix::bstr::{BString, ByteSlice};

use super::Repo;
use crate::{hash::Oid, process::Cmd};

#[derive(Debug)]
pub struct Blame {
    /// `None` if the line is not committed.
    pub commit: Option<Oid>,
    /// The file's path in that commit.
    pub path: BString,
    /// The line's number in that commit.
    pub line: usize,
    pub text: String,
}

impl Repo {
    /// Blame a line of a file that a person named from the current directory, in a revision or else in
    /// the checkout. The inner error is git's reason for having no answer.
    pub fn blame(&self, file: &str, line: usize, revision: Option<&str>) -> Result<Result<Blame, String>> {
        ask(self.git_in_current_dir(["blame"])?, file.as_ref(), line, revision)
    }

    /// Blame a line of a commit's file, whose path is from the top of the tree.
    pub fn blame_in(&self, commit: Oid, path: &[u8], line: usize) -> Result<Option<Blame>> {
        Ok(ask(self.git(["blame"]), OsStr::from_bytes(path), line, Some(&commit.to_string()))?.ok())
    }
}

fn ask(blame: Cmd, file: &OsStr, line: usize, revision: Option<&str>) -> Result<Result<Blame, String>> {
    let blame = blame.args(["--porcelain", "--no-textconv", &format!("-L{line},{line}")]).args(revision);
    let output = blame.arg("--").arg(file).output()?;
    if !output.succeeded() {
        return Ok(Err(output.stderr));
    }
    let field = |name: &str| output.stdout.lines().find_map(|line| line.strip_prefix(name.as_bytes()));
    let parse = || {
        let mut header = field("")?.to_str().ok()?.split(' ');
        Some(Blame {
            commit: Some(header.next()?.parse::<Oid>().ok()?).filter(|commit| !commit.0.is_null()),
            path: gix::quote::ansi_c::undo(field("filename ")?.as_bstr()).ok()?.0.into_owned(),
            line: header.next()?.parse().ok()?,
            text: field("\t")?.to_str_lossy().into(),
        })
    };
    parse().context("cannot read the answer of `git blame`").map(Ok)
}
