//! What one source file defines and imports, by tree-sitter.

use std::sync::OnceLock;

use serde::{Deserialize, Serialize};
use tree_sitter_tags::{TagsConfiguration, TagsContext};

const MAX_SIGNATURE: usize = 140;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Outline {
    pub imports: Vec<String>,
    pub symbols: Vec<Symbol>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Symbol {
    pub line: usize,
    pub name: String,
    /// The line that defines it, with its indentation and visibility.
    pub signature: String,
    pub exported: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    Rust,
    Python,
    Go,
    JavaScript,
    TypeScript,
    Tsx,
}

const RUST: &str = "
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

const PYTHON: &str = "
(function_definition name: (_) @name) @definition.symbol
(class_definition name: (_) @name) @definition.symbol
(module (expression_statement (assignment left: (identifier) @name) @definition.symbol))
(import_statement name: (_) @name) @reference.import
(import_from_statement module_name: (_) @name) @reference.import";

const GO: &str = "
(function_declaration name: (_) @name) @definition.symbol
(method_declaration name: (_) @name) @definition.symbol
(type_spec name: (_) @name) @definition.symbol
(source_file (const_declaration (const_spec name: (_) @name) @definition.symbol))
(source_file (var_declaration (var_spec name: (_) @name) @definition.symbol))
(import_spec path: (_) @name) @reference.import";

const JAVASCRIPT: &str = r#"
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

const TYPESCRIPT: &str = "
(interface_declaration name: (_) @name) @definition.symbol
(type_alias_declaration name: (_) @name) @definition.symbol
(enum_declaration name: (_) @name) @definition.symbol
(abstract_class_declaration name: (_) @name) @definition.symbol";

impl Language {
    pub fn of(path: &str) -> Option<Self> {
        Some(match path.rsplit_once('.')?.1 {
            "rs" => Self::Rust,
            "py" | "pyi" => Self::Python,
            "go" => Self::Go,
            "js" | "jsx" | "mjs" | "cjs" => Self::JavaScript,
            "ts" | "mts" | "cts" => Self::TypeScript,
            "tsx" => Self::Tsx,
            _ => return None,
        })
    }

    /// Compiling a query takes longer than parsing many files, so each is compiled once, on demand.
    fn tags(self) -> Option<&'static TagsConfiguration> {
        static COMPILED: [OnceLock<Option<TagsConfiguration>>; 6] = [const { OnceLock::new() }; 6];
        let (grammar, queries) = match self {
            Self::Rust => (tree_sitter_rust::LANGUAGE, [RUST, ""]),
            Self::Python => (tree_sitter_python::LANGUAGE, [PYTHON, ""]),
            Self::Go => (tree_sitter_go::LANGUAGE, [GO, ""]),
            Self::JavaScript => (tree_sitter_javascript::LANGUAGE, [JAVASCRIPT, ""]),
            Self::TypeScript => (tree_sitter_typescript::LANGUAGE_TYPESCRIPT, [JAVASCRIPT, TYPESCRIPT]),
            Self::Tsx => (tree_sitter_typescript::LANGUAGE_TSX, [JAVASCRIPT, TYPESCRIPT]),
        };
        let compile = || TagsConfiguration::new(grammar.into(), &queries.concat(), "").ok();
        COMPILED[self as usize].get_or_init(compile).as_ref()
    }

    fn exports(self, name: &str, signature: &str) -> bool {
        let signature = signature.trim_start();
        match self {
            Self::Rust => signature.starts_with("pub") || signature.starts_with("impl"),
            Self::Python => !name.starts_with('_'),
            Self::Go => name.starts_with(char::is_uppercase),
            Self::JavaScript | Self::TypeScript | Self::Tsx => signature.contains("export"),
        }
    }
}

impl Outline {
    /// A file that does not parse gives whatever could be made out.
    pub fn of(language: Language, source: &str, context: &mut TagsContext) -> Self {
        let mut outline = Self::default();
        let tags = language.tags().and_then(|tags| context.generate_tags(tags, source.as_bytes(), None).ok());
        let lines: Vec<&str> = source.lines().collect();
        for tag in tags.into_iter().flat_map(|(tags, _)| tags).flatten() {
            let row = tag.span.start.row;
            let (Some(name), Some(line)) = (source.get(tag.name_range), lines.get(row)) else { continue };
            let name = brief(name.trim_matches(['"', '\''])).split_whitespace().collect::<Vec<_>>().join(" ");
            if !tag.is_definition {
                outline.imports.push(name);
            } else if outline.symbols.last().is_none_or(|last| last.line != row + 1) {
                let signature = brief(line).trim_end_matches([' ', '{', ':']).to_owned();
                let exported = language.exports(&name, &signature);
                outline.symbols.push(Symbol { line: row + 1, name, signature, exported });
            }
        }
        outline
    }
}

fn brief(text: &str) -> &str {
    &text[..text.floor_char_boundary(MAX_SIGNATURE)]
}
