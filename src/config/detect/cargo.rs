//! Rust.

use anyhow::Result;

use super::{Folder, GateKind, Tooling};

/// Returns whether there is a project here, which then answers for the crates below it.
pub fn detect(folder: &Folder, found: &mut Tooling) -> Result<bool> {
    if !folder.has("Cargo.toml") {
        return Ok(false);
    }
    let manifest = folder.toml("Cargo.toml")?;
    // Members left out of `default-members` often build only on some targets.
    let is_whole = manifest.has("workspace") && !manifest.has("workspace.default-members");
    let scope = if is_whole { " --workspace" } else { "" };
    if folder.has_any(&["clippy.toml", ".clippy.toml"])
        || manifest.has("lints.clippy")
        || manifest.has("workspace.lints.clippy")
    {
        found.gate(folder, GateKind::Lint, format!("cargo clippy{scope} --all-targets"));
    }
    found.gate(folder, GateKind::Test, format!("cargo test{scope} --no-fail-fast"));
    found.cache(folder, "target");
    found.generates(folder, "Cargo.lock");
    Ok(true)
}
