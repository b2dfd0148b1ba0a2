//! Long output, through the pager that git would use.

use std::io::{self, BufWriter, IsTerminal, Write};

use anyhow::Result;
use serde::Serialize;

use crate::{git::Repo, process, ui::Ui};

/// Like [`Ui::result`]. JSON is never paged.
pub fn paged(
    ui: &Ui,
    repo: &Repo,
    value: &impl Serialize,
    human: impl FnOnce(&mut dyn Write) -> Result<()>,
) -> Result<()> {
    if ui.json { ui.result(value, human) } else { page(repo, human) }
}

pub fn page(repo: &Repo, write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    let pager = io::stdout().is_terminal().then(|| repo.pager()).transpose()?;
    let out: Box<dyn Write> = match pager.flatten().as_deref() {
        None => Box::new(io::stdout().lock()),
        Some(pager) => Box::new(process::pager(pager)?),
    };
    let mut out = BufWriter::new(out);
    write(&mut out)?;
    Ok(out.flush()?)
}
