//! Bubblewrap, which enforces a policy with mounts in a namespace of its own.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::LazyLock,
};

use anyhow::{Context, Result};

use super::policy::{Policy, accelerators, is_under_any};
use crate::{
    files::{self, entries},
    process::{Cmd, Launcher, ROOT_CAPABILITIES},
};

const SSH_SETTINGS: &str = "/etc/ssh/ssh_config.d";

/// The program that is appended becomes process 1. Nothing inside can stop or kill that one, and when
/// it ends the kernel kills the rest.
pub(super) fn launcher(policy: &Policy, overlays_temp: bool) -> Result<Launcher> {
    static PROGRAM: LazyLock<Option<PathBuf>> = LazyLock::new(|| which::which("bwrap").ok());
    let mut cmd = Cmd::new(PROGRAM.as_ref().context("'bwrap' is not on PATH")?)
        .args(["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"])
        .args(["--unshare-pid", "--unshare-ipc", "--as-pid-1", "--chdir", "/", "--cap-drop", "ALL"]);
    let mount = |cmd: Cmd, how: &str, path: &Path| cmd.arg(how).args([path, path]);

    if rustix::process::geteuid().is_root() {
        cmd = cmd.args(ROOT_CAPABILITIES.iter().flat_map(|name| ["--cap-add".into(), format!("CAP_{name}")]));
    } else if let Some(copy) = own_ssh_settings(&policy.side)? {
        cmd = cmd.arg("--ro-bind").arg(copy).arg(SSH_SETTINGS);
    }
    for device in accelerators() {
        cmd = mount(cmd, "--dev-bind-try", &device);
    }
    // The new `/dev` has shared memory of its own.
    for temp in policy.shared_temp.iter().filter(|temp| !temp.starts_with("/dev")) {
        cmd = match overlays_temp {
            true => cmd.arg("--overlay-src").arg(temp).arg("--tmp-overlay").arg(temp),
            false => mount(cmd, "--bind", temp),
        };
    }
    // No socket can be reached through an overlay.
    let is_overlaid =
        |path: &&PathBuf| overlays_temp && !path.is_dir() && is_under_any(path, &policy.shared_temp);
    let opened = policy.opened.iter().filter(is_overlaid).map(|path| (path.as_path(), false));
    let layers: Vec<_> = opened.chain(policy.layers()).collect();
    for &(path, is_writable) in &layers {
        let how = match is_writable {
            true if path.starts_with("/dev") => "--dev-bind",
            true => "--bind",
            false => "--ro-bind-try",
        };
        cmd = mount(cmd, how, path);
    }
    if let Some(veiled) = &policy.veiled {
        cmd = policy.unveiled().fold(cmd.arg("--tmpfs").arg(veiled), |cmd, path| mount(cmd, "--bind", path));
        cmd = cmd.arg("--remount-ro").arg(veiled);
    }
    for path in policy.unreadable() {
        cmd = match path.is_dir() {
            true => cmd.arg("--tmpfs").arg(path).arg("--remount-ro").arg(path),
            // No device can be opened on such a mount, so without a stand-in a read is refused.
            false => cmd
                .arg("--ro-bind")
                .arg(policy.stand_ins.get(path).map_or(Path::new("/dev/null"), |it| it))
                .arg(path),
        };
    }
    let depends_on = layers
        .iter()
        .map(|&(path, _)| path.into())
        .chain(policy.unreadable().chain(policy.stand_ins.values()).cloned())
        .collect();
    Ok(Launcher::AroundWatchdog { prefix: cmd, depends_on })
}

/// In a user namespace root's files seem to be nobody's, and `ssh` refuses to start if it must include one
/// that is neither root's nor the user's. So it gets a copy that is the user's.
fn own_ssh_settings(side: &Path) -> Result<Option<PathBuf>> {
    let (originals, copy) = (entries(Path::new(SSH_SETTINGS)), side.join("ssh_config.d"));
    for original in &originals {
        let (Some(name), Ok(text)) = (original.file_name(), fs::read(original)) else { continue };
        files::update_private(&copy.join(name), &text)?;
    }
    Ok((!originals.is_empty() && copy.is_dir()).then_some(copy))
}
