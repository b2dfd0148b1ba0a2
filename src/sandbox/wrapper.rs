//! A command of the user's own as the sandbox. It is told the policy in three variables.

use std::path::PathBuf;

use anyhow::Result;

use super::policy::Policy;
use crate::{
    error::Problem,
    process::{Cmd, Launcher},
};

pub(super) fn launcher(line: &str, policy: &Policy) -> Result<Launcher> {
    let line = line.trim();
    let (program, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
    let program = match which::which(program) {
        Ok(path) => shlex::try_quote(&path.to_string_lossy())?.into_owned(),
        Err(_) => program.to_owned(),
    };
    let paths = |paths: &[PathBuf]| {
        std::env::join_paths(paths).map_err(|_| {
            Problem::new("a path with ':' in it cannot be passed to the sandbox wrapper")
                .hint("move the clone, or unset the wrapper with `git config --unset ralph.sandbox`")
        })
    };
    Ok(Launcher::AroundJob(
        Cmd::shell(&format!("{program} {rest} \"$@\""))
            .arg("ralph.sandbox")
            .env("RALPH_READ_ONLY", paths(&policy.protected)?)
            .env("RALPH_HIDDEN", paths(&Vec::from_iter(policy.unreadable().cloned()))?)
            .env("RALPH_WRITABLE", paths(&policy.writable)?),
    ))
}
