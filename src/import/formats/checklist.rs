//! A checklist: every box is a task, in order, with the text after it as its body.

use std::collections::HashSet;

use anyhow::Result;

use super::spec_kit::mark_parallel;
use crate::import::{
    Item, ReadOptions,
    item::each,
    markdown::{Boxes, MarkdownNode, MarkdownOutline, Shape, TaskReader, announces_criteria, walk},
    plan::Draft,
};

pub fn recognises(nodes: &[MarkdownNode]) -> bool {
    walk(nodes).any(MarkdownNode::is_box)
}

pub fn read(outline: &MarkdownOutline, _: &ReadOptions) -> Result<Draft> {
    let is_about_the_end = |node: &&MarkdownNode| {
        node.is_heading()
            && (announces_criteria(node)
                || matches!(node.label.as_str(), "definition of done" | "quality gates"))
    };
    let criteria: HashSet<_> =
        walk(&outline.nodes).filter(is_about_the_end).flat_map(MarkdownNode::lines).collect();
    let is_task = |node: &MarkdownNode| node.is_box() && !criteria.contains(&node.head.start);

    let mut reader = TaskReader::new(outline);
    let gates = reader.gates(&is_task);
    let mut items = reader.gather(&outline.nodes, &Shape { is_task: &is_task, boxes: Boxes::Subtasks });
    reader.warn_of_strays();
    for siblings in [nest_by_number, pair_tests, |siblings: &mut Vec<Item>| mark_parallel(siblings)] {
        siblings(&mut items);
        each(&mut items, &mut |item| siblings(&mut item.children));
    }
    Ok(reader.finish(items, gates))
}

/// `2.1` is a subtask of the `2` before it, indented or not.
fn nest_by_number(siblings: &mut Vec<Item>) {
    let mut nested: Vec<Item> = Vec::new();
    for item in siblings.drain(..) {
        let is_under = |parent: &Item| {
            let below = item
                .source_id
                .as_ref()
                .zip(parent.source_id.as_ref())
                .and_then(|(id, above)| id.strip_prefix(above));
            below.is_some_and(|below| below.starts_with('.')) && item.name().len() < 32
        };
        match nested.last_mut().filter(|parent| is_under(parent)) {
            Some(parent) => parent.children.push(item),
            None => nested.push(item),
        }
    }
    *siblings = nested;
}

/// Failing tests cannot land alone. So a `[TEST]` and the `[IMPLEMENT]` after it are worked as one
/// test-first task, which has the second as its parent and so as its context.
fn pair_tests(siblings: &mut Vec<Item>) {
    let is = |item: &Item, label| item.labels.contains(label) && item.children.is_empty();
    let mut paired: Vec<Item> = Vec::new();
    for mut item in siblings.drain(..) {
        if let Some(test) =
            paired.pop_if(|test| is(test, "test") && is(&item, "implement") && test.mark == item.mark)
        {
            item.children.push(Item { tdd: true, ..test });
        }
        paired.push(item);
    }
    *siblings = paired;
}
