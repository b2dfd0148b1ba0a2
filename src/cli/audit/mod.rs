//! Commands that read the trail.

mod log;

use anyhow::Result;

use crate::{error::Exit, ui::Ui};

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    Log(log::Args),
}

impl Command {
    pub fn run(self, ui: &Ui) -> Result<Exit> {
        match self {
            Self::Log(args) => log::run(args, ui),
        }
        .map(|()| Exit::Done)
    }
}
