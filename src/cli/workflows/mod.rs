//! Commands for workflows, and for what roles remember.

use anyhow::Result;

use crate::{error::Exit, ui::Ui};

#[derive(Debug, clap::Subcommand)]
pub enum Command {}

impl Command {
    pub fn run(self, _ui: &Ui) -> Result<Exit> {
        match self {}
    }
}
