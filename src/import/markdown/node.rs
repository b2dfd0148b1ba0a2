//! One heading, list item or line of a document, with what is nested under it.

use std::ops::Range;

use regex::regex;

use super::Headline;
use crate::import::item::words;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Block {
    Heading(u8),
    Item,
    Text,
    /// A fenced block. Its text is the fence's language.
    Code,
    /// An HTML comment, or front matter.
    Comment,
    Rule,
}

#[derive(Debug)]
pub struct MarkdownNode {
    pub block: Block,
    /// The lines that `text` comes from, counted from 0.
    pub head: Range<usize>,
    /// The line after its last descendant.
    pub end: usize,
    pub indent: usize,
    /// Its text on one line, without bullet, checkbox or emphasis.
    pub text: String,
    pub starts_bold: bool,
    /// The character in its checkbox, if it has one.
    pub tick: Option<char>,
    /// The box has a star after it.
    pub optional: bool,
    /// Its number in an ordered list.
    pub ordinal: Option<u32>,
    /// The words before a colon, or all those of a heading or a line in bold.
    pub label: String,
    pub headline: Headline,
    pub children: Vec<MarkdownNode>,
}

impl MarkdownNode {
    /// The node for a head whose lines, joined, are `source`.
    pub(super) fn new(block: Block, head: Range<usize>, indent: usize, source: &str) -> Self {
        let marker = regex!(r"^(?:(?:[-*+•]|([0-9]{1,9})[.)])\s*)?");
        let (ordinal, source) = match (block, marker.captures(source)) {
            (Block::Item, Some(marker)) => {
                (marker.get(1).and_then(|number| number.as_str().parse().ok()), &source[marker[0].len()..])
            }
            (Block::Heading(_), _) => {
                (None, source.trim_start_matches('#').trim_start().trim_start_matches("- "))
            }
            _ => (None, source),
        };
        let found = regex!(r"^\[(\s{0,2}|\s?[xX✓✔✅~/>!?-]\s?)\](?:(\\?\*)\s|\s*)").captures(source).filter(
            |found| {
                matches!(block, Block::Item | Block::Heading(_))
                    && !source.contains(&format!("[{}](", &found[1]))
            },
        );
        let source = &source[found.as_ref().map_or(0, |found| found[0].len())..];
        let is_prose =
            matches!(block, Block::Heading(_) | Block::Item | Block::Text) && !source.starts_with('>');
        let text = if is_prose { plain(source) } else { source.to_owned() };
        let is_caption = matches!(block, Block::Heading(_)) || is_all_bold(source);
        let label = match text.split_once([':', '：']) {
            Some((label, _)) if is_prose && label.len() <= 60 && !label.contains('`') => label,
            _ if is_prose && is_caption => &text,
            _ => "",
        };
        let label = words(label.split('(').next().unwrap_or_default());
        Self {
            block,
            end: head.end,
            head,
            indent,
            starts_bold: source.starts_with("**"),
            tick: found.as_ref().map(|found| found[1].trim().chars().next().unwrap_or(' ')),
            optional: found.is_some_and(|found| found.get(2).is_some()),
            ordinal,
            label: label.trim_start_matches(|c: char| c.is_ascii_digit() || c == ' ').to_owned(),
            headline: if is_prose { Headline::parse(&text) } else { Headline::default() },
            text,
            children: Vec::new(),
        }
    }

    /// The line that it starts on, counted from 1.
    pub fn line(&self) -> usize {
        self.head.start + 1
    }

    pub fn lines(&self) -> Range<usize> {
        self.head.start..self.end
    }

    pub fn is_heading(&self) -> bool {
        matches!(self.block, Block::Heading(_))
    }

    pub fn is_box(&self) -> bool {
        self.tick.is_some()
    }

    pub fn is_ticked(&self) -> bool {
        matches!(self.tick, Some('x' | 'X' | '✓' | '✔' | '✅'))
    }

    /// What follows its label.
    pub fn value(&self) -> &str {
        self.text.split_once([':', '：']).map_or("", |(_, value)| value.trim())
    }
}

/// Every node of a forest, in the order of the text.
pub fn walk(nodes: &[MarkdownNode]) -> impl Iterator<Item = &MarkdownNode> {
    let mut levels = vec![nodes.iter()];
    std::iter::from_fn(move || {
        loop {
            match levels.last_mut()?.next() {
                Some(node) => {
                    levels.push(node.children.iter());
                    return Some(node);
                }
                None => drop(levels.pop()),
            }
        }
    })
}

pub(super) fn is_all_bold(source: &str) -> bool {
    let inside = source.strip_prefix("**").and_then(|rest| rest.trim_end_matches(':').strip_suffix("**"));
    inside.is_some_and(|inside| !inside.contains("**"))
}

/// Text without its emphasis. This is narrower than Markdown's own rule, which would eat the marks
/// in `__init__.py` and `src/**/*.rs`, and wider in that bold may end in punctuation anywhere.
fn plain(source: &str) -> String {
    let text = regex!(r"(`[^`]*`)|\*\*([^/*\s].*?)\*\*").replace_all(source, "$1$2");
    let unwrapped = ["__", "_", "*"].into_iter().find_map(|mark| {
        let inside = text.strip_prefix(mark)?;
        let label =
            [format!(":{mark}"), format!("{mark}:")].into_iter().find_map(|end| inside.split_once(&end));
        let whole = || inside.strip_suffix(mark).filter(|text| text.contains([' ', '：'])).map(str::to_owned);
        label.map(|(label, value)| format!("{label}:{value}")).or_else(whole)
    });
    unwrapped.as_deref().unwrap_or(&text).trim().to_owned()
}
