//! Where Cargo builds, and what it leaves there.

use std::{
    env, fs,
    path::{Path, PathBuf},
};

use crate::{
    paths::{extension, file_name},
    stack::model::{CacheLayout, Toml},
    words::Words,
};

pub const LAYOUT: CacheLayout = CacheLayout {
    folder: "target",
    manifest: "Cargo.toml",
    build_script: "build.rs",
    is_checked,
    shared_by_settings,
};

/// The folders, under each profile's, in which Cargo keeps what it has fingerprints for.
const UNITS: Words = Words("deps build .fingerprint incremental examples");

fn is_checked(path: &str) -> bool {
    path.split('/').skip(1).any(|part| UNITS.has(part))
        || Words("CACHEDIR.TAG .rustc_info.json tmp").has(path)
        || file_name(path).starts_with(".cargo-")
        || extension(path) == "d"
}

/// Cargo goes by modification times, so in a shared folder one tree's build passes for another's.
fn shared_by_settings(project: &Path) -> Vec<&'static str> {
    let home = env::var_os("CARGO_HOME").map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".cargo")));
    let folders = project.ancestors().map(|dir| dir.join(".cargo")).chain(home);
    let files = folders.flat_map(|dir| ["config.toml", "config"].map(|name| dir.join(name)));
    let settings: Vec<_> = files
        .filter_map(|file| Some((file.starts_with(project), Toml::parse(&fs::read_to_string(file).ok()?))))
        .collect();
    let is_shared = |key: &str| {
        settings.iter().any(|(is_own, toml)| match toml.get(key).and_then(|value| value.as_str()) {
            Some(dir) => !is_own || dir.starts_with(['/', '{']) || dir.contains(".."),
            None => !is_own && toml.has("include"),
        })
    };
    let variables = [("build.target-dir", "CARGO_TARGET_DIR"), ("build.build-dir", "CARGO_BUILD_BUILD_DIR")];
    variables.into_iter().filter(|(key, _)| is_shared(key)).map(|(_, variable)| variable).collect()
}
