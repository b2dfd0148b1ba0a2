//! Running jobs under supervision, and telling whether any process of theirs is left.

use std::{fs, time::Duration};

use git_ralph::process::{self, Cmd, Ended, Flow, Limits, Scope, Stream};

use crate::support::{BINARY, Project};

/// Limits that only turn a hang into a failure.
pub const PATIENT: Limits = Limits { wall: Duration::from_secs(120), silence: None };

/// A scope with the project's environment and no other.
pub fn scope_of(project: &Project) -> Scope {
    process::use_watchdog(BINARY);
    let cleared = std::env::vars_os().map(|(name, _)| (name, None));
    let own = project.env.iter().map(|(name, value)| (name.into(), Some(value.clone())));
    let scratch = project.scratch("scratch");
    fs::create_dir_all(&scratch).unwrap();
    Scope { dir: project.dir.clone(), env: cleared.chain(own).collect(), scratch, ..Scope::default() }
}

/// Supervise a script, and return how it ended and the lines of its stdout.
pub fn watch(
    scope: &Scope,
    limits: Limits,
    script: &str,
    mut react: impl FnMut(&str) -> Flow,
) -> (Ended, Vec<String>) {
    let mut lines = Vec::new();
    let mut on_line = |stream, line: &str| {
        lines.extend((stream == Stream::Stdout).then(|| line.to_owned()));
        react(line)
    };
    let ended =
        process::supervise(&Cmd::shell(script), scope, limits, &scope.scratch.join("log"), &mut on_line);
    (ended.unwrap(), lines)
}

/// Processes that are hard to get rid of, known by an argument that no other test uses.
pub struct Brood(String);

impl Brood {
    pub fn unique() -> Self {
        Self(format!("600.{}", fastrand::u32(100_000_000..)))
    }

    /// A script that starts three, and prints `ready` once they all run: a plain child, an orphan,
    /// and an orphan in a session of its own that ignores the polite signals.
    pub fn script(&self) -> String {
        let sleep = format!("echo; exec sleep {}", self.0);
        format!(
            r#"new_session() {{
                if command -v setsid >/dev/null; then setsid "$@"
                else perl -MPOSIX -e 'setsid; exec @ARGV' "$@"; fi
            }}
            {{ sh -c '{sleep}' &
               (sh -c '{sleep}' &)
               (new_session sh -c 'trap "" INT TERM HUP; {sleep}' &)
            }} | {{ read a; read b; read c; }}
            echo ready
            "#
        )
    }

    pub fn alive(&self) -> usize {
        // A minimal Linux has no `ps`.
        if cfg!(target_os = "linux") {
            let processes = std::fs::read_dir("/proc").unwrap().flatten();
            let commands = processes.filter_map(|process| std::fs::read(process.path().join("cmdline")).ok());
            return commands.filter(|command| String::from_utf8_lossy(command).contains(&self.0)).count();
        }
        let listing = Cmd::new("ps").args(["-A", "-ww", "-o", "command="]).run().unwrap().text();
        listing.lines().filter(|line| line.contains(&self.0)).count()
    }
}
