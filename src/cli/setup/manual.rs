//! The man pages, rendered from the command line's own definition.

use std::io::Write;

use anyhow::Result;
use clap::{Command, CommandFactory};
use clap_mangen::{
    Man,
    roff::{Roff, roman},
};

use crate::cli::Cli;

/// Each page with its file name: one for the program, and one a command.
pub fn pages() -> Result<Vec<(String, Vec<u8>)>> {
    let mut program = Cli::command().disable_help_subcommand(true);
    program.build();
    let mut commands = vec![&program];
    let mut pages = Vec::new();
    while let Some(command) = commands.pop() {
        commands.extend(command.get_subcommands().filter(|command| !command.is_hide_set()));
        pages.push(page(command)?);
    }
    Ok(pages)
}

fn page(command: &Command) -> Result<(String, Vec<u8>)> {
    let title = command.get_display_name().unwrap_or(command.get_name()).to_uppercase();
    let source = concat!("git-ralph ", env!("CARGO_PKG_VERSION"));
    // Left to clap_mangen, the synopsis would lose its values and the examples their line breaks.
    let usage = command.clone().render_usage().to_string().replace("Usage: ", "");
    let bare = command.clone().override_usage(usage).after_help(None).after_long_help(None);
    // An empty date has to be quoted, or the fields after it move up.
    let man = Man::new(bare).title(title).date("\"\"").source(source).manual("Git Ralph Manual");
    let mut text = Vec::new();
    man.render(&mut text)?;
    if let Some(examples) = command.get_after_long_help().or(command.get_after_help()) {
        let mut roff = Roff::new();
        roff.control("SH", ["EXAMPLES"]).control("nf", []);
        for line in examples.to_string().lines().filter(|line| !matches!(*line, "Example:" | "Examples:")) {
            roff.text([roman(line)]);
        }
        text.write_all(roff.control("fi", []).render().as_bytes())?;
    }
    Ok((man.get_filename(), text))
}
