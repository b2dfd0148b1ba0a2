//! Landlock, which can only grant rights, each for all that is under a path.
//!
//! So a file is hidden by granting everything beside it, and beside each folder above it. What appears in
//! one of those folders while a job runs is hidden from that job too.

use std::path::{Path, PathBuf};

use super::policy::{Policy, accelerators, all_but, real};
use crate::{
    process::{Launcher, Restriction},
    words::Words,
};

/// The devices that any program may expect. Through the others root could read a whole disk.
const DEVICES: Words = Words("null zero full random urandom tty ptmx pts");

pub(super) fn launcher(policy: &Policy) -> Launcher {
    let devices = real(DEVICES.iter().map(|name| Path::new("/dev").join(name)).chain(accelerators()));
    let holds = |folder: &Path, paths: &[PathBuf]| paths.iter().any(|path| path.starts_with(folder));
    // A folder that is granted cannot have a protected part. Jobs then have only their own `TMPDIR`.
    let temp = policy.shared_temp.iter().filter(|temp| !holds(temp, &policy.protected));
    let write: Vec<_> = policy.writable.iter().chain(temp).chain(&devices).cloned().collect();

    let holes = [policy.hidden.as_slice(), policy.veiled.as_slice(), &["/dev".into()]].concat();
    let in_dev = write.iter().chain(&policy.shared_temp).filter(|path| path.starts_with("/dev"));
    let read = all_but(Path::new("/"), &holes).into_iter().chain(policy.unveiled().cloned());
    let read = read.chain(in_dev.flat_map(|path| all_but(path, &policy.hidden)));

    let closed: Vec<_> = policy.unreadable().cloned().collect();
    let connect = if Restriction::covers_sockets() { all_but(Path::new("/"), &closed) } else { Vec::new() };
    Launcher::Restricted(Restriction {
        read: read.map(Into::into).collect(),
        write: write.iter().map(Into::into).collect(),
        connect: connect.into_iter().map(Into::into).collect(),
    })
}
