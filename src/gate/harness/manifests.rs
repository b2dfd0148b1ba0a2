//! Files that are part harness and part product. Each is reduced to its guarded part, so that a new
//! dependency, a version bump or an unrelated script changes nothing.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::{
    make::Makefile,
    reach::{MAKEFILES, Reach},
};
use crate::{paths::file_name, words::Words};

/// Takes the version to reduce, the old version, and the path.
type Reduce = fn(&str, &str, &str, &Reach) -> String;

/// These run during set-up, and could replace a runner.
const INSTALL_SCRIPTS: [&str; 3] = ["install", "prepare", "dependencies"];
const PACKAGE_SETTINGS: Words =
    Words("jest mocha ava tap c8 nyc config husky lint-staged simple-git-hooks wireit");
/// Tools whose settings count only if a gate starts them.
const PYTHON_TOOLS: Words = Words("mypy pyright ruff flake8 pylint black hatch poe pdm");

pub fn guard_for(path: &str) -> Option<(&'static str, Reduce)> {
    match file_name(path) {
        "package.json" => Some(("a script or a setting that a gate uses has changed", package)),
        "pyproject.toml" => Some(("its settings for a test runner or a gate's tool have changed", pyproject)),
        "setup.cfg" => Some(("its settings for a test runner or a gate's tool have changed", setup_cfg)),
        "Cargo.toml" => Some(("its settings for tests or lints have changed", cargo)),
        name if MAKEFILES.contains(&name) => Some(("a target that a gate reaches has changed", makefile)),
        _ => None,
    }
}

/// The scripts that run when these are asked for: with their hooks, and any that they mention.
pub fn package_scripts(text: &str, asked: &BTreeSet<String>) -> BTreeMap<String, String> {
    let manifest: Value = serde_json::from_str(text).unwrap_or_default();
    let scripts = manifest.get("scripts").and_then(Value::as_object).into_iter().flatten();
    let mut unreached: BTreeMap<_, _> =
        scripts.filter_map(|(name, body)| Some((name.as_str(), body.as_str()?))).collect();
    let mut pending: Vec<&str> = asked.iter().map(String::as_str).chain(INSTALL_SCRIPTS).collect();
    let mut reached = BTreeMap::new();
    while let Some(word) = pending.pop() {
        let names: Vec<String> = match word.split_once('*') {
            Some((start, _)) => {
                unreached.keys().filter(|name| name.starts_with(start)).map(|name| (*name).into()).collect()
            }
            None => ["pre", "", "post"].iter().map(|hook| format!("{hook}{word}")).collect(),
        };
        for (name, body) in names.iter().filter_map(|name| unreached.remove_entry(name.as_str())) {
            reached.insert(name.to_owned(), body.to_owned());
            if ["npm", "yarn", "bun ", "run", "turbo"].iter().any(|caller| body.contains(caller)) {
                let words = body.split([' ', '"', '\'', ';', '&', '|']).filter(|word| !word.starts_with('*'));
                pending.extend(words.map(|word| word.trim_start_matches("npm:")));
            }
        }
    }
    reached
}

fn package(text: &str, _: &str, _: &str, reach: &Reach) -> String {
    let manifest: Value = serde_json::from_str(text).unwrap_or_default();
    let lint = reach.programs.contains("eslint").then_some("eslintConfig");
    let settings = PACKAGE_SETTINGS.iter().chain(lint).filter_map(|key| Some((key, manifest.get(key)?)));
    // A runner's name can be given to any other package, or to a folder.
    let lists = ["dependencies", "devDependencies", "optionalDependencies", "overrides", "resolutions"];
    let dependencies = lists.iter().filter_map(|list| manifest.get(list)?.as_object()).flatten();
    let stand_ins = dependencies.filter(|(name, wanted)| {
        reach.programs.contains(*name)
            && wanted
                .as_str()
                .is_some_and(|wanted| wanted.contains([':', '/']) && !wanted.starts_with("catalog:"))
    });
    let scripts = package_scripts(text, &reach.scripts);
    format!("{scripts:?} {:?} {:?}", settings.collect::<Vec<_>>(), stand_ins.collect::<Vec<_>>())
}

fn pyproject(text: &str, _: &str, _: &str, reach: &Reach) -> String {
    let started = PYTHON_TOOLS.iter().filter(|tool| reach.programs.contains(*tool));
    let tools = ["pytest", "coverage", "tox"].into_iter().chain(started).map(|tool| match tool {
        "hatch" => vec!["tool", tool, "envs"],
        "pdm" => vec!["tool", tool, "scripts"],
        _ => vec!["tool", tool],
    });
    let plugins = [
        vec!["project", "entry-points", "pytest11"],
        vec!["tool", "poetry", "plugins", "pytest11"],
        vec!["project", "scripts", "pytest"],
        vec!["tool", "uv", "sources", "pytest"],
    ];
    let manifest = toml_of(text);
    format!("{:?}", tools.chain(plugins).map(|keys| at(&manifest, &keys)).collect::<Vec<_>>())
}

fn setup_cfg(text: &str, _: &str, _: &str, reach: &Reach) -> String {
    let started = PYTHON_TOOLS.iter().filter(|tool| reach.programs.contains(*tool));
    let names: Vec<_> =
        ["tool:pytest", "pytest", "coverage:", "tox:", "testenv"].into_iter().chain(started).collect();
    let text = format!("\n{text}");
    let is_guarded =
        |section: &&str| names.iter().any(|name| section.starts_with(name)) || section.contains("pytest11");
    text.split("\n[").filter(is_guarded).flat_map(str::split_whitespace).collect::<Vec<_>>().join(" ")
}

fn cargo(text: &str, old: &str, _: &str, reach: &Reach) -> String {
    let (manifest, old) = (toml_of(text), toml_of(old));
    let mut keys = vec![
        ["package", "autotests"].as_slice(),
        &["package", "build"],
        &["lib", "test"],
        &["lib", "doctest"],
        &["lib", "harness"],
        &["workspace", "default-members"],
        &["profile", "test"],
        &["profile", "dev", "debug-assertions"],
        &["profile", "dev", "overflow-checks"],
    ];
    if reach.programs.contains("clippy") {
        keys.extend([["lints"].as_slice(), &["workspace", "lints"]]);
    }
    // A new test target is a new test, unless it brings its own harness or is never run.
    let targets = |manifest| {
        ["test", "bin"].into_iter().filter_map(move |kind| Some((kind, at(manifest, &[kind])?.as_array()?)))
    };
    let known: Vec<_> = targets(&old).flat_map(|(_, list)| list).map(|target| target.get("name")).collect();
    let guarded = targets(&manifest).flat_map(|(kind, list)| list.iter().map(move |target| (kind, target)));
    let guarded = guarded.filter_map(|(kind, target)| {
        let switches =
            ["test", "harness"].map(|key| target.get(key).and_then(toml::Value::as_bool).unwrap_or(true));
        let needs =
            target.get("required-features").filter(|_| kind == "test" && known.contains(&target.get("name")));
        (switches != [true; 2] || needs.is_some()).then(|| (target.get("name"), switches, needs))
    });
    format!(
        "{:?} {:?}",
        keys.iter().map(|keys| at(&manifest, keys)).collect::<Vec<_>>(),
        guarded.collect::<Vec<_>>()
    )
}

fn makefile(text: &str, _: &str, path: &str, reach: &Reach) -> String {
    let targets = reach.targets.get(path).filter(|_| !text.is_empty());
    targets.map(|targets| Makefile::parse(text).reach(targets).text).unwrap_or_default()
}

/// A file that does not parse has no settings, and the tool that reads it will say so.
fn toml_of(text: &str) -> toml::Value {
    toml::Value::Table(text.parse().unwrap_or_default())
}

fn at<'a>(value: &'a toml::Value, keys: &[&str]) -> Option<&'a toml::Value> {
    keys.iter().try_fold(value, |value, key| value.get(key))
}
