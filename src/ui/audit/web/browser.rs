//! Opening an address in the user's browser.

use std::{env, path::Path};

use anyhow::{Context, Result};

use crate::process::{self, Cmd};

/// A command line, in which `%s` stands for the address. With no `%s` the address comes last.
pub struct Browser(Vec<String>);

impl Browser {
    /// The first installed one that `BROWSER` lists, or else the desktop's own. `None` where there is no
    /// desktop, and for `BROWSER=none`.
    pub fn find() -> Result<Option<Self>> {
        match env::var("BROWSER").unwrap_or_default().trim() {
            "" => Ok(desktop_openers().into_iter().find_map(Self::installed)),
            "none" => Ok(None),
            listed => (listed.split(':').find_map(Self::installed).map(Some))
                .with_context(|| format!("BROWSER is '{listed}', which is not installed")),
        }
    }

    fn installed(line: &str) -> Option<Self> {
        // A path with spaces in it is seldom quoted.
        let words = if Path::new(line).is_file() { vec![line.into()] } else { shlex::split(line)? };
        which::which(words.first()?).is_ok().then_some(Self(words))
    }

    /// Nothing waits for it, it outlives us, and it gets no terminal that a text browser could take over.
    pub fn open(&self, url: &str) -> Result<()> {
        let (program, args) = self.0.split_first().context("the browser's command is empty")?;
        let last = args.iter().all(|arg| !arg.contains("%s")).then_some(url);
        let cmd = Cmd::new(program).args(args.iter().map(|arg| arg.replace("%s", url))).args(last);
        process::detach(&cmd, Path::new("/dev/null")).map(drop)
    }
}

fn desktop_openers() -> Vec<&'static str> {
    let is_set = |name| env::var_os(name).is_some_and(|value| !value.is_empty());
    let openers = [
        ("open", cfg!(target_os = "macos") && !is_set("SSH_CONNECTION")),
        ("wslview", is_set("WSL_DISTRO_NAME")),
        ("xdg-open", is_set("DISPLAY") || is_set("WAYLAND_DISPLAY")),
    ];
    openers.into_iter().filter_map(|(program, has_desktop)| has_desktop.then_some(program)).collect()
}
