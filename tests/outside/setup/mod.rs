//! Real projects, real shells, and the plugin in the real Claude Code.

mod actions;
mod hooks;
mod packages;
mod plugin;
mod projects;
mod shells;

use std::path::PathBuf;

/// A folder that `.ci/outside` installed.
pub fn installed(variable: &str) -> PathBuf {
    std::env::var_os(variable).unwrap_or_else(|| panic!("{variable} is not set: run .ci/outside")).into()
}
