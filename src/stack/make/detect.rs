//! Detecting a makefile's gates, in a project that no other stack tests.

use anyhow::Result;

use super::makefile::NAMES;
use crate::stack::model::{Coverage, Folder, GateKind, Tooling};

pub fn detect(folder: &Folder, above: Coverage, found: &mut Tooling) -> Result<Coverage> {
    if !above.is_tested && !found.has_test_gate_in(folder) {
        add_gates(folder, found)?;
    }
    // The gates of any stack count here, and not only those of a makefile.
    Ok(if found.has_test_gate_in(folder) { Coverage::TESTED } else { above })
}

fn add_gates(folder: &Folder, found: &mut Tooling) -> Result<()> {
    let Some(name) = NAMES.iter().find(|name| folder.has(name)) else {
        return Ok(());
    };
    let text = folder.text(name)?;
    let targets: Vec<_> = text.lines().flat_map(targets).collect();
    let first_of = |names: &[&'static str]| names.iter().copied().find(|name| targets.contains(name));
    let Some(test) = first_of(&["test", "check", "tests"]) else { return Ok(()) };
    for (kind, target) in [
        (GateKind::Typecheck, first_of(&["typecheck"])),
        (GateKind::Lint, first_of(&["lint"])),
        (GateKind::Build, first_of(&["build"])),
        (GateKind::Test, Some(test)),
    ] {
        if let Some(target) = target {
            found.add_gate(folder, kind, format!("make {target}"));
        }
    }
    Ok(())
}

/// The targets that a line defines: none for a recipe, a comment or an assignment.
fn targets(line: &str) -> impl Iterator<Item = &str> {
    let rule = line.split_once(':').filter(|(names, rest)| {
        !names.starts_with('\t')
            && !names.contains(['#', '='])
            && !rest.trim_start_matches(':').starts_with('=')
    });
    rule.into_iter().flat_map(|(names, _)| names.split_whitespace())
}
