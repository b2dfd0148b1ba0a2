//! Commands by which people use the gates.

mod verify;

use anyhow::Result;

use crate::{error::Exit, ui::Ui};

#[derive(Debug, clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    Verify(verify::Args),
}

impl Command {
    pub fn run(self, ui: &Ui) -> Result<Exit> {
        match self {
            Self::Verify(args) => verify::run(ui, args),
        }
    }
}
