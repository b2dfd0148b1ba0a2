//! The tests inside a Rust source file: finding them, and grafting one version's onto another's code.

use std::{collections::BTreeMap, ops::Range};

use tree_sitter::{Node, Tree};

use super::syntax::{field, items, parse, tokens};
use crate::words::Words;

/// An item that exists only for testing.
pub struct TestItem<'n> {
    /// The ordinary modules around it, as in `::a::b`.
    pub module: String,
    pub attributes: Vec<Node<'n>>,
    pub node: Node<'n>,
}

impl TestItem<'_> {
    fn range(&self) -> Range<usize> {
        self.attributes.first().unwrap_or(&self.node).start_byte()..self.node.end_byte()
    }
}

/// The test items of a file in order, and where each ordinary module closes.
pub fn find<'n>(tree: &'n Tree, text: &str) -> (Vec<TestItem<'n>>, Vec<(String, usize)>) {
    let (mut found, mut ends) = (Vec::new(), vec![(String::new(), text.len())]);
    let mut pending = vec![(String::new(), tree.root_node())];
    while let Some((module, body)) = pending.pop() {
        for (attributes, node) in items(body) {
            let spelled = || attributes.iter().map(|attribute| tokens(*attribute, text, None));
            if spelled().any(|attribute| marks_test(&attribute) || is_for_tests_only(&attribute)) {
                found.push(TestItem { module: module.clone(), attributes, node });
            } else if let Some(body) = node.child_by_field_name("body").filter(|_| node.kind() == "mod_item")
            {
                let inner = format!("{module}::{}", field(node, "name", text).unwrap_or_default());
                ends.push((inner.clone(), body.end_byte().saturating_sub(1)));
                pending.push((inner, body));
            }
        }
    }
    found.sort_by_key(|item| item.node.start_byte());
    (found, ends)
}

/// `#[test]`, `#[tokio::test]`, `#[rstest]` and their like.
pub fn marks_test(attribute: &[&str]) -> bool {
    let name = attribute.iter().skip(2).take_while(|token| !matches!(**token, "(" | "]" | "=")).last();
    name.is_some_and(|name| name.ends_with("test") || matches!(*name, "test_case" | "quickcheck"))
}

fn is_for_tests_only(attribute: &[&str]) -> bool {
    let mentions = |words: &[&str]| attribute.windows(words.len()).any(|window| window == words);
    attribute.get(2) == Some(&"cfg")
        && mentions(&["test"])
        && !mentions(&["not", "(", "test"])
        && attribute.get(4) != Some(&"any")
}

/// The file from the line before its first test attribute on. Most changes leave that alone, and
/// comparing it saves parsing.
pub fn from_first_test(text: &str) -> &str {
    let mut attributes = text.match_indices('#').map(|(at, _)| at);
    let is_test = |at: &usize| {
        let mut ahead = text[*at..text.floor_char_boundary(at + 200)].split_inclusive(']');
        ahead.next().is_some_and(|start| {
            start.contains('[') && (start.contains("test") || start.contains("quickcheck"))
        })
    };
    attributes.find(is_test).map_or("", |at| &text[text[..at].trim_end().rfind('\n').unwrap_or(0)..])
}

/// The doc tests of a file, each with its fences.
pub fn examples(text: &str) -> Vec<String> {
    documented(text).into_iter().map(|(_, example)| example).collect()
}

/// Each doc test after the name of its item, which is empty for the file's own.
fn documented(text: &str) -> Vec<(&str, String)> {
    let (mut found, mut open, mut named) = (Vec::new(), None::<String>, 0);
    for line in text.lines().map(str::trim_start) {
        let Some(doc) = line.strip_prefix("///").or_else(|| line.strip_prefix("//!")).map(str::trim) else {
            if let Some(item) = item_name(line) {
                found.iter_mut().skip(named).for_each(|(name, _)| *name = item);
                named = found.len();
            }
            continue;
        };
        let is_fence = doc.starts_with("```");
        match &mut open {
            Some(example) => example.extend([doc, "\n"]),
            None if is_fence => {
                open = Some(format!("{doc}\n"));
                continue;
            }
            None => {}
        }
        found.extend(open.take_if(|_| is_fence).map(|example| ("", example)));
        named = if line.starts_with("//!") { found.len() } else { named };
    }
    let is_run = |word: &str| {
        matches!(word, "" | "rust" | "should_panic" | "no_run" | "compile_fail")
            || word.starts_with("edition")
    };
    found.retain(|(_, example)| {
        example.lines().take(1).flat_map(|fence| fence.split(['`', ',', ' '])).all(is_run)
    });
    found
}

fn item_name(line: &str) -> Option<&str> {
    const BEFORE: Words = Words(
        "pub crate super async unsafe const static fn struct enum union trait type mod impl macro_rules",
    );
    let mut words = line.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty());
    words.find(|word| !BEFORE.has(word)).filter(|_| line.starts_with(char::is_alphabetic))
}

/// `code` with its own tests replaced by those of `tests`. Doc tests are only added, at the end, on
/// a module that is named after their item.
pub fn graft(code: &str, tests: &str) -> String {
    let own = examples(code);
    let mut missing = BTreeMap::<_, String>::new();
    for (item, example) in documented(tests).into_iter().filter(|(_, example)| !own.contains(example)) {
        missing.entry(item).or_default().extend(example.lines().flat_map(|line| ["/// ", line, "\n"]));
    }
    let documented = missing.into_iter().map(|(item, lines)| {
        let item = if item.is_empty() { "module" } else { item };
        format!("\n{lines}#[cfg(doctest)]\n#[allow(warnings)]\nmod {item}_as_it_was {{}}\n")
    });
    graft_items(code, tests) + &documented.collect::<String>()
}

fn graft_items(code: &str, tests: &str) -> String {
    let Some(((_, code_tree), (_, tests_tree))) = parse(".rs", code).zip(parse(".rs", tests)) else {
        return code.into();
    };
    let (own, ends) = find(&code_tree, code);
    let wanted = find(&tests_tree, tests).0;
    if own.iter().map(|item| &code[item.range()]).eq(wanted.iter().map(|item| &tests[item.range()])) {
        return code.into();
    }
    let mut edits: Vec<_> = own.iter().map(|item| (item.range(), String::new())).collect();
    for item in wanted {
        let end = ends.iter().find(|(module, _)| *module == item.module).map_or(code.len(), |(_, end)| *end);
        // Old tests may leave an import unused, which some crates make an error.
        edits.push((end..end, format!("\n#[allow(warnings)]\n{}\n", &tests[item.range()])));
    }
    edits.sort_by_key(|(range, _)| range.start);
    let (mut grafted, mut copied) = (String::new(), 0);
    for (range, replacement) in edits {
        grafted.extend([code.get(copied..range.start).unwrap_or_default(), &replacement]);
        copied = range.end;
    }
    grafted + code.get(copied..).unwrap_or_default()
}

/// Whether two versions of a Rust file differ in nothing but their tests, comments and layout.
pub fn same_but_for_tests(old: &str, new: &str) -> bool {
    let [old, new] = [old, new].map(|text| graft(text, ""));
    let code = |text| parse(".rs", text).map(|(_, tree)| tokens(tree.root_node(), text, None).concat());
    code(&old).is_some_and(|old| Some(old) == code(&new))
}
