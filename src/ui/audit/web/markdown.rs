//! Markdown as a flat list of harmless elements and text, from which the page builds a document.
//!
//! No attribute comes from the source: raw HTML is text, and links and images are only their words.

use pulldown_cmark::{CodeBlockKind, Event, HeadingLevel, Options, Parser, Tag};
use serde::Serialize;

/// Deeper elements are left out, though not their text. Browsers give up a few hundred levels down.
const MAX_DEPTH: usize = 40;

#[derive(Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Piece {
    /// An HTML element, or `mermaid`.
    Open(&'static str),
    Text(String),
    Close,
}

pub fn pieces(source: &str) -> Vec<Piece> {
    let options = Options::ENABLE_TABLES | Options::ENABLE_TASKLISTS | Options::ENABLE_STRIKETHROUGH;
    let (mut pieces, mut depth) = (Vec::new(), 0);
    for event in Parser::new_ext(source, options) {
        match event {
            Event::Start(tag) => {
                depth += 1;
                pieces.extend((depth <= MAX_DEPTH).then(|| Piece::Open(element(&tag))));
            }
            Event::End(_) => {
                pieces.extend((depth <= MAX_DEPTH).then_some(Piece::Close));
                depth -= 1;
            }
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => {
                pieces.push(Piece::Text(text.into_string()))
            }
            Event::Code(code) => {
                pieces.extend([Piece::Open("code"), Piece::Text(code.into_string()), Piece::Close])
            }
            Event::TaskListMarker(is_ticked) => {
                pieces.push(Piece::Text(if is_ticked { "☑ " } else { "☐ " }.into()))
            }
            Event::HardBreak => pieces.extend([Piece::Open("br"), Piece::Close]),
            Event::Rule => pieces.extend([Piece::Open("hr"), Piece::Close]),
            _ => pieces.push(Piece::Text("\n".into())),
        }
    }
    pieces
}

fn element(tag: &Tag) -> &'static str {
    match tag {
        Tag::Paragraph => "p",
        Tag::Heading { level: HeadingLevel::H1, .. } => "h1",
        Tag::Heading { level: HeadingLevel::H2, .. } => "h2",
        Tag::Heading { .. } => "h3",
        Tag::BlockQuote(_) => "blockquote",
        Tag::CodeBlock(CodeBlockKind::Fenced(info)) if info.to_lowercase().starts_with("mermaid") => {
            "mermaid"
        }
        Tag::CodeBlock(_) | Tag::HtmlBlock => "pre",
        Tag::List(Some(_)) => "ol",
        Tag::List(None) => "ul",
        Tag::Item => "li",
        Tag::Table(_) => "table",
        Tag::TableHead | Tag::TableRow => "tr",
        Tag::TableCell => "td",
        Tag::Emphasis => "em",
        Tag::Strong => "strong",
        Tag::Strikethrough => "del",
        _ => "span",
    }
}
