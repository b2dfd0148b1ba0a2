//! Python's doctests, in docstrings and in prose: finding them, and grafting one version's onto
//! another's code.

use std::{collections::HashMap, ops::Range};

use super::syntax::{GRAMMAR, PROMPT, Python};
use crate::{
    paths::extension,
    stack::model::{InlineTests, TestOutline, Unit, field, items},
};

pub struct Doctests;

impl InlineTests for Doctests {
    fn may_be_in(&self, path: &str) -> bool {
        matches!(extension(path), "py" | "rst" | "md" | "txt")
    }

    fn look_same(&self, old: &str, new: &str) -> bool {
        example_lines(old) == example_lines(new)
    }

    /// A unit's tokens are its owner and then its lines. The examples of one docstring share their
    /// variables, so they are one test.
    fn outline(&self, path: &str, text: &str) -> Option<TestOutline> {
        let test = |docstring: Docstring| {
            let lines = example_lines(&text[docstring.range]);
            let tokens = [docstring.owner.as_str()].into_iter().chain(lines.iter().copied());
            (!lines.is_empty()).then(|| Unit::example(tokens.map(String::from).collect()))
        };
        let mut outline = TestOutline::new(&Python);
        outline.units.extend(docstrings(path, text).into_iter().filter_map(test));
        Some(outline)
    }

    /// A doctest is put back only where `code` still has its owner.
    fn graft(&self, path: &str, code: &str, tests: &str) -> String {
        // The new prose stays, since other tests may read it for a list of options or the latest version.
        if extension(path) != "py" && !example_lines(tests).is_empty() {
            return lines(code, false).chain(["\n\n", tests]).collect();
        }
        let wanted = docstrings(path, tests).into_iter().map(|it| (it.owner, &tests[it.range]));
        let wanted: HashMap<_, _> = wanted.filter(|(_, text)| !example_lines(text).is_empty()).collect();
        let (mut grafted, mut copied) = (String::new(), 0);
        for Docstring { owner, range } in docstrings(path, code) {
            let Some(text) = wanted.get(&owner) else { continue };
            let before = &code[copied..range.start];
            grafted.extend([before, text]);
            if range.is_empty() {
                let indent = before.rsplit('\n').next().filter(|start| start.trim().is_empty());
                grafted.extend(indent.map_or(["; ", ""], |indent| ["\n", indent]));
            }
            copied = range.end;
        }
        grafted + &code[copied..]
    }

    fn owner_of<'u>(&self, example: &'u Unit) -> Option<&'u str> {
        example.tokens.first().map(String::as_str)
    }

    fn defines(&self, path: &str, text: &str, owner: &str) -> bool {
        docstrings(path, text).iter().any(|docstring| docstring.owner == owner)
    }
}

/// Where a module, a class or a function has its docstring, or would have it.
struct Docstring {
    /// As in `.Class.method`.
    owner: String,
    /// Where there is no docstring, this is empty and lies at the first statement.
    range: Range<usize>,
}

/// The lines of the examples in a text, each with what it should print.
fn example_lines(text: &str) -> Vec<&str> {
    lines(text, true).map(str::trim).collect()
}

/// The lines that are in examples or, if `of_examples` is false, those that are not.
fn lines(text: &str, of_examples: bool) -> impl Iterator<Item = &str> {
    let mut is_open = false;
    text.split_inclusive('\n').filter(move |line| {
        let line = line.trim();
        is_open = line.starts_with(PROMPT) || is_open && !matches!(line, "" | "\"\"\"" | "'''" | "```");
        is_open == of_examples
    })
}

pub fn without_docstrings(code: &str) -> String {
    let (mut rest, mut copied) = (String::new(), 0);
    for Docstring { range, .. } in docstrings_of_code(code) {
        rest += &code[copied..range.start];
        copied = range.end;
    }
    rest + &code[copied..]
}

/// The docstrings of a file, in order. A file of prose is one docstring.
fn docstrings(path: &str, text: &str) -> Vec<Docstring> {
    match extension(path) {
        "py" => docstrings_of_code(text),
        _ => vec![Docstring { owner: String::new(), range: 0..text.len() }],
    }
}

fn docstrings_of_code(text: &str) -> Vec<Docstring> {
    let Some(tree) = GRAMMAR.parse(text) else { return Vec::new() };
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
            found.push(Docstring { owner, range: first.start_byte()..end });
        }
    }
    found.sort_by_key(|docstring| docstring.range.start);
    found
}
