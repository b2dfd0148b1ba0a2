//! Parsing the languages whose tests can be told apart one by one.

use tree_sitter::{Node, Parser, Tree};

use super::doctest::without_docstrings;
use crate::{paths::extension, stack::is_script};

/// A larger file is taken as a whole, like one in any other language.
const LARGEST_SOURCE: usize = 4 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    Rust,
    Python,
    /// JavaScript and TypeScript.
    Script,
    Go,
}

pub fn parse(path: &str, text: &str) -> Option<(Language, Tree)> {
    let (language, grammar) = match extension(path) {
        _ if text.len() > LARGEST_SOURCE => return None,
        "rs" => (Language::Rust, tree_sitter_rust::LANGUAGE),
        "py" => (Language::Python, tree_sitter_python::LANGUAGE),
        "go" => (Language::Go, tree_sitter_go::LANGUAGE),
        "ts" | "cts" | "mts" => (Language::Script, tree_sitter_typescript::LANGUAGE_TYPESCRIPT),
        "tsx" => (Language::Script, tree_sitter_typescript::LANGUAGE_TSX),
        _ if is_script(path) => (Language::Script, tree_sitter_javascript::LANGUAGE),
        _ => return None,
    };
    let mut parser = Parser::new();
    parser.set_language(&grammar.into()).ok()?;
    Some((language, parser.parse(text, None)?))
}

/// The tokens of a whole file but for its comments and docstrings, if it parses.
pub fn code_tokens(path: &str, text: &str) -> Option<Vec<String>> {
    let text = if extension(path) == "py" { &without_docstrings(path, text) } else { text };
    let (_, tree) = parse(path, text).filter(|(_, tree)| !tree.root_node().has_error())?;
    // A file of nothing but layout would be one token.
    let root = Some(tree.root_node()).filter(|root| root.child_count() > 0);
    Some(root.into_iter().flat_map(|root| tokens(root, text, None)).map(String::from).collect())
}

/// The tokens of a node, without comments, layout, or what is inside `except`.
pub fn tokens<'t>(node: Node, text: &'t str, except: Option<Node>) -> Vec<&'t str> {
    let mut found = Vec::new();
    let mut cursor = node.walk();
    loop {
        let here = cursor.node();
        if !here.kind().contains("comment") && Some(here) != except {
            if !here.kind().contains("string") && cursor.goto_first_child() {
                continue;
            }
            found.extend(text.get(here.byte_range()));
        }
        while !cursor.goto_next_sibling() {
            if !cursor.goto_parent() {
                return found;
            }
            // In Python only layout says where a block ends.
            if cursor.node().kind() == "block" {
                found.push("");
            }
        }
    }
}

/// A node's named children but for comments, each with the Rust attributes that stand before it.
pub fn items(parent: Node) -> Vec<(Vec<Node>, Node)> {
    let mut found = Vec::new();
    let mut attributes = Vec::new();
    for node in parent.named_children(&mut parent.walk()) {
        match node.kind() {
            "attribute_item" => attributes.push(node),
            kind if kind.contains("comment") => {}
            _ => found.push((std::mem::take(&mut attributes), node)),
        }
    }
    found
}

pub fn field<'t>(node: Node, name: &str, text: &'t str) -> Option<&'t str> {
    text.get(node.child_by_field_name(name)?.byte_range())
}

pub fn is_word(token: &str) -> bool {
    !token.is_empty() && token.chars().all(|c| c.is_alphanumeric() || c == '_' || c == '$')
}
