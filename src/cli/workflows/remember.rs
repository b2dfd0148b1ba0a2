//! `git ralph remember`.

use anyhow::{Result, bail};

use crate::{
    error::{Exit, Problem},
    store::{Heading, Lesson, Store, inbox},
    ui::Ui,
    workflow::memory::MAX_LESSON_BYTES,
};

/// Add a lesson that goes into every agent's prompt
///
/// It applies at once, in every feature. If an agent adds it during an attempt, it applies when the attempt
/// ends.
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Example:\n  git ralph remember --heading conventions \"Money is in cents, never a float\""
)]
pub struct Args {
    /// The lesson, in a sentence or two
    #[arg(value_name = "TEXT", required = true)]
    text: Vec<String>,

    /// Where to file it: pitfalls, conventions, decisions or integration
    #[arg(long, default_value = "pitfalls", value_parser = heading)]
    heading: Heading,
}

fn heading(name: &str) -> Result<Heading, &'static str> {
    name.parse().map_err(|_| "use pitfalls, conventions, decisions or integration")
}

pub fn run(args: Args, ui: &Ui) -> Result<Exit> {
    let lesson = Lesson { heading: args.heading, text: args.text.join(" ").trim().into() };
    if !(1..=MAX_LESSON_BYTES).contains(&lesson.text.len()) {
        let unfit = Problem::usage(format!("a lesson takes from 1 to {MAX_LESSON_BYTES} bytes"));
        bail!(unfit.hint("longer guidance belongs in .git-ralph/rules.md or .git-ralph/standards/"));
    }
    match inbox::path() {
        Some(path) => inbox::send(&path, &inbox::Message::Remember(lesson.clone()))?,
        None => Store::open(&crate::cli::repo()?)
            .transact("remember", |txn| txn.remember(lesson.clone()).map(drop))?,
    }
    ui.data(&lesson)?;
    ui.say(format_args!("remembered under {}", lesson.heading));
    Ok(Exit::Done)
}
