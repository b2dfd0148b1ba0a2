//! A PRD in Markdown: `### US-001: title`, whose boxes are criteria and not tasks.

use anyhow::Result;

use super::Form;
use crate::import::{
    Options,
    item::{top_tasks, unchain},
    markdown::{Block, Boxes, Family, Node, Outline, Reader, Shape, announces_criteria, walk},
    plan::Draft,
};

pub fn recognises(nodes: &[Node]) -> bool {
    let Some((family, _)) = stories(nodes) else { return false };
    // Stories without boxes may only explain a list of tasks that comes after them.
    let boxes = |nodes: &[Node]| walk(nodes).filter(|node| node.is_box()).count();
    let all = boxes(nodes);
    let is_the_list = |section: &Node| {
        section.block == Block::Heading(2)
            && section.label.ends_with("tasks")
            && boxes(&section.children) == all
            && !walk(&section.children).any(|node| is_prominent(node) && node.headline.family == Some(family))
    };
    all == 0 || !walk(nodes).any(is_the_list)
}

pub fn read(outline: &Outline, _: &Options) -> Result<Draft> {
    let kind = stories(&outline.nodes);
    let is_task = |node: &Node| {
        is_prominent(node) && node.headline.family.zip(Some(Form::of(node))) == kind && kind.is_some()
    };
    let mut reader = Reader::new(outline);
    let gates = reader.gates(&is_task);
    let mut items = reader.gather(&outline.nodes, &Shape { is_task: &is_task, boxes: Boxes::Criteria });
    reader.warn_of_strays();
    if top_tasks(&mut items).iter().any(|story| story.declares_dependencies) {
        unchain(&mut items);
    }
    Ok(reader.finish(items, gates))
}

fn is_prominent(node: &Node) -> bool {
    node.is_heading() || (node.starts_bold && !node.is_box())
}

/// How this document writes its stories. Only `US-001` is one without criteria of its own.
fn stories(nodes: &[Node]) -> Option<(Family, Form)> {
    let has_boxes = walk(nodes).any(Node::is_box);
    [Family::UserStory, Family::Story, Family::Code, Family::Task].into_iter().find_map(|family| {
        let is_story = |node: &Node| {
            let has_criteria = || walk(&node.children).any(announces_criteria);
            node.headline.family == Some(family)
                && is_prominent(node)
                && match (family, Form::of(node)) {
                    (Family::UserStory, Form::Heading | Form::Line) => true,
                    (Family::UserStory, _) | (Family::Story, Form::Heading) => has_criteria() || !has_boxes,
                    _ => has_criteria(),
                }
        };
        Some((family, Form::highest(nodes, is_story)?))
    })
}
