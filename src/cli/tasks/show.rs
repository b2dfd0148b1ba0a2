//! `git ralph show`.

use anyhow::Result;

use crate::{
    audit,
    ui::{self, Ui, tasks::Detail},
};

/// Show a task in full, or one of its attempts
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  git ralph show 7k2\n  git ralph show 7k2@2")]
pub struct Args {
    /// The task: its id, the start of its id, or its id in an imported plan. `ID@2` is its second attempt
    #[arg(value_name = "ID")]
    task: String,
}

pub fn run(args: Args, ui: &Ui) -> Result<()> {
    let view = super::view()?;
    if let Some(attempt) = audit::attempt::named(&view, &args.task)? {
        return ui::audit::attempt::show(ui, &view, &attempt);
    }
    let detail = Detail::gather(&view, view.find(&args.task)?)?;
    ui.result(&detail, |out| detail.write(out))
}
