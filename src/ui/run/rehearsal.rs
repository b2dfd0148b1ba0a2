//! What a run would do.

use std::io::Write;

use anyhow::Result;

use super::lines::terms;
use crate::{run::DryRun, ui::text};

pub fn rehearsal(out: &mut dyn Write, rehearsal: &DryRun) -> Result<()> {
    for feature in &rehearsal.features {
        writeln!(out, "{}", terms(feature))?;
    }
    writeln!(out, "{}", if rehearsal.order.is_empty() { "no task is ready" } else { "order" })?;
    for (at, step) in rehearsal.order.iter().enumerate() {
        writeln!(out, "{:>4}. {} {}", at + 1, step.task, text::line(&step.title))?;
    }
    if let Some(prompt) = &rehearsal.prompt {
        writeln!(out, "\nprompt of the first task\n\n{}", text::block(prompt).trim_end())?;
    }
    Ok(())
}
