//! Parsing with tree-sitter, and walking the result.

use std::sync::OnceLock;

use tree_sitter::{Node, Parser, Tree};
use tree_sitter_tags::TagsConfiguration;

use crate::words::Words;

/// A larger file is not parsed, and is treated like one in a language that has no grammar.
const LARGEST_SOURCE: usize = 4 << 20;

pub struct Grammar {
    pub extensions: Words,
    pub load: fn() -> tree_sitter::Language,
    /// Queries for the repository map, which capture `@definition.symbol` and `@reference.import`.
    pub symbol_queries: &'static [&'static str],
    /// Takes a symbol's name and its defining line, without indentation.
    pub is_exported: fn(&str, &str) -> bool,
    /// Starts empty. Compiling the queries takes longer than parsing many files, so it is done once.
    pub compiled: OnceLock<Option<TagsConfiguration>>,
}

impl Grammar {
    /// The tree may have errors in it.
    pub fn parse(&self, text: &str) -> Option<Tree> {
        if text.len() > LARGEST_SOURCE {
            return None;
        }
        let mut parser = Parser::new();
        parser.set_language(&(self.load)()).ok()?;
        parser.parse(text, None)
    }

    pub fn tags(&self) -> Option<&TagsConfiguration> {
        let compile = || TagsConfiguration::new((self.load)(), &self.symbol_queries.concat(), "").ok();
        self.compiled.get_or_init(compile).as_ref()
    }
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
            // Where only indentation ends a block, as in Python, an empty token marks the place.
            if cursor.node().kind() == "block" {
                found.push("");
            }
        }
    }
}

/// A node's named children without the comments, each with the attributes that stand before it.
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

pub fn unquoted(token: &str) -> &str {
    let quotes = ['"', '\'', '`'];
    token.strip_prefix(quotes).and_then(|inner| inner.strip_suffix(quotes)).unwrap_or(token)
}
