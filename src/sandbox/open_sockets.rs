//! Refusing, unasked, a sandbox that a job could leave by connecting to a socket.
//!
//! Before its ninth version Landlock cannot keep a job from a socket that has a path. A filter on system calls
//! cannot see the path, and one that denied all local sockets would break test runners, browsers and databases.

use std::{os::unix::fs::FileTypeExt, path::Path};

use anyhow::{Result, bail};
use rustix::fs::{Access, access};
use walkdir::WalkDir;

use super::{
    allowed::{Allowed, Job},
    backend::Backend,
    credentials,
    policy::{is_under_any, real},
};
use crate::error::Problem;

/// How far below a hidden folder a socket is looked for, as in `/run/user/1000/podman/podman.sock`.
const DEEPEST: usize = 2;

/// Fail if jobs could reach a socket that should be hidden from them, and that the user has not let through.
pub fn refuse_open_sockets(backend: &Backend, allowed: &Allowed) -> Result<()> {
    if !backend.leaves_sockets_open() {
        return Ok(());
    }
    let opened = real(allowed.read.iter().chain(&allowed.write));
    let has_open_socket = |place: &Path| {
        // As for any credential, allowing a folder above it does not open it.
        let opened = Vec::from_iter(opened.iter().filter(|path| path.starts_with(place)).cloned());
        let entries = WalkDir::new(place).max_depth(DEEPEST).same_file_system(true).into_iter().flatten();
        let mut sockets =
            entries.filter(|entry| entry.file_type().is_socket()).map(|entry| entry.into_path());
        // Connecting takes the right to write. Trying it could start a service.
        sockets.any(|socket| access(&socket, Access::WRITE_OK).is_ok() && !is_under_any(&socket, &opened))
    };
    let mut places = real(credentials::sockets(Job::Gate));
    places.retain(|place| has_open_socket(place));
    if places.is_empty() {
        return Ok(());
    }
    let places: Vec<_> = places.iter().map(|place| format!("'{}'", place.display())).collect();
    let problem = Problem::new(format!(
        "bubblewrap does not work here, and this kernel's Landlock cannot keep an agent from the sockets at {}, \
         through which it could act as you",
        places.join(", ")
    ));
    bail!(
        problem
            .hint("install bubblewrap; on Ubuntu also allow it: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0")
            .hint("or accept that, and keep the rest of the sandbox: git config ralph.sandbox landlock")
    )
}
