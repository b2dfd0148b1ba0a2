//! Commands for workflows, and for what roles remember.

mod eval;
mod feedback;
mod finish;
mod judgement;
mod library;
mod memory;
mod new;
mod pull_request;
mod remember;
mod results;

use anyhow::Result;

use crate::{error::Exit, ui::Ui};

#[derive(Debug, clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    New(new::Args),
    Results(results::Args),
    Remember(remember::Args),
    Memory(memory::Args),
    Eval(eval::Args),
    Finish(finish::Args),
    Feedback(feedback::Args),
}

impl Command {
    pub fn run(self, ui: &Ui) -> Result<Exit> {
        match self {
            Self::New(args) => new::run(args, ui),
            Self::Results(args) => results::run(args, ui),
            Self::Remember(args) => remember::run(args, ui),
            Self::Memory(args) => memory::run(args, ui),
            Self::Eval(args) => eval::run(args, ui),
            Self::Finish(args) => finish::run(args, ui),
            Self::Feedback(args) => feedback::run(args, ui).map(|()| Exit::Done),
        }
    }
}
