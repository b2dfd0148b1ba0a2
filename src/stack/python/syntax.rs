//! Parsing Python.

use std::{collections::HashSet, sync::OnceLock};

use tree_sitter::Node;

use crate::{
    stack::model::{Classified, Grammar, Language, Unit, UnitRole, assigns_into, field, import, is_word},
    words::Words,
};

/// What starts an example in a doctest.
pub const PROMPT: &str = ">>> ";

pub static GRAMMAR: Grammar = Grammar {
    extensions: Words("py pyi"),
    load: || tree_sitter_python::LANGUAGE.into(),
    symbol_queries: &[SYMBOLS],
    is_exported: |name, _| !name.starts_with('_'),
    compiled: OnceLock::new(),
};

const SYMBOLS: &str = "
(function_definition name: (_) @name) @definition.symbol
(class_definition name: (_) @name) @definition.symbol
(module (expression_statement (assignment left: (identifier) @name) @definition.symbol))
(import_statement name: (_) @name) @reference.import
(import_from_statement module_name: (_) @name) @reference.import";

#[derive(Debug)]
pub struct Python;

impl Language for Python {
    fn classify<'n>(&self, outer: Node<'n>, _: &[Vec<&str>], text: &str) -> Classified<'n> {
        let node = outer.child_by_field_name("definition").unwrap_or(outer);
        let assignment = node.named_child(0).filter(|child| child.kind() == "assignment");
        let assigned =
            assignment.and_then(|assignment| field(assignment, "left", text)).filter(|left| is_word(left));
        let name = field(node, "name", text).or(assigned).map(String::from);
        match (node.kind(), name) {
            ("import_statement" | "import_from_statement", _) => (import(node, text), None),
            ("class_definition", Some(name)) => (UnitRole::Group(name), node.child_by_field_name("body")),
            ("function_definition", Some(name)) if name.starts_with("test") => (UnitRole::Test(name), None),
            (_, Some(name)) => (UnitRole::Declaration(vec![name]), None),
            _ => (UnitRole::Statement, None),
        }
    }

    fn is_run(&self, _: &str, test: &Unit) -> bool {
        let has = |start: &str| test.tokens.iter().any(|token| token.starts_with(start));
        (has("assert") || has("raises")) && !has("fixture")
    }

    fn continues_example(&self, old: &Unit, new: &Unit) -> bool {
        // Any other line would add to what the last example expects, or to its code.
        let next = new.tokens.strip_prefix(old.tokens.as_slice()).and_then(<[_]>::first);
        next.is_some_and(|line| line.starts_with(PROMPT))
    }

    fn affects_other_tests(&self, unit: &Unit, shared: &HashSet<&str>) -> bool {
        let tokens: Vec<_> = unit.tokens.iter().map(String::as_str).collect();
        let patches = |at: usize| match &tokens[at..] {
            // `monkeypatch.setattr` is undone when the test ends.
            [before, "setattr", "(", ..] => *before != ".",
            ["sys", ".", "modules" | "path", ..] => true,
            [")", ".", "start", "(", ..] => tokens.contains(&"patch"),
            _ => false,
        };
        (0..tokens.len()).any(patches) || assigns_into(&unit.tokens, shared)
    }

    fn members_can_override(&self) -> bool {
        true
    }
}
