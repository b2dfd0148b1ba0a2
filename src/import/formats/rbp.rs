//! RBP specs: `### Task 1: title` with fields, between two markers or under "Implementation Tasks".

use anyhow::Result;

use crate::import::{
    Options,
    item::{top_tasks, unchain},
    markdown::{Block, Boxes, Family, Field, Node, Outline, Reader, Shape, walk},
    plan::Draft,
};

pub fn recognises(nodes: &[Node]) -> bool {
    if marker(nodes, "rbp-tasks-start").is_some() {
        return true;
    }
    // Without the markers, boxes under the headings are the tasks, unless the headings have fields.
    let has_fields =
        |task: &Node| Field::find(&task.children, &["id", "dependencies", "acceptance"]).is_some();
    let tasks: Vec<_> = walk(section(nodes)).filter(|node| is_task_heading(node)).collect();
    let is_story = walk(nodes).any(|node| node.label == "tasks subtasks");
    !tasks.is_empty()
        && !is_story
        && (tasks.iter().any(|task| has_fields(task)) || !walk(nodes).any(Node::is_box))
}

pub fn read(outline: &Outline, _: &Options) -> Result<Draft> {
    let nodes = &outline.nodes;
    let mut reader = Reader::new(outline);
    let section = section(nodes);
    let lines = match marker(nodes, "rbp-tasks-start") {
        Some(start) => start..marker(nodes, "rbp-tasks-end").unwrap_or(usize::MAX),
        None => section.first().map_or(0, |node| node.head.start)..section.last().map_or(0, |node| node.end),
    };
    let is_task = |node: &Node| is_task_heading(node) && lines.contains(&node.head.start);
    for stray in walk(nodes).filter(|node| is_task_heading(node) && !is_task(node)) {
        reader.warnings.at(stray.line(), "this task is outside the list of tasks, and is kept only as text");
    }
    let gates = reader.gates(&is_task);
    let mut items = reader.gather(nodes, &Shape { is_task: &is_task, boxes: Boxes::Subtasks });
    if top_tasks(&mut items).iter().any(|task| task.declares_dependencies) {
        unchain(&mut items);
    }
    Ok(reader.finish(items, gates))
}

fn is_task_heading(node: &Node) -> bool {
    node.is_heading() && node.headline.family == Some(Family::Task)
}

fn marker(nodes: &[Node], name: &str) -> Option<usize> {
    let is_marker = |node: &&Node| node.block == Block::Comment && node.text.to_lowercase().contains(name);
    walk(nodes).find(is_marker).map(|node| node.head.start)
}

fn section(nodes: &[Node]) -> &[Node] {
    let has_tasks =
        |node: &&Node| node.label == "implementation tasks" && walk(&node.children).any(is_task_heading);
    walk(nodes).find(has_tasks).map_or(nodes, |section| &section.children)
}
