//! Make, for a project that no other stack accounts for.

use anyhow::Result;

use super::{Folder, GateKind, Tooling};

pub fn detect(folder: &Folder, found: &mut Tooling) -> Result<()> {
    let Some(name) = ["GNUmakefile", "makefile", "Makefile"].into_iter().find(|name| folder.has(name)) else {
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
            found.gate(folder, kind, format!("make {target}"));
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
