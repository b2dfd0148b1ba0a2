//! What a tree's own files say about how it is set up and checked.
//!
//! A gate is detected only where the project asks for it, and only if set-up or the language's
//! toolchain supplies its program. Nothing here depends on the machine.

use anyhow::Result;

use super::{ci_files, expansion::expand, pruning::prune};
use crate::{
    git::Repo,
    hash::Oid,
    paths::file_name,
    stack::{
        all::{is_listed, listed, stacks},
        model::{CacheLayout, Call, Coverage, Folder, Gate, ImportPath, ProjectTree, ToolCache, Tooling},
    },
    words::Words,
};

/// How far below the top a monorepo's projects are looked for.
const DEPTH: usize = 3;

/// Folders whose projects are samples, copies or otherwise not the product.
const NOT_PROJECTS: Words = Words(
    "vendor third_party third-party external deps dist build fixtures testdata test tests __tests__ example \
     examples samples demo demos template templates doc docs bench benches benchmarks fuzz contrib",
);

pub fn detect(repo: &Repo, tree: Oid) -> Result<Tooling> {
    detect_under(repo, tree, &[])
}

/// The same where `gates` will replace the detected ones, so that set-up need not supply what only those use.
pub fn detect_under(repo: &Repo, tree: Oid, gates: &[Gate]) -> Result<Tooling> {
    let generated = listed(|stack| stack.project.generated).map(String::from).collect();
    let mut found = Tooling { generated, ..Tooling::default() };
    let mut tree = ProjectTree::new(repo, tree);
    tree.ci = expand(&tree.top()?, ci_files::commands(&tree.top()?)?)?;
    tree.given_gates = expand(&tree.top()?, gates.iter().flat_map(Call::of_gate).collect())?;
    let top = tree.top()?;
    search(&top, stacks().map(|_| Coverage::default()).collect(), DEPTH, &mut found)?;
    prune(&top, &tree.ci, &mut found.gates)?;
    if found.gates.is_empty() {
        listed(|stack| stack.project.generated_by_new_project)
            .for_each(|name| found.add_generated(&top, name));
    }
    found.order_and_name_gates();
    Ok(found)
}

/// Detects the projects in a folder and up to `depth` below it. `coverage` has an entry for each stack.
fn search(folder: &Folder, mut coverage: Vec<Coverage>, depth: usize, found: &mut Tooling) -> Result<()> {
    for (stack, covered) in stacks().zip(&mut coverage) {
        *covered = (stack.project.detect)(folder, *covered, found)?;
    }
    // A project deep inside one that has tests of its own is likely to be a plug-in or a binding.
    let is_workspace = coverage.iter().any(|covered| covered.has_members)
        || listed(|stack| stack.project.workspace_files).any(|name| folder.has(name));
    let depth = if found.has_test_gate_in(folder) && !is_workspace { depth.min(1) } else { depth };
    for name in folder.folders().filter(|_| depth > 0) {
        if !holds_no_project(name) && !NOT_PROJECTS.has(name) {
            search(&folder.child(name)?, coverage.clone(), depth - 1, found)?;
        }
    }
    Ok(())
}

/// Whether a folder is hidden, or one of dependencies or build output.
pub fn holds_no_project(name: &str) -> bool {
    name.starts_with('.') || is_listed(name, |stack| stack.project.skipped_folders)
}

/// Whether a change to this file calls for set-up to run again.
pub fn is_manifest(path: impl AsRef<[u8]>) -> bool {
    let path = String::from_utf8_lossy(path.as_ref());
    stacks().any(|stack| stack.project.manifests.has(file_name(&path)) || (stack.project.is_manifest)(&path))
}

/// Whether a cache is where set-up installs dependencies.
pub fn holds_packages(cache: &str) -> bool {
    is_listed(file_name(cache), |stack| stack.project.package_folders)
}

/// Whether a script may have installed packages outside the worktree, given the folders of them that it made inside.
pub fn may_install_outside(script: &[u8], made: &[&str]) -> bool {
    let script = String::from_utf8_lossy(script);
    stacks().map(|stack| &stack.project).any(|project| {
        project.outside_installers.iter().any(|installer| script.contains(installer))
            && !made.iter().any(|folder| project.package_folders.has(file_name(folder)))
    })
}

/// Whether an untracked folder, given with its final `/`, must not be kept for another commit.
pub fn goes_stale(path: &str) -> bool {
    let folder = path.strip_suffix('/').unwrap_or_default();
    listed(|stack| stack.project.stale_folders).any(|name| folder.ends_with(name))
}

/// Where set-up installs programs, relative to a project's folder.
pub fn bin_folders() -> impl Iterator<Item = &'static str> {
    listed(|stack| stack.project.bin_folders)
}

/// The variables that would lead a gate to the user's checkout, or to another worktree's build.
pub fn uninherited_variables() -> impl Iterator<Item = &'static str> {
    listed(|stack| stack.project.uninherited_variables)
}

/// The variables that name the folder of an environment which the user has activated.
pub fn activation_variables() -> impl Iterator<Item = &'static str> {
    listed(|stack| stack.project.activation_variables)
}

/// Whether a manifest is one that a package manager writes, and that nobody reads.
pub fn is_lockfile(name: &str) -> bool {
    is_manifest(name) && ["lock", ".sum", "shrinkwrap"].iter().any(|sign| name.contains(sign))
}

/// The folders in which tools keep downloads, outside the project.
pub fn tool_caches() -> impl Iterator<Item = &'static ToolCache> {
    stacks().flat_map(|stack| stack.project.tool_caches)
}

pub fn cache_layouts() -> impl Iterator<Item = &'static CacheLayout> {
    stacks().filter_map(|stack| stack.project.build_cache.as_ref())
}

/// The layout of a cache, if it is that of a compiler which we know.
pub fn cache_layout(repo: &Repo, tree: Oid, cache: &str) -> Result<Option<&'static CacheLayout>> {
    let Some(layout) = cache_layouts().find(|layout| layout.folder == file_name(cache)) else {
        return Ok(None);
    };
    let manifest = [cache.strip_suffix(layout.folder).unwrap_or_default(), layout.manifest].concat();
    Ok(repo.entry(tree, manifest.as_str())?.map(|_| layout))
}

/// The interpreters that may have a project with these files installed.
pub fn import_paths(file_names: &[String]) -> impl Iterator<Item = &'static ImportPath> {
    let used = stacks().filter(|stack| file_names.iter().any(|name| stack.project.manifests.has(name)));
    used.filter_map(|stack| stack.project.import_path.as_ref())
}
