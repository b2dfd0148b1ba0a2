//! The list of stacks.

use super::{go, make, model::Stack, node, other, python, rust};
use crate::{paths::extension, words::Words};

/// The order is that of detected gates of one kind, and of folders on `PATH`. Make comes after the
/// languages, because it takes only the projects that none of them tests.
static STACKS: &[&Stack] =
    &[&rust::STACK, &python::STACK, &node::STACK, &go::STACK, &make::STACK, &other::STACK];

pub fn stacks() -> impl Iterator<Item = &'static Stack> {
    STACKS.iter().copied()
}

/// The stack that a file of code belongs to.
pub fn stack_of(path: &str) -> Option<&'static Stack> {
    let extension = extension(path);
    stacks().find(|stack| stack.source.extensions.has(extension))
}

/// The words that all the stacks have in one of their lists.
pub fn listed(list: fn(&Stack) -> Words) -> impl Iterator<Item = &'static str> {
    stacks().flat_map(move |stack| list(stack).iter())
}

pub fn is_listed(word: &str, list: fn(&Stack) -> Words) -> bool {
    stacks().any(|stack| list(stack).has(word))
}
