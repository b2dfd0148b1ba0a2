//! `git ralph export`

use std::io::{self, IsTerminal, Write};

use anyhow::Result;
use serde::Serialize;

use crate::{
    graph::FeatureName,
    import::{self, Export},
    store::Store,
    ui::{Ui, text},
};

/// Print tasks in another tool's format
///
/// Issues that came from Beads keep their ids, fields, comments and dependency types.
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  git ralph export > issues.jsonl\n  \
    git ralph export --feature login --format checklist")]
pub struct Args {
    /// Only this feature's tasks
    #[arg(long, value_name = "FEATURE")]
    feature: Option<FeatureName>,

    /// The format to print
    #[arg(long, default_value = "beads")]
    format: Export,
}

#[derive(Serialize)]
struct Json {
    format: Export,
    text: String,
}

pub fn run(ui: &Ui, Args { feature, format }: Args) -> Result<()> {
    let view = Store::open(&crate::cli::repo()?).read()?;
    feature.iter().try_for_each(|name| crate::cli::require_feature(&view, name))?;
    let export = |out: &mut dyn Write| import::export(&view, feature.as_ref(), format, out);
    // A file or a pipe gets the text streamed and unchanged. Only a terminal needs it made safe.
    if !ui.json && !io::stdout().is_terminal() {
        return ui.result(&(), export);
    }
    let mut bytes = Vec::new();
    export(&mut bytes)?;
    let exported = Json { format, text: String::from_utf8(bytes)? };
    ui.result(&exported, |out| Ok(write!(out, "{}", text::block(&exported.text))?))
}
