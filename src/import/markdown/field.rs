//! A named part of a task or a document, however it is written: as a heading, as a list item such as
//! `- **Files:** a, b`, or as a line in bold with a list after it.

use super::{Block, MarkdownNode, criteria_cues, walk};

#[derive(Clone, Copy)]
pub struct Field<'a> {
    pub head: &'a MarkdownNode,
    /// The nodes that belong to the field, after its first line.
    pub content: &'a [MarkdownNode],
}

impl<'a> Field<'a> {
    /// The fields among these siblings, and within their lists and sections, whose label suits.
    pub fn all(
        nodes: &'a [MarkdownNode],
        suits: &dyn Fn(&MarkdownNode) -> bool,
        skip: &dyn Fn(&MarkdownNode) -> bool,
    ) -> Vec<Self> {
        let mut fields = Vec::new();
        let mut rest = nodes;
        while let Some((node, after)) = rest.split_first() {
            rest = after;
            if skip(node) {
                continue;
            }
            if !suits(node) {
                fields.extend(Self::all(&node.children, suits, skip));
            } else if node.block == Block::Text && node.value().is_empty() {
                let (content, after) = after.split_at(extent(node, after));
                fields.push(Self { head: node, content });
                rest = after;
            } else {
                fields.push(Self { head: node, content: &node.children });
            }
        }
        fields
    }

    /// The first field with one of these labels.
    pub fn find(nodes: &'a [MarkdownNode], labels: &[&str]) -> Option<Self> {
        Self::all(nodes, &|node| labels.contains(&node.label.as_str()), &MarkdownNode::is_box)
            .into_iter()
            .next()
    }

    pub fn lines(&self) -> std::ops::Range<usize> {
        self.head.head.start..self.content.last().map_or(self.head.end, |last| last.end)
    }

    /// The rest of its first line, and each line of its content.
    pub fn values(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        let content = walk(self.content).filter(|node| matches!(node.block, Block::Item | Block::Text));
        let values = [self.head.value()].into_iter().chain(content.map(|node| node.text.as_str()));
        values.filter(|value| !value.is_empty())
    }
}

/// How many of the nodes after a label belong to it: all up to the next label.
fn extent(label: &MarkdownNode, after: &[MarkdownNode]) -> usize {
    let lists_boxes =
        after.iter().take(8).find(|node| node.block != Block::Text).is_some_and(MarkdownNode::is_box);
    let belongs = |(at, node): &(usize, &MarkdownNode)| match node.block {
        Block::Heading(_) | Block::Rule => false,
        Block::Text if criteria_cues::is_heading(label) => {
            node.label.is_empty() || !node.starts_bold || criteria_cues::is_part(node)
        }
        Block::Text => *at == 0 && !node.starts_bold,
        _ => lists_boxes || !node.is_box(),
    };
    after.iter().enumerate().take_while(belongs).count()
}
