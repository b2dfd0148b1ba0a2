//! `git ralph web`.

use anyhow::Result;

use crate::{
    cli::page::PageArgs,
    ui::{Ui, audit::web::PageMode},
};

/// Serve a read-only page of the task graph, live runs, the review, the report, plans and spend
///
/// It opens the page in your browser, or in the one that BROWSER names. It listens on loopback only, and
/// answers only requests that carry the token in the address it prints.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  git ralph web\n  git ralph web --port 7878")]
pub struct Args {
    #[command(flatten)]
    page: PageArgs,
}

pub fn run(args: Args, ui: &Ui) -> Result<()> {
    args.page.open(ui, super::view()?.store(), PageMode::ReadOnly, "")?.serve(ui)
}
