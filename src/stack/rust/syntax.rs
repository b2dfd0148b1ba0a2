//! Parsing Rust.

use std::sync::OnceLock;

use tree_sitter::Node;

use crate::{
    stack::model::{Classified, Grammar, Language, UnitRole, field, import},
    words::Words,
};

pub static GRAMMAR: Grammar = Grammar {
    extensions: Words("rs"),
    load: || tree_sitter_rust::LANGUAGE.into(),
    symbol_queries: &[SYMBOLS],
    is_exported: |_, line| line.starts_with("pub") || line.starts_with("impl"),
    compiled: OnceLock::new(),
};

const SYMBOLS: &str = "
(function_item name: (_) @name) @definition.symbol
(function_signature_item name: (_) @name) @definition.symbol
(struct_item name: (_) @name) @definition.symbol
(enum_item name: (_) @name) @definition.symbol
(trait_item name: (_) @name) @definition.symbol
(type_item name: (_) @name) @definition.symbol
(const_item name: (_) @name) @definition.symbol
(static_item name: (_) @name) @definition.symbol
(mod_item name: (_) @name) @definition.symbol
(macro_definition name: (_) @name) @definition.symbol
(impl_item type: (_) @name) @definition.symbol
(use_declaration argument: (_) @name) @reference.import";

#[derive(Debug)]
pub struct Rust;

impl Language for Rust {
    fn classify<'n>(&self, node: Node<'n>, attributes: &[Vec<&str>], text: &str) -> Classified<'n> {
        let is_test = attributes.iter().any(|attribute| marks_test(attribute));
        let name = field(node, "name", text).map(String::from);
        match (node.kind(), name, node.child_by_field_name("body")) {
            ("mod_item", Some(name), Some(body)) => (UnitRole::Group(name), Some(body)),
            ("function_item", Some(name), _) if is_test => (UnitRole::Test(name), None),
            ("use_declaration", ..) => (import(node, text), None),
            (_, Some(name), _) => (UnitRole::Declaration(vec![name]), None),
            ("impl_item", ..) => (
                UnitRole::Declaration(field(node, "type", text).map(String::from).into_iter().collect()),
                None,
            ),
            _ => (UnitRole::Statement, None),
        }
    }
}

/// Whether these are the tokens of `#[test]`, `#[tokio::test]`, `#[rstest]` or the like.
pub fn marks_test(attribute: &[&str]) -> bool {
    let name = attribute.iter().skip(2).take_while(|token| !matches!(**token, "(" | "]" | "=")).last();
    name.is_some_and(|name| name.ends_with("test") || matches!(*name, "test_case" | "quickcheck"))
}
