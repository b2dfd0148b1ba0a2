//! Who commits, and making commits for which no hook runs.
//!
//! Git is asked once for the identity and the settings, since gix sees neither `git -c` nor the system
//! file of every installation. It makes the commit too if it must be signed or has another encoding.
//! Otherwise gix does, since a `git commit-tree` for each commit would more than double the time of
//! rebasing a long feature.

use std::{env, ffi::OsStr, fs, os::unix::ffi::OsStrExt};

use anyhow::{Context, Result, ensure};
use gix::{
    actor::{Signature, SignatureRef},
    bstr::BStr,
    config::Boolean,
    date::{Time, parse::TimeBuf},
};

use super::{Repo, identity::Committer};
use crate::{
    error::{Hint, Problem},
    hash::Oid,
    process::Cmd,
};

impl Committer {
    fn ask(repo: &Repo) -> Result<Self> {
        let (author, committer) =
            (identity(repo, "GIT_AUTHOR_IDENT")?, identity(repo, "GIT_COMMITTER_IDENT")?);
        let mut found = Self { author, committer, signs: false, names_encoding: false, names_hooks: false };
        for record in repo.git(["config", "-z", "--list"]).run()?.records() {
            match record.split_once('\n').unwrap_or((&record, "true")) {
                ("commit.gpgsign", value) => found.signs = Boolean::try_from(BStr::new(value))?.0,
                ("i18n.commitencoding", _) => found.names_encoding = true,
                (key, _) => found.names_hooks |= key == "core.hookspath" || key.starts_with("hook."),
            }
        }
        Ok(found)
    }
}

fn identity(repo: &Repo, variable: &str) -> Result<Signature> {
    let said = repo.git(["var", variable]).output()?;
    if !said.succeeded() {
        let why = said.stderr.lines().last().unwrap_or_default().trim_start_matches("fatal: ");
        let unknown = Problem::new(format!("git has no identity to commit with: {why}"))
            .hint("git config --global user.name \"Your Name\"")
            .hint("git config --global user.email you@example.com");
        return Err(unknown.into());
    }
    Ok(SignatureRef::from_bytes(said.stdout.trim_ascii_end())?.to_owned()?)
}

/// The signature with the present time, unless the user has fixed one.
fn dated(signature: &Signature, variable: &str) -> Signature {
    let is_fixed = env::var_os(variable).is_some_and(|date| !date.is_empty());
    Signature { time: if is_fixed { signature.time } else { Time::now_local_or_utc() }, ..signature.clone() }
}

impl Repo {
    pub(super) fn committer(&self) -> Result<&Committer> {
        if let Some(known) = self.committer_cache().get() {
            return Ok(known);
        }
        let found = Committer::ask(self)?;
        Ok(self.committer_cache().get_or_init(|| found))
    }

    /// Fail unless git knows who commits.
    pub fn require_identity(&self) -> Result<()> {
        self.committer().map(drop)
    }

    pub fn committer_email(&self) -> Result<String> {
        Ok(self.committer()?.committer.email.to_string())
    }

    /// The user's name and address, or nothing if git has no identity.
    pub fn user_names(&self) -> Vec<String> {
        let names = |user: &Committer| vec![user.author.name.to_string(), user.author.email.to_string()];
        self.committer().map(names).unwrap_or_default()
    }

    /// Make a commit as `git commit` does where there is no hook. The author is the user unless given.
    pub fn commit_tree(
        &self,
        tree: Oid,
        parent: Oid,
        message: &[u8],
        author: Option<Signature>,
    ) -> Result<Oid> {
        let user = self.committer()?;
        let author = author.unwrap_or_else(|| dated(&user.author, "GIT_AUTHOR_DATE"));
        if user.signs || user.names_encoding {
            let commit = self
                .git(["commit-tree", "-p", &parent.to_string(), &tree.to_string()])
                .args(user.signs.then_some("-S"))
                .env("GIT_AUTHOR_NAME", OsStr::from_bytes(&author.name))
                .env("GIT_AUTHOR_EMAIL", OsStr::from_bytes(&author.email))
                .env("GIT_AUTHOR_DATE", format!("@{}", author.time.to_str(&mut TimeBuf::default())));
            return self
                .commit_through_git(commit, message)
                .hint("the work is kept; fix this, then `git ralph run`");
        }
        let commit = gix::objs::Commit {
            tree: tree.0,
            parents: [parent.0].into(),
            author,
            committer: dated(&user.committer, "GIT_COMMITTER_DATE"),
            encoding: None,
            message: message.into(),
            extra_headers: Vec::new(),
        };
        Ok(self.shielded(self.write_object(commit)?))
    }

    /// The commit made again with a signature, if the user signs.
    pub(super) fn signed_if_wanted(&self, commit: Oid) -> Result<Oid> {
        let (true, Some(parent)) = (self.committer()?.signs, self.parent_of(commit)?) else {
            return Ok(commit);
        };
        let unsigned = self.gix().find_commit(commit.0)?;
        let author = unsigned.author()?.to_owned()?;
        self.commit_tree(self.tree_of(commit)?, parent, unsigned.message_raw()?, Some(author))
    }

    fn commit_through_git(&self, commit: Cmd, message: &[u8]) -> Result<Oid> {
        let file = tempfile::NamedTempFile::new()?;
        fs::write(&file, message)?;
        let made = commit.arg("-F").arg(file.path()).output_within(&self.signing_timeout())?;
        let made = made.context("the commit was not signed in time; the key may be locked")?;
        ensure!(made.succeeded(), "git refused the commit: {}", made.stderr);
        Ok(self.shielded(made.text().parse()?))
    }
}
