//! Parsing JavaScript and TypeScript.

use std::{collections::HashSet, sync::OnceLock};

use tree_sitter::Node;

use crate::{
    stack::model::{
        Classified, Grammar, Language, Unit, UnitRole, assigns_into, declaration, field, import, items,
        tokens, unquoted,
    },
    words::Words,
};

pub static GRAMMARS: [Grammar; 3] = [
    Grammar {
        extensions: Words("js jsx mjs cjs"),
        load: || tree_sitter_javascript::LANGUAGE.into(),
        symbol_queries: &[SYMBOLS],
        is_exported,
        compiled: OnceLock::new(),
    },
    Grammar {
        extensions: Words("ts mts cts"),
        load: || tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into(),
        symbol_queries: &[SYMBOLS, TYPE_SYMBOLS],
        is_exported,
        compiled: OnceLock::new(),
    },
    Grammar {
        extensions: Words("tsx"),
        load: || tree_sitter_typescript::LANGUAGE_TSX.into(),
        symbol_queries: &[SYMBOLS, TYPE_SYMBOLS],
        is_exported,
        compiled: OnceLock::new(),
    },
];

const SYMBOLS: &str = r#"
(function_declaration name: (_) @name) @definition.symbol
(class_declaration name: (_) @name) @definition.symbol
(class_body (method_definition name: (_) @name) @definition.symbol)
(export_statement (lexical_declaration (variable_declarator name: (identifier) @name) @definition.symbol))
(program (lexical_declaration
  (variable_declarator name: (identifier) @name value: (arrow_function)) @definition.symbol))
(export_specifier name: (_) @name) @definition.symbol
((assignment_expression left: (member_expression) @name) @definition.symbol
  (#match? @name "^(module\\.)?exports"))
(import_statement source: (_) @name) @reference.import
(export_statement source: (_) @name) @reference.import
((call_expression function: (identifier) @doc arguments: (arguments (string) @name)) @reference.import
  (#eq? @doc "require"))"#;

const TYPE_SYMBOLS: &str = "
(interface_declaration name: (_) @name) @definition.symbol
(type_alias_declaration name: (_) @name) @definition.symbol
(enum_declaration name: (_) @name) @definition.symbol
(abstract_class_declaration name: (_) @name) @definition.symbol";

fn is_exported(_name: &str, line: &str) -> bool {
    line.contains("export")
}

/// TypeScript's tests are read in the same way.
#[derive(Debug)]
pub struct JavaScript;

impl Language for JavaScript {
    fn classify<'n>(&self, outer: Node<'n>, _: &[Vec<&str>], text: &str) -> Classified<'n> {
        let node = outer.child_by_field_name("declaration").unwrap_or(outer);
        let role = match (node.kind(), field(node, "name", text)) {
            ("expression_statement", _) => return call(node, text).unwrap_or((UnitRole::Statement, None)),
            ("import_statement", _) => import(node, text),
            (_, Some(name)) => UnitRole::Declaration(vec![name.into()]),
            _ => match declaration(node, text) {
                UnitRole::Declaration(names) if tokens(node, text, None).contains(&"require") => {
                    UnitRole::Import(names)
                }
                role => role,
            },
        };
        (role, None)
    }

    fn affects_other_tests(&self, unit: &Unit, shared: &HashSet<&str>) -> bool {
        assigns_into(&unit.tokens, shared)
    }

    fn group_names_can_shadow(&self) -> bool {
        false
    }
}

/// Reads `test("adds", ...)` or `describe("sums", () => { ... })`, with any `.each(...)` or the like.
fn call<'n>(statement: Node<'n>, text: &str) -> Option<Classified<'n>> {
    let call = statement.named_child(0).filter(|node| node.kind() == "call_expression")?;
    let callee = tokens(call.child_by_field_name("function")?, text, None);
    let arguments = items(call.child_by_field_name("arguments")?);
    let title = arguments.first().map(|(_, title)| *title).filter(|title| title.kind().contains("string"))?;
    let title = unquoted(text.get(title.byte_range())?).to_owned();
    match callee.as_slice() {
        ["describe" | "suite" | "context", ..] | ["test", ".", "describe", ..] => {
            let body = arguments.last()?.1.child_by_field_name("body");
            Some((UnitRole::Group(title), body.filter(|body| body.kind() == "statement_block")))
        }
        [_, ".", hook, ..] if hook.starts_with("before") || hook.starts_with("after") => None,
        ["test" | "it" | "specify", ..] => Some((UnitRole::Test(title), None)),
        _ => None,
    }
}
