//! The rules of the source tree that need its syntax: no circles among a folder's files, and one name
//! for one type.
//!
//! A file depends on the files that define the names it uses. A method call names no file, so an
//! `impl` block in another file does not count. A `mod.rs` is the folder itself and not one of its
//! files: it may call them, and define what they share.

use std::collections::{BTreeMap, BTreeSet};

use petgraph::{algo::kosaraju_scc, graph::DiGraph};
use tree_sitter::{Node, Parser};

use super::layers::sources;

/// The segments of a path, such as `["super", "task", "Task"]`.
type Path = Vec<String>;

/// What one file defines and uses, leaving out its unit tests.
#[derive(Default)]
struct Module {
    /// The names that it defines or re-exports.
    exports: BTreeSet<String>,
    public_types: Vec<String>,
    /// What each name that a `use` brings in stands for.
    imports: BTreeMap<String, Path>,
    globs: Vec<Path>,
    /// The paths in its code and its imports.
    uses: BTreeSet<Path>,
}

impl Module {
    fn parse(code: &str) -> Self {
        let mut parser = Parser::new();
        parser.set_language(&tree_sitter_rust::LANGUAGE.into()).unwrap();
        let (tree, mut module) = (parser.parse(code, None).unwrap(), Self::default());
        module.visit(tree.root_node(), code);
        module
    }

    fn visit(&mut self, node: Node, code: &str) {
        let text = |node: Node| code[node.byte_range()].to_owned();
        let name = node.child_by_field_name("name").map(text);
        let is_public = node.child(0).is_some_and(|first| first.kind() == "visibility_modifier");
        match node.kind() {
            "mod_item" if name.as_deref() == Some("tests") => return,
            "visibility_modifier" => return,
            "use_declaration" => {
                return self.import(node.child_by_field_name("argument").unwrap(), &[], is_public, code);
            }
            "struct_item" | "enum_item" | "union_item" | "trait_item" | "type_item" if is_public => {
                self.public_types.extend(name.clone());
            }
            // A macro's arguments are not parsed, and its paths may be anywhere in them.
            "scoped_identifier" | "scoped_type_identifier" | "type_identifier" | "token_tree" => {
                let leaves = leaves(node, code);
                let paths = leaves.chunk_by(|left, right| *left == "::" || *right == "::");
                let paths = paths.filter(|path| path.len() > 1 || path[0].starts_with(char::is_uppercase));
                self.uses.extend(paths.map(|path| segments(&path.concat())));
                return;
            }
            "call_expression" => {
                let function = node.child(0).filter(|function| function.kind() == "identifier");
                self.uses.extend(function.map(|function| vec![text(function)]));
            }
            "identifier" if text(node).starts_with(char::is_uppercase) && !is_variant_name(node) => {
                self.uses.insert(vec![text(node)]);
            }
            _ => {}
        }
        if node.parent().is_some_and(|parent| parent.kind() == "source_file") {
            self.exports.extend(name);
        }
        node.children(&mut node.walk()).for_each(|child| self.visit(child, code));
    }

    fn import(&mut self, tree: Node, prefix: &[String], is_public: bool, code: &str) {
        let field = |name| tree.child_by_field_name(name);
        let under = |node: Node| [prefix, &segments(&code[node.byte_range()])].concat();
        match tree.kind() {
            "use_list" => {
                tree.named_children(&mut tree.walk())
                    .for_each(|part| self.import(part, prefix, is_public, code));
            }
            "scoped_use_list" => {
                self.import(field("list").unwrap(), &under(field("path").unwrap()), is_public, code)
            }
            "use_wildcard" => self.globs.push(tree.named_child(0).map_or(prefix.to_vec(), under)),
            _ => {
                let mut path = under(field("alias").and(field("path")).unwrap_or(tree));
                path.pop_if(|last| last == "self");
                let name =
                    field("alias").map_or(path.last().unwrap().as_str(), |alias| &code[alias.byte_range()]);
                self.exports.extend(is_public.then(|| name.to_owned()));
                self.uses.insert(path.clone());
                self.imports.insert(name.to_owned(), path.clone());
            }
        }
    }
}

fn segments(path: &str) -> Path {
    path.split("::").map(str::to_owned).collect()
}

fn leaves<'a>(node: Node, code: &'a str) -> Vec<&'a str> {
    if node.child_count() == 0 || node.kind().ends_with("string_literal") {
        return vec![&code[node.byte_range()]];
    }
    node.children(&mut node.walk()).flat_map(|child| leaves(child, code)).collect()
}

fn is_variant_name(node: Node) -> bool {
    node.parent().is_some_and(|parent| parent.kind() == "enum_variant")
}

/// A crate's modules, by their paths from its root.
struct Crate(BTreeMap<Path, Module>);

impl Crate {
    /// Each file is its path under `src/`, and its text.
    fn parse(files: &[(impl AsRef<str>, impl AsRef<str>)]) -> Self {
        let modules = files.iter().map(|(file, code)| {
            let mut path: Path = file.as_ref().trim_end_matches(".rs").split('/').map(Into::into).collect();
            path.pop_if(|last| last == "mod" || last == "lib");
            (path, Module::parse(code.as_ref()))
        });
        Self(modules.collect())
    }

    /// The module that defines what `path` means in `module`, or `None` if it is not of this crate.
    fn resolve(&self, module: &[String], path: &[String]) -> Option<Path> {
        let Some((first, rest)) = path.split_first() else { return Some(module.to_vec()) };
        let (here, child) = (self.0.get(module)?, [module, std::slice::from_ref(first)].concat());
        match first.as_str() {
            "crate" => self.resolve(&[], rest),
            "self" => self.resolve(module, rest),
            "super" => self.resolve(module.split_last()?.1, rest),
            _ if self.0.contains_key(&child) => self.resolve(&child, rest),
            _ => match here.imports.get(first) {
                // As in `use anyhow::anyhow`.
                Some(import) if import[0] == *first => None,
                // If the name is not seen where it is imported from, a macro has defined it there.
                Some(import) => {
                    let source =
                        import.split_last().map(|(_, source)| source).filter(|source| !source.is_empty());
                    self.resolve(module, &[import, rest].concat()).or_else(|| self.resolve(module, source?))
                }
                None if here.exports.contains(first) => Some(module.to_vec()),
                None => {
                    let globbed = here.globs.iter().filter(|glob| {
                        ["crate", "self", "super"].contains(&glob[0].as_str())
                            || self.0.contains_key(&[module, &glob[..1]].concat())
                    });
                    let mut sources = globbed.filter_map(|glob| self.resolve(module, glob));
                    let has_it = |source: &Path| {
                        let Module { exports, imports, .. } = &self.0[source];
                        exports.contains(first) || module.starts_with(source) && imports.contains_key(first)
                    };
                    self.resolve(&sources.find(has_it)?, path)
                }
            },
        }
    }

    /// Each set of a folder's files that reach each other, with a use for each edge between them. A
    /// subfolder counts as one file.
    fn circles(&self) -> Vec<(String, Vec<String>)> {
        let mut folders = BTreeMap::<_, BTreeMap<_, _>>::new();
        for (from, module) in &self.0 {
            for path in &module.uses {
                let Some(to) = self.resolve(from, path) else { continue };
                let depth = from.iter().zip(&to).take_while(|(a, b)| a == b).count();
                if let Some(edge) = from.get(depth).cloned().zip(to.get(depth).cloned()) {
                    folders.entry(from[..depth].join("/")).or_default().insert(edge, path.join("::"));
                }
            }
        }
        let mut circles = Vec::new();
        for (folder, edges) in folders {
            let members = Vec::from_iter(BTreeSet::from_iter(edges.keys().flat_map(|(from, to)| [from, to])));
            let number = |name: &String| members.binary_search(&name).unwrap() as u32;
            let graph =
                DiGraph::<(), ()>::from_edges(edges.keys().map(|(from, to)| (number(from), number(to))));
            for circle in kosaraju_scc(&graph).into_iter().filter(|circle| circle.len() > 1) {
                let is_in = |name| circle.contains(&number(name).into());
                let within = edges.iter().filter(|((from, to), _)| is_in(from) && is_in(to));
                let uses = within.map(|((from, to), path)| format!("{from} -> {to} ({path})"));
                circles.push((folder.clone(), uses.collect()));
            }
        }
        circles
    }

    /// Each name that several public types have, with their modules.
    fn shared_names(&self) -> BTreeMap<&str, Vec<String>> {
        let mut names = BTreeMap::<_, Vec<_>>::new();
        for (path, module) in &self.0 {
            let folder = path.first().map_or("", String::as_str);
            for name in &module.public_types {
                // Each command has its `Args`, and each group of commands its `Command`.
                if folder != "cli" || !["Args", "Command"].contains(&name.as_str()) {
                    names.entry(name.as_str()).or_default().push(path.join("/"));
                }
            }
        }
        names.retain(|_, modules| modules.len() > 1);
        names
    }
}

#[test]
fn no_files_of_a_folder_import_each_other_in_a_circle() {
    let circles = Crate::parse(&sources()).circles();
    let lines: Vec<_> =
        circles.iter().map(|(folder, uses)| format!("src/{folder}: {}", uses.join(", "))).collect();
    assert!(circles.is_empty(), "{}", lines.join("\n"));
}

#[test]
fn one_name_means_one_type() {
    let ours = Crate::parse(&sources());
    let shared = ours.shared_names();
    assert!(shared.is_empty(), "{shared:#?}");
}

#[test]
fn a_circle_is_found_however_it_is_spelt() {
    let circles_with = |b: &str| {
        let files = [
            ("lib.rs", "pub mod f;"),
            (
                "f/mod.rs",
                "mod a; mod b; mod c; pub use a::{A, A as Alias, run}; pub use c::*; fn own() { run() }",
            ),
            ("f/a.rs", "use super::b::B; pub struct A(B, super::C); pub fn run() {}"),
            ("f/b.rs", b),
            ("f/c/mod.rs", "mod d; pub use d::C;"),
            ("f/c/d.rs", "pub struct C(crate::f::b::B);"),
        ];
        Crate::parse(&files).circles()
    };
    let found = ["a -> b (super::b::B)", "b -> a (super::A)"].map(String::from).to_vec();
    let simple = [
        ("f/mod.rs", "pub use a::A;"),
        ("f/a.rs", "use super::b::B; pub struct A;"),
        ("f/b.rs", "use super::A; pub struct B;"),
    ];
    assert_eq!(Crate::parse(&simple).circles(), [("f".into(), found)]);
    for closing in [
        "use super::a::A;",
        "use super::{Alias as Other};",
        "use crate::f::{self, C};",
        "use super::*; struct X(A);",
        "use crate::f; fn x() { f::run() }",
        "fn x() { println!(\"{}\", super::A::NAME) }",
    ] {
        assert_eq!(circles_with(&format!("pub struct B; {closing}")).len(), 1, "{closing}");
    }
    for harmless in [
        "fn x() { super::own() }",
        "/// [`super::A`]\nconst X: &str = \"super::A\";",
        "mod tests { use crate::f::A; }",
    ] {
        assert_eq!(circles_with(&format!("pub struct B; {harmless}")), [], "{harmless}");
    }
}

#[test]
fn a_shared_name_is_found() {
    let files = [
        ("a.rs", "pub struct Step; pub struct Args; pub struct Own;"),
        ("b/c.rs", "pub(super) enum Step {} pub type Args = (); struct Own;"),
        ("cli/add.rs", "pub struct Args; pub(crate) trait Step {}"),
    ];
    let found = format!("{:?}", Crate::parse(&files).shared_names());
    assert_eq!(found, r#"{"Args": ["a", "b/c"], "Step": ["a", "b/c", "cli/add"]}"#);
}
