//! Where Cargo builds, and what it leaves there.

use std::{
    collections::HashSet,
    env, fs,
    path::{Path, PathBuf},
};

use crate::{
    files::matching,
    paths::{extension, file_name},
    stack::model::{CacheLayout, Toml},
    words::Words,
};

pub const LAYOUT: CacheLayout = CacheLayout {
    folder: "target",
    manifest: "Cargo.toml",
    build_script: "build.rs",
    is_checked,
    dependencies,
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

/// Cargo names everything that it makes for one unit of a package with the same hash.
fn dependencies(target: &Path) -> Vec<PathBuf> {
    let fetched = fetched_packages(&target.with_file_name("Cargo.lock"));
    // A build for another platform lies one folder deeper.
    let in_each_profile =
        |pattern: &str| ["*", "*/*"].map(|it| matching(target, &format!("{it}/{pattern}"))).concat();
    let fingerprints = in_each_profile(".fingerprint/*");
    let units = fingerprints.iter().filter_map(|path| name_and_hash(path));
    let mut hashes: HashSet<_> =
        units.filter(|(name, _)| fetched.contains(*name)).map(|(_, hash)| hash).collect();
    for path in in_each_profile("deps/*.d").iter().filter(|path| needs_its_folder(path, target)) {
        hashes.remove(name_and_hash(path).unwrap_or_default().1);
    }
    let mut found = [".fingerprint/*", "build/*", "deps/*"].map(in_each_profile).concat();
    found.retain(|path| name_and_hash(path).is_some_and(|(_, hash)| hashes.contains(hash)));
    found
}

fn name_and_hash(path: &Path) -> Option<(&str, &str)> {
    path.file_stem()?.to_str()?.rsplit_once('-')
}

/// The names that a lockfile gives only to packages from a registry or from git.
fn fetched_packages(lockfile: &Path) -> HashSet<String> {
    let lock = Toml::parse(&read_plain(lockfile));
    let names = |is_fetched: bool| -> HashSet<String> {
        let packages = lock.get("package").and_then(|it| it.as_array()).into_iter().flatten();
        let chosen = packages.filter(|package| package.get("source").is_some() == is_fetched);
        chosen.filter_map(|package| Some(package.get("name")?.as_str()?.to_owned())).collect()
    };
    &names(true) - &names(false)
}

/// Whether the crate with this list of inputs has a path in `target` compiled into it. If it has included a
/// file from there, the list names the path again, and the path is taken to have served only for that.
fn needs_its_folder(inputs: &Path, target: &Path) -> bool {
    let text = read_plain(inputs);
    let values = text.lines().filter_map(|line| Some(line.strip_prefix("# env-dep:")?.split_once('=')?.1));
    let mut inside = values.filter(|value| value.contains(&*target.to_string_lossy()));
    inside.any(|path| text.matches(path).count() == 1)
}

/// A job may have put a pipe in its place.
fn read_plain(path: &Path) -> String {
    path.is_file().then(|| fs::read_to_string(path).ok()).flatten().unwrap_or_default()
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
