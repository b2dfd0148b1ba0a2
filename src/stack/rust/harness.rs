//! What decides how Cargo builds and runs the tests.

use anyhow::Result;

use crate::{
    paths::file_name,
    stack::model::{ManifestVersion, Toml, TreeFile},
};

pub fn why_guarded(file: &TreeFile, is_new: bool) -> Result<Option<&'static str>> {
    let is_build_script = is_new
        && file_name(file.path) == "build.rs"
        && file.tree_has(&file.path.replace("build.rs", "Cargo.toml"))?;
    Ok(is_build_script.then_some("cargo runs before the tests are compiled"))
}

const TEST_SETTINGS: [&str; 9] = [
    "package.autotests",
    "package.build",
    "lib.test",
    "lib.doctest",
    "lib.harness",
    "workspace.default-members",
    "profile.test",
    "profile.dev.debug-assertions",
    "profile.dev.overflow-checks",
];

/// The guarded part of a `Cargo.toml`.
pub fn guarded_part(version: &ManifestVersion) -> String {
    let (manifest, old) = (Toml::parse(version.text), Toml::parse(version.old_text));
    let mut keys = TEST_SETTINGS.to_vec();
    if version.reach.programs.contains("clippy") {
        keys.extend(["lints", "workspace.lints"]);
    }
    // A new test target is a new test, unless it brings its own harness or is never run.
    let known: Vec<_> = targets(&old).map(|(_, target)| target.get("name")).collect();
    let guarded = targets(&manifest).filter_map(|(kind, target)| {
        let switches =
            ["test", "harness"].map(|key| target.get(key).and_then(toml::Value::as_bool).unwrap_or(true));
        let needs =
            target.get("required-features").filter(|_| kind == "test" && known.contains(&target.get("name")));
        (switches != [true; 2] || needs.is_some()).then(|| (target.get("name"), switches, needs))
    });
    let settings = keys.iter().map(|key| format!("{key} {:?}\n", manifest.get(key)));
    settings.chain(guarded.map(|target| format!("{target:?}\n"))).collect()
}

/// The `[[test]]` and `[[bin]]` tables, each with its kind.
fn targets(manifest: &Toml) -> impl Iterator<Item = (&str, &toml::Value)> {
    ["test", "bin"].into_iter().flat_map(|kind| {
        let tables = manifest.get(kind).and_then(toml::Value::as_array);
        tables.into_iter().flatten().map(move |target| (kind, target))
    })
}

/// Cargo refuses a manifest that lists a test whose file is missing.
pub fn is_listed_test(&TreeFile { repo, tree, path }: &TreeFile) -> Result<bool> {
    let Some((package, file)) = path.rsplit_once("tests/").filter(|_| path.ends_with(".rs")) else {
        return Ok(false);
    };
    let manifest = repo.read_text(tree, format!("{package}Cargo.toml").as_str())?.unwrap_or_default();
    let stem = file.split(['/', '.']).next().unwrap_or(file);
    Ok(manifest
        .split("[[test]]")
        .skip(1)
        .any(|target| target.split("\n[").next().is_some_and(|it| it.contains(stem))))
}

pub fn redefines_assertion(line: &str) -> bool {
    let defined = line.split_once("macro_rules! ").and_then(|(_, rest)| rest.split([' ', '{', '(']).next());
    matches!(defined, Some("assert" | "assert_eq" | "assert_ne"))
}
