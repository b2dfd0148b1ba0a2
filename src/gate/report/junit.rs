//! JUnit XML, in any runner's dialect.

use roxmltree::{Document, Node, ParsingOptions};

use super::{TestReport, TestStatus};

/// The parser recurses, so a document nested far deeper than any report is not given to it.
const DEEPEST: isize = 200;

pub fn read(text: &str, report: &mut TestReport) -> bool {
    if !text.contains("<testsuite") {
        return false;
    }
    let options = ParsingOptions { allow_dtd: true, ..Default::default() };
    let Some(Ok(document)) =
        (depth_of(text) <= DEEPEST).then(|| Document::parse_with_options(text.trim_start(), options))
    else {
        report.cut_short();
        return true;
    };
    report.add_totals(0, 0);
    // A failure outside any test, as in a hook, may stand directly in its suite.
    for suite in document.descendants().filter(|node| node.has_tag_name("testsuite")) {
        if suite.children().any(|child| child.has_tag_name("error") || child.has_tag_name("failure")) {
            report.add(suite.attribute("name").unwrap_or_default(), "", TestStatus::Broken);
        }
    }
    for case in document.descendants().filter(|node| node.has_tag_name("testcase")) {
        let (suite, name) = identity(case);
        let mut messages = case.children().filter_map(|child| child.attribute("message"));
        let file = case.attribute("file").unwrap_or(&name);
        // pytest reports a file that it could not collect as if it were a test.
        match messages.next() {
            Some("collection failure") => report.add(file, "", TestStatus::Broken),
            Some("collection skipped") => report.add(file, "", TestStatus::Skipped),
            _ => report.add(&suite, &name, status(case)),
        }
    }
    true
}

/// How deep elements nest, at most. Text that looks like markup is only ever in comments and CDATA.
fn depth_of(text: &str) -> isize {
    let (mut rest, mut depth, mut deepest) = (text, 0, 0);
    while let Some((_, tag)) = rest.split_once('<') {
        let ends = [("![CDATA[", "]]>"), ("!--", "-->"), ("?", "?>")];
        let end = ends.iter().find(|(start, _)| tag.starts_with(start)).map(|(_, end)| *end);
        rest = end.and_then(|end| tag.split_once(end)).map_or(tag, |(_, rest)| rest);
        let is_empty = || tag.split('<').next().is_some_and(|tag| tag.trim_end().ends_with("/>"));
        match end {
            Some(_) if rest.len() == tag.len() => break,
            None if tag.starts_with('/') => depth -= 1,
            None if !is_empty() => depth += 1,
            _ => {}
        }
        deepest = deepest.max(depth);
    }
    deepest
}

fn identity(case: Node) -> (String, String) {
    let name = case.attribute("name").unwrap_or_default();
    let class = case.attribute("classname").filter(|class| !class.is_empty());
    let group = class.or_else(|| case.parent_element()?.attribute("name")).unwrap_or_default();
    let Some(file) = case.attribute("file") else { return (group.into(), name.into()) };
    // pytest's class name starts with the file's path in dots.
    let module = file.strip_suffix(".py").unwrap_or(file).replace('/', ".");
    match group.strip_prefix(&module).map_or(group, |class| class.trim_start_matches('.')) {
        "" => (file.into(), name.into()),
        class => (file.into(), format!("{class}::{name}")),
    }
}

fn status(case: Node) -> TestStatus {
    let child = |tag: &str| case.children().find(|child| child.has_tag_name(tag));
    let said = case.attribute("status").unwrap_or_default().to_ascii_lowercase();
    match child("failure").or_else(|| child("error")) {
        Some(_) => TestStatus::Failed,
        None if matches!(said.as_str(), "fail" | "failed") => TestStatus::Failed,
        None if matches!(said.as_str(), "notrun" | "disabled" | "skipped") => TestStatus::Skipped,
        // pytest leaves a test without a name when it is stopped in the middle of one.
        None if child("skipped").is_some() || !case.has_attribute("name") => TestStatus::Skipped,
        None => TestStatus::Passed,
    }
}
