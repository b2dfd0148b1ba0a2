//! Seatbelt, the sandbox of macOS, which `sandbox-exec` applies from a profile.
//!
//! It has not been tried on a Mac. Like every back end it must pass a trial before a run trusts it.

use std::{ffi::OsString, path::Path};

use super::policy::Policy;
use crate::process::{Cmd, Launcher};

/// Of the rules that match, the last one holds.
const BASE: &str = r#"(version 1)
(deny default)
(allow process-exec process-fork sysctl-read pseudo-tty user-preference-read)
(allow signal process-info* mach-priv-task-port (target same-sandbox))
(allow ipc-posix-sem ipc-posix-shm iokit-open iokit-get-properties)
(allow network* system-socket)
(allow file-read* file-map-executable)
(allow file-write-data file-ioctl
  (literal "/dev/null" "/dev/zero" "/dev/tty" "/dev/ptmx" "/dev/dtracehelper")
  (regex #"^/dev/(fd/|ttys)[0-9]+$"))
(allow mach-lookup (global-name
  "com.apple.FSEvents"
  "com.apple.PowerManagement.control"
  "com.apple.SecurityServer"
  "com.apple.SystemConfiguration.DNSConfiguration"
  "com.apple.SystemConfiguration.configd"
  "com.apple.bsd.dirhelper"
  "com.apple.cfprefsd.agent"
  "com.apple.cfprefsd.daemon"
  "com.apple.logd"
  "com.apple.networkd"
  "com.apple.ocspd"
  "com.apple.system.logger"
  "com.apple.system.notification_center"
  "com.apple.system.opendirectoryd.libinfo"
  "com.apple.system.opendirectoryd.membership"
  "com.apple.trustd.agent"))
"#;

pub(super) fn launcher(policy: &Policy) -> Launcher {
    let (profile, parameters) = profile(policy);
    // A program of that name elsewhere on PATH could be anyone's.
    Launcher::AroundJob(Cmd::new("/usr/bin/sandbox-exec").args(["-p", &profile]).args(parameters).arg("--"))
}

/// The profile, and the options that define its parameters. As a parameter, a path needs no quoting.
fn profile(policy: &Policy) -> (String, Vec<OsString>) {
    let (mut profile, mut parameters) = (BASE.to_owned(), Vec::new());
    let mut add = |rules: &[&str], path: &Path| {
        let name = format!("PATH_{}", parameters.len());
        for rule in rules {
            profile += &rule.replace("PATH", &format!("(subpath (param \"{name}\"))"));
            profile.push('\n');
        }
        parameters.push([format!("-D{name}=").as_ref(), path.as_os_str()].into_iter().collect());
    };
    let temp = policy.shared_temp.iter().map(|path| (path.as_path(), true));
    for (path, is_writable) in temp.chain(policy.layers()) {
        add(&[if is_writable { "(allow file-write* PATH)" } else { "(deny file-write* PATH)" }], path);
    }
    policy.veiled.iter().for_each(|path| add(&["(deny file-read-data PATH)"], path));
    policy.unveiled().for_each(|path| add(&["(allow file-read-data PATH)"], path));
    for path in policy.unreadable() {
        add(
            &["(deny file-read-data file-write* PATH)", "(deny network-outbound (remote unix-socket PATH))"],
            path,
        );
    }
    (profile, parameters)
}

#[cfg(test)]
mod tests {
    use super::{Policy, profile};

    #[test]
    fn the_profile_names_each_path_by_a_parameter() {
        let (profile, parameters) = profile(&Policy {
            writable: vec![
                "/private/tmp/t/agent-0".into(),
                "/Users/me/a \"quoted\" name".into(),
                "/private/var/tmp/ours/a".into(),
            ],
            veiled: Some("/private/var/tmp/ours".into()),
            shared_temp: vec!["/private/tmp".into()],
            protected: vec!["/private/tmp/t".into(), "/Users/me".into()],
            hidden: vec!["/Users/me/.ssh".into()],
            sockets: vec!["/private/var/run/docker.sock".into()],
            ..Policy::default()
        });
        insta::assert_snapshot!(profile + &parameters.join("\n".as_ref()).to_string_lossy());
    }
}
