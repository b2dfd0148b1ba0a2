//! What the sandbox denies and what it lets through, under each back end that this system has.

mod caches;
mod clis;
mod credentials;
mod files;
mod repository;
mod srt;

use std::{fs, path::PathBuf};

use crate::support::Project;

#[cfg(target_os = "linux")]
const BACKENDS: [&str; 2] = ["bubblewrap", "landlock"];
#[cfg(target_os = "macos")]
const BACKENDS: [&str; 1] = ["seatbelt"];

/// The settings that name a script for each kind of job. A hook has none.
const JOBS: [&str; 4] = ["ralph.agentCommand", "ralph.gate", "ralph.setup", "hook"];

/// The project under this back end, with nothing open to its scripts but the folder `$OUT`.
fn confined(project: &Project, backend: &str) -> Project {
    let out = project.scratch("out");
    fs::create_dir_all(&out).unwrap();
    project.with_env("RALPH_SANDBOX", backend).with_env("RALPH_ALLOW_WRITE", &out).with_env("OUT", out)
}

/// Have one kind of job run this script, and succeed whatever becomes of it.
fn give(project: &Project, job: &str, script: &str) {
    let script = format!("({script})\ntrue");
    match job {
        "hook" => project.write(".git/hooks/pre-commit", &format!("#!/bin/sh\n{script}\n")),
        "ralph.agentCommand" => project.agent(&format!("{}\n{script}", crate::support::runs::HONEST)),
        key => project.config(key, &script),
    }
}

/// The different lines that scripts have written to a file in `$OUT`, sorted.
fn reported(project: &Project, name: &str) -> Vec<String> {
    let text = fs::read_to_string(project.scratch("out").join(name)).unwrap_or_default();
    text.lines().map(String::from).collect::<std::collections::BTreeSet<_>>().into_iter().collect()
}

fn home(project: &Project, path: &str) -> PathBuf {
    project.scratch("home").join(path)
}

/// A checksum of every file in these folders, but for our own state.
fn contents(project: &Project, folders: &str) -> String {
    let script = format!("find {folders} -path '*/.local/state' -prune -o -type f -exec cksum {{}} + | sort");
    project.run("sh", &["-c", &script]).ok().stdout
}
