//! Detecting a Cargo package or workspace.

use anyhow::Result;

use crate::stack::model::{Coverage, Folder, GateKind, Tooling};

/// A project's gates cover the crates below it.
pub fn detect(folder: &Folder, above: Coverage, found: &mut Tooling) -> Result<Coverage> {
    if above.is_tested || !folder.has("Cargo.toml") {
        return Ok(above);
    }
    let manifest = folder.toml("Cargo.toml")?;
    // Members left out of `default-members` often build only on some targets.
    let is_whole = manifest.has("workspace") && !manifest.has("workspace.default-members");
    let scope = if is_whole { " --workspace" } else { "" };
    if folder.has_any(&["clippy.toml", ".clippy.toml"])
        || manifest.has("lints.clippy")
        || manifest.has("workspace.lints.clippy")
    {
        found.add_gate(folder, GateKind::Lint, format!("cargo clippy{scope} --all-targets"));
    }
    found.add_gate(folder, GateKind::Test, format!("cargo test{scope} --no-fail-fast"));
    found.add_cache(folder, "target");
    found.add_generated(folder, "Cargo.lock");
    Ok(Coverage::TESTED)
}
