//! `git ralph web`.

use anyhow::Result;

use crate::ui::{Ui, audit::web::WebServer};

/// Serve a read-only page of the task graph, live runs, attempts, plans and spend
///
/// It listens on loopback only, and answers only requests that carry the token in the address it prints.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  git ralph web\n  git ralph web --port 7878")]
pub struct Args {
    /// The port to listen on [default: a free one]
    #[arg(long)]
    port: Option<u16>,
}

pub fn run(args: Args, ui: &Ui) -> Result<()> {
    let site = WebServer::bind(super::view()?.store().clone(), args.port.unwrap_or(0))?;
    let url = site.url();
    ui.result(&serde_json::json!({ "url": url }), |out| Ok(writeln!(out, "{url}")?))?;
    ui.say("open that address in a browser; Ctrl-C stops serving it");
    site.serve();
    Ok(())
}
