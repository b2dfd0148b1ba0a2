//! Python's doctests, in docstrings and in prose: finding them, and grafting one version's onto
//! another's code.

use std::{collections::HashMap, ops::Range};

use super::syntax::{field, items, parse};
use crate::paths::extension;

/// The start of a module, a class or a function.
struct Place {
    /// As in `.Class.method`.
    owner: String,
    /// Empty, at the first statement, where there is none.
    docstring: Range<usize>,
}

/// Whether doctest can be asked to read this kind of file.
pub fn may_hold(path: &str) -> bool {
    matches!(extension(path), "py" | "rst" | "md" | "txt")
}

/// The lines of the examples in a text, each with what it should print.
pub fn example_lines(text: &str) -> Vec<&str> {
    lines(text, true).map(str::trim).collect()
}

/// The lines that are in examples, or else the others.
fn lines(text: &str, of_examples: bool) -> impl Iterator<Item = &str> {
    let mut is_open = false;
    text.split_inclusive('\n').filter(move |line| {
        let line = line.trim();
        is_open = line.starts_with(">>> ") || is_open && !matches!(line, "" | "\"\"\"" | "'''" | "```");
        is_open == of_examples
    })
}

/// Each doctest as its owner and then its lines. The examples of one docstring share their
/// variables, so they are one test.
pub fn doctests(path: &str, text: &str) -> Vec<Vec<String>> {
    let test = |place: Place| {
        let lines = example_lines(&text[place.docstring]);
        (!lines.is_empty())
            .then(|| [place.owner].into_iter().chain(lines.into_iter().map(String::from)).collect())
    };
    places(path, text).into_iter().filter_map(test).collect()
}

/// `code` with the doctests of `tests`, wherever it still has their owners.
pub fn graft(path: &str, code: &str, tests: &str) -> String {
    // Other tests may read the prose, as for a list of options or the latest version.
    if extension(path) != "py" && !example_lines(tests).is_empty() {
        return lines(code, false).chain(["\n\n", tests]).collect();
    }
    let wanted = places(path, tests).into_iter().map(|place| (place.owner, &tests[place.docstring]));
    let wanted: HashMap<_, _> = wanted.filter(|(_, text)| !example_lines(text).is_empty()).collect();
    let (mut grafted, mut copied) = (String::new(), 0);
    for Place { owner, docstring } in places(path, code) {
        let Some(text) = wanted.get(&owner) else { continue };
        let before = &code[copied..docstring.start];
        grafted.extend([before, text]);
        if docstring.is_empty() {
            let indent = before.rsplit('\n').next().filter(|start| start.trim().is_empty());
            grafted.extend(indent.map_or(["; ", ""], |indent| ["\n", indent]));
        }
        copied = docstring.end;
    }
    grafted + &code[copied..]
}

pub fn has_owner(path: &str, text: &str, owner: &str) -> bool {
    places(path, text).iter().any(|place| place.owner == owner)
}

/// Python without its docstrings.
pub fn without_docstrings(path: &str, text: &str) -> String {
    let (mut rest, mut copied) = (String::new(), 0);
    for Place { docstring, .. } in places(path, text) {
        rest += &text[copied..docstring.start];
        copied = docstring.end;
    }
    rest + &text[copied..]
}

/// In order. A file of prose is one docstring.
fn places(path: &str, text: &str) -> Vec<Place> {
    if extension(path) != "py" {
        return vec![Place { owner: String::new(), docstring: 0..text.len() }];
    }
    let Some((_, tree)) = parse(path, text) else { return Vec::new() };
    let (mut found, mut pending) = (Vec::new(), vec![(String::new(), tree.root_node())]);
    while let Some((owner, body)) = pending.pop() {
        let statements = items(body);
        for (_, outer) in &statements {
            let node = outer.child_by_field_name("definition").unwrap_or(*outer);
            let inner = field(node, "name", text).zip(node.child_by_field_name("body"));
            pending.extend(inner.map(|(name, body)| (format!("{owner}.{name}"), body)));
        }
        if let Some((_, first)) = statements.first() {
            let is_docstring = first.kind() == "expression_statement"
                && first.named_child(0).is_some_and(|child| child.kind() == "string");
            let end = if is_docstring { first.end_byte() } else { first.start_byte() };
            found.push(Place { owner, docstring: first.start_byte()..end });
        }
    }
    found.sort_by_key(|place| place.docstring.start);
    found
}
