//! A run, as people watch it: the same events as lines, as live rows, or as JSON.

mod lines;
mod next_step;
mod overview;
mod rehearsal;
mod rows;
mod summary;

use std::io::{self, IsTerminal, Write};

pub use next_step::{hint_next_step, next_steps};
pub use overview::{overview, write_stops};
pub use rehearsal::rehearsal;
pub use rows::above_rows;

use super::{Ui, Verbosity};
use crate::{
    run::{Event, Stamped},
    store::record::Spent,
};

pub struct Display {
    ui: Ui,
    lines: lines::EventLines,
    rows: Option<rows::Rows>,
    spent: Spent,
}

impl Display {
    pub fn new(ui: &Ui) -> Self {
        let is_live = !ui.json
            && ui.verbosity > Verbosity::Quiet
            && io::stderr().is_terminal()
            && std::env::var_os("TERM").is_some_and(|term| term != "dumb");
        Self::with(*ui, is_live)
    }

    /// Lines only, even on a terminal and even with `--json`.
    pub fn plain(ui: &Ui) -> Self {
        Self::with(Ui { json: false, ..*ui }, false)
    }

    fn with(ui: Ui, is_live: bool) -> Self {
        let (lines, rows) =
            (lines::EventLines::new(ui.verbosity, is_live), is_live.then(rows::Rows::default));
        Self { ui, lines, rows, spent: Spent::default() }
    }

    pub fn show(&mut self, stamped: &Stamped) -> anyhow::Result<()> {
        if self.ui.json {
            return self.ui.data(stamped);
        }
        if let Some(rows) = &mut self.rows {
            rows.update(&stamped.event);
        }
        if let Event::TaskEnd(ended) = &stamped.event {
            self.spent.add(ended.usage, ended.critic_usage);
        }
        if let Event::RunEnd(summary) = &stamped.event {
            self.ui.result(summary, |out| summary::write(out, summary, &self.spent))?;
            summary::hints(&self.ui, summary);
        } else if let Some(text) = self.lines.of(&stamped.event) {
            let print = || io::stderr().write_all(format!("{text}\n").as_bytes());
            above_rows(print)?;
        }
        Ok(())
    }
}
