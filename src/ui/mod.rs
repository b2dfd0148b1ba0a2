//! Everything a person sees. Results go to stdout and commentary to stderr.

pub mod audit;
mod patch;
pub mod process_log;
pub mod run;
pub mod tasks;
pub mod text;

use std::{
    fmt::Display,
    io::{self, Write},
};

use anyhow::Result;
use console::style;
use serde::Serialize;

use crate::error::Problem;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verbosity {
    Quiet,
    Normal,
    Verbose,
}

/// Where a command's output goes. Text that a user, an agent or another clone wrote must pass
/// through [`text`] first.
#[derive(Clone, Copy, Debug)]
pub struct Ui {
    pub json: bool,
    pub verbosity: Verbosity,
}

impl Ui {
    /// Print a command's result: `value` with `--json`, or else what `human` writes.
    pub fn result(
        &self,
        value: &impl Serialize,
        human: impl FnOnce(&mut dyn Write) -> Result<()>,
    ) -> Result<()> {
        let mut out = io::BufWriter::new(io::stdout().lock());
        if self.json {
            serde_json::to_writer(&mut out, value).map_err(io::Error::from)?;
            writeln!(out)?;
        } else {
            human(&mut out)?;
        }
        Ok(out.flush()?)
    }

    /// A result that only `--json` prints, since the commentary has told a person all of it.
    pub fn data(&self, value: &impl Serialize) -> Result<()> {
        self.result(value, |_| Ok(()))
    }

    /// Commentary, which `-q` silences.
    pub fn say(&self, message: impl Display) {
        self.comment(Verbosity::Normal, "", message);
    }

    /// Commentary that was asked for, so that `-q` shows it too.
    pub fn tell(&self, message: impl Display) {
        self.comment(Verbosity::Quiet, "", message);
    }

    /// Commentary that only `-v` shows.
    pub fn detail(&self, message: impl Display) {
        self.comment(Verbosity::Verbose, "", message);
    }

    /// The next thing to type.
    pub fn hint(&self, message: impl Display) {
        self.comment(Verbosity::Normal, style("hint: ").for_stderr().cyan(), message);
    }

    pub fn warn(&self, message: impl Display) {
        self.comment(Verbosity::Quiet, style("warning: ").for_stderr().yellow(), message);
    }

    pub fn error(&self, problem: &Problem) {
        #[derive(Serialize)]
        struct Json<'a> {
            error: &'a str,
            hints: &'a [&'a str],
            exit: u8,
        }
        let hints = next_steps(&problem.hints);
        if self.json {
            // With stdout gone there is nobody left to tell.
            let _ = self.data(&Json { error: &problem.message, hints: &hints, exit: problem.exit.code() });
        }
        let _ = writeln!(io::stderr(), "{}", failure(&problem.message, &problem.hints));
    }

    /// Commentary is made safe here, so it may quote anything but cannot carry colour of its own.
    fn comment(&self, level: Verbosity, label: impl Display, message: impl Display) {
        if self.verbosity >= level {
            let line = format!("{label}{}\n", text::block(&message.to_string()));
            let _ = io::stderr().write_all(line.as_bytes());
        }
    }
}

/// The hints to print. An error that has none, such as one from git or the disk, gets a general one.
fn next_steps(hints: &[String]) -> Vec<&str> {
    match hints {
        [] => vec!["`git ralph doctor` checks git, the store, the settings and the gates"],
        hints => hints.iter().map(String::as_str).collect(),
    }
}

/// An error and its hints. They are never folded, since a command has to survive being pasted.
fn failure(message: &str, hints: &[String]) -> String {
    let (error, hint) = (style("error:").for_stderr().red(), style("hint:").for_stderr().cyan());
    let hints: String =
        next_steps(hints).iter().map(|step| format!("\n{hint} {}", text::block(step))).collect();
    format!("{error} {}{hints}", text::block(message))
}
