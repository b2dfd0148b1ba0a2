//! Serving the page and opening it, as `web`, `review --web` and `run --web` all do.

use anyhow::Result;

use crate::{
    store::Store,
    ui::{
        Ui,
        audit::web::{PageMode, WebServer},
    },
};

#[derive(Debug, clap::Args)]
pub struct PageArgs {
    /// The port to serve the page on [default: any free one]
    #[arg(long)]
    port: Option<u16>,

    /// Print the page's address, but do not open a browser
    #[arg(long)]
    no_open: bool,
}

/// A page that has its port, and answers once it is served.
pub struct OpenedPage {
    pub server: WebServer,
    pub url: String,
    pub is_in_browser: bool,
}

impl PageArgs {
    /// `place` is the part of the address that says what the page shows first.
    pub fn open(&self, ui: &Ui, store: &Store, mode: PageMode, place: &str) -> Result<OpenedPage> {
        let server = WebServer::bind(store.clone(), self.port.unwrap_or(0), mode)?;
        let opened = if self.no_open { Ok(false) } else { server.open_in_browser(place) };
        let is_in_browser = opened
            .inspect_err(|error| ui.warn(format_args!("cannot open the page: {error:#}")))
            .unwrap_or(false);
        Ok(OpenedPage { url: server.url() + place, server, is_in_browser })
    }
}

impl OpenedPage {
    /// Print the address as the command's result, and serve until the process is ended.
    pub fn serve(self, ui: &Ui) -> Result<()> {
        ui.result(&serde_json::json!({ "url": self.url }), |out| Ok(writeln!(out, "{}", self.url)?))?;
        let next = if self.is_in_browser {
            "opening that in your browser"
        } else {
            "open that address in a browser"
        };
        ui.say(format_args!("{next}; Ctrl-C stops serving it"));
        self.server.serve();
        Ok(())
    }
}
