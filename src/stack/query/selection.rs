//! Making a gate run only some of its tests.

use anyhow::Result;

use super::{
    commands::{looks_like_build, only_lints},
    expansion::expand,
};
use crate::{
    git::Repo,
    hash::Oid,
    stack::{
        all::{stack_of, stacks},
        model::{Call, Gate, Narrowed, ProjectTree, TestFilter, TestSelection},
    },
    words::quoted,
};

/// Linux takes no argument or variable of more than 128 KiB, and quoting and escaping need room.
const MOST_BYTES: usize = 40_000;
/// Added to a command line to see which program further arguments would reach.
const PROBE: &str = "--ralph-probe";

/// `None` if the gate starts no runner that we know how to tell.
pub fn narrow(repo: &Repo, tree: Oid, gate: &Gate, selection: &TestSelection) -> Result<Option<Narrowed>> {
    let size: usize = selection.names.iter().chain(&selection.files).map(|word| word.len() + 8).sum();
    if size > MOST_BYTES {
        return Ok(None);
    }
    let (tree, mut command) = (ProjectTree::new(repo, tree), without_linters(&gate.command));
    let (top, shell) = (tree.top()?, Call { dir: Some(gate.dir.clone()), ..Call::default() });
    let (mut arguments, mut options) = (Vec::new(), Vec::new());
    for mut call in expand(&top, shell.script(&format!("{command} {PROBE}")))? {
        let takes_arguments = call.words.pop_if(|word| word == PROBE).is_some();
        match stacks().filter(|_| call.is_leaf).find_map(|stack| (stack.commands.select)(&call, selection)) {
            Some(TestFilter::Arguments(words)) if takes_arguments => arguments = words,
            Some(TestFilter::Options(name, value)) if options.iter().all(|(known, _)| *known != name) => {
                options.push((name, value));
            }
            _ => {}
        }
    }
    if !arguments.is_empty() {
        command = format!("{command} {}", quoted(&arguments));
    } else if options.is_empty() {
        return Ok(None);
    }
    Ok(Some(Narrowed { command, options }))
}

/// Whether the tests of other files can use this file's helpers without naming the file.
pub fn shares_helpers(path: &str) -> bool {
    stack_of(path).is_none_or(|stack| stack.tests.shares_helpers)
}

/// The `pytest` of `ruff check && pytest`. Anything but a plain chain of commands is left as it is.
fn without_linters(command: &str) -> String {
    // A compiler may be among the linters, and an assignment may be for what follows.
    let is_spare = |part: &str| {
        only_lints(part) && !looks_like_build(part) && !part.starts_with("cd ") && !part.contains('=')
    };
    if command.contains(['\'', '"', '`', '\\', ';', '|', '(', '{', '\n']) {
        return command.trim().into();
    }
    command.split("&&").map(str::trim).filter(|part| !is_spare(part)).collect::<Vec<_>>().join(" && ")
}
