//! `git ralph web`.

use anyhow::Result;

use crate::{
    cli::page::PageArgs,
    ui::{Ui, audit::web::PageMode},
};

/// Open a read-only web page of the tasks, live runs, reports and costs
///
/// The page opens in your default browser, or in the one that BROWSER names. It can be reached only from this
/// machine, and only with the token in the address that is printed. To approve and reject there too, use `git
/// ralph review --web`.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  git ralph web\n  git ralph web --port 7878")]
pub struct Args {
    #[command(flatten)]
    page: PageArgs,
}

pub fn run(args: Args, ui: &Ui) -> Result<()> {
    args.page.open(ui, super::view()?.store(), PageMode::ReadOnly, "")?.serve(ui)
}
