//! Trying a back end before it is trusted.

use std::{fs, sync::Mutex, time::Duration};

use anyhow::{Result, ensure};

use super::{
    backend::Backend,
    policy::{Policy, shared_temp},
};
use crate::{
    error::Problem,
    process::{Cmd, Ended, Flow, Limits, Scope, supervise},
    threads::Locked,
};

const SCRIPT: &str = r#"true > open/file || exit
if (true > closed) 2> /dev/null; then echo "it let a job write outside its folder"; exit 1; fi
if (read -r line < secret) 2> /dev/null; then echo "it let a job read a hidden file"; exit 1; fi"#;

const LIMITS: Limits = Limits { wall: Duration::from_secs(120), silence: None };

/// The back ends that need no setting, the best first.
pub fn native_backends() -> Vec<Backend> {
    let bubblewrap = |overlays_temp| Backend::Bubblewrap { overlays_temp };
    match cfg!(target_os = "macos") {
        true => vec![Backend::Seatbelt],
        false => vec![bubblewrap(true), bubblewrap(false), Backend::Landlock],
    }
}

/// The first of these that keeps a job to a policy here. None is tried twice.
pub fn first_that_works(backends: &[Backend]) -> Result<Backend> {
    static TRIED: Mutex<Vec<(Backend, Option<String>)>> = Mutex::new(Vec::new());
    let (mut tried, mut reasons) = (TRIED.locked(), std::collections::BTreeMap::new());
    for backend in backends {
        if !tried.iter().any(|(known, _)| known == backend) {
            let failure = try_out(backend).err().map(|error| format!("{error:#}"));
            tried.push((backend.clone(), failure));
        }
        match tried.iter().find_map(|(known, failure)| failure.clone().filter(|_| known == backend)) {
            Some(failure) => reasons.insert(backend.to_string(), failure),
            None => return Ok(backend.clone()),
        };
    }
    let reasons: String = reasons.iter().map(|(name, why)| format!("\n{name}: {why}")).collect();
    Err(Problem::new(format!("no sandbox works here{reasons}"))
        .hint("on Linux, install bubblewrap and leave ralph.sandbox unset")
        .hint("or let agents change and read all that you can: git config ralph.sandbox off")
        .into())
}

fn try_out(backend: &Backend) -> Result<()> {
    if !backend.denies_by_default() {
        return Ok(());
    }
    let folder = tempfile::tempdir()?;
    let dir = folder.path().canonicalize()?;
    fs::create_dir(dir.join("open"))?;
    fs::write(dir.join("secret"), "made up\n")?;
    let policy = Policy {
        writable: vec![dir.join("open")],
        shared_temp: shared_temp(),
        protected: vec![dir.clone()],
        hidden: vec![dir.join("secret")],
        side: dir.clone(),
        ..Policy::default()
    };
    let scope = Scope { launcher: backend.launcher(&policy)?, dir: dir.clone(), ..Scope::default() };
    let mut said = Vec::new();
    let ended = supervise(&Cmd::shell(SCRIPT), &scope, LIMITS, &dir.join("log"), &mut |_, line| {
        said.push(line.to_owned());
        Flow::Continue
    })?;
    ensure!(ended == Ended::Exited(0), "{} ({ended})", said.join(" "));
    Ok(())
}
