//! One line for each subprocess, for a run's log and for `-v`.

use std::{path::Path, sync::Mutex};

use anyhow::Result;

use super::{Ui, Verbosity, text};
use crate::{
    clock::Time,
    process::{BoundedLog, ProcessObserver, ProcessRecord},
    store::redact,
    threads::Locked,
};

/// A command line can hold a whole script, or thousands of paths.
const WIDEST: usize = 2000;

/// Under `-v`, print the lines for as long as the result lives.
pub fn show(ui: Ui) -> Option<ProcessObserver> {
    let print = move |record: &ProcessRecord| super::run::above_rows(|| ui.detail(line(record)));
    (ui.verbosity == Verbosity::Verbose).then(|| ProcessObserver::new(print))
}

/// Write the lines to a file for as long as the result lives.
pub fn write_to(path: &Path) -> Result<ProcessObserver> {
    let log = Mutex::new(BoundedLog::create(path)?);
    Ok(ProcessObserver::new(move |record| {
        let time = humantime::format_rfc3339_millis(Time::now().0.into());
        // A log that cannot be written is no reason to stop the work.
        let _ = log.locked().append(format!("{time} {}\n", line(record)).as_bytes());
    }))
}

fn line(ProcessRecord { command, dir, ending, elapsed }: &ProcessRecord) -> String {
    let place = dir.as_ref().map(|dir| format!(" (in {})", dir.display())).unwrap_or_default();
    let line = format!("[{ending}, {:.3}s] {command}{place}", elapsed.as_secs_f64());
    // Clipping comes last, since half a secret would not be recognised.
    text::clip(&redact(&line), WIDEST)
}
