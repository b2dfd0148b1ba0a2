//! Commands that read the trail.

use anyhow::Result;

use crate::{error::Exit, ui::Ui};

#[derive(Debug, clap::Subcommand)]
pub enum Command {}

impl Command {
    pub fn run(self, _ui: &Ui) -> Result<Exit> {
        match self {}
    }
}
