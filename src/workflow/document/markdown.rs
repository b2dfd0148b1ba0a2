//! The shape of a document: its sections, lists, diagrams and placeholders.

use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};
use regex::regex;

use crate::store::record::Verdict;

/// A paragraph that is all bold reads as a heading below every real one.
const BOLD_LEVEL: usize = 7;

pub struct Markdown<'a> {
    text: &'a str,
    headings: Vec<Heading>,
    /// The first line of each outermost list item, with where it starts.
    items: Vec<(usize, &'a str)>,
    /// The text outside code, a line for each block.
    prose: String,
    pub has_diagram: bool,
}

struct Heading {
    level: usize,
    words: String,
    place: Range<usize>,
}

impl<'a> Markdown<'a> {
    pub fn parse(text: &'a str) -> Self {
        let mut page =
            Self { text, headings: Vec::new(), items: Vec::new(), prose: String::new(), has_diagram: false };
        // Inside a code block, whether it is a diagram.
        let (mut code, mut depth) = (None, 0);
        for (event, place) in Parser::new(text).into_offset_iter() {
            let source = text[place.clone()].trim();

            match event {
                Event::Start(Tag::Heading { level, .. }) => {
                    page.headings.push(Heading { level: level as usize, words: plain(source), place })
                }
                Event::Start(Tag::Paragraph) if depth == 0 => {
                    let line = source.lines().next().unwrap_or_default();
                    let bold = line
                        .trim_end_matches([':', ' '])
                        .strip_prefix("**")
                        .and_then(|rest| rest.strip_suffix("**"));
                    if let Some(bold) = bold.filter(|bold| !bold.contains("**")) {
                        let place = place.start..place.start + line.len();
                        page.headings.push(Heading { level: BOLD_LEVEL, words: plain(bold), place });
                    }
                }
                Event::Start(Tag::Item) => {
                    if depth == 0 {
                        let line = source.lines().next().and_then(|line| line.split_once([' ', '\t']));
                        page.items.extend(line.map(|(_marker, line)| (place.start, line.trim())));
                    }
                    depth += 1;
                    page.prose.push('\n');
                }
                Event::End(TagEnd::Item) => depth -= 1,
                Event::Start(Tag::CodeBlock(kind)) => {
                    code = Some(
                        matches!(kind, CodeBlockKind::Fenced(info) if plain(&info).starts_with(" mermaid ")),
                    );
                }
                Event::End(TagEnd::CodeBlock) => code = None,
                Event::Text(text) => match code {
                    Some(is_diagram) => page.has_diagram |= is_diagram && !text.trim().is_empty(),
                    None => page.prose.push_str(&text),
                },
                Event::SoftBreak | Event::HardBreak | Event::End(TagEnd::Paragraph | TagEnd::Heading(_)) => {
                    page.prose.push('\n');
                }
                _ => {}
            }
        }
        page
    }

    /// The text under the heading that best matches `name`, in which `|` separates alternatives.
    fn place_of(&self, name: &str) -> Option<Range<usize>> {
        let names: Vec<_> = name.split('|').map(plain).collect();
        let matching =
            self.headings.iter().filter(|heading| names.iter().any(|name| heading.words.contains(name)));
        let heading = matching.min_by_key(|heading| heading.words.len())?;
        let ends_it = |next: &&Heading| next.place.start > heading.place.start && next.level <= heading.level;
        Some(
            heading.place.end
                ..self.headings.iter().find(ends_it).map_or(self.text.len(), |next| next.place.start),
        )
    }

    /// A section, if it is there and has something in it.
    pub fn section(&self, name: &str) -> Option<&'a str> {
        let has_content = |text: &&str| {
            text.lines().any(|line| !line.starts_with('#') && line.contains(char::is_alphanumeric))
        };
        self.text.get(self.place_of(name)?).filter(has_content)
    }

    pub fn items_of(&self, section: &str) -> Vec<&'a str> {
        let place = self.place_of(section).unwrap_or_default();
        self.items.iter().filter(|(start, _)| place.contains(start)).map(|(_, item)| *item).collect()
    }

    /// The first sign that the text is unfinished. Code may mention such things freely.
    pub fn placeholder(&self) -> Option<&str> {
        let placeholder = regex!(
            r"(?mx) \b(TBD|FIXME)\b | \bTODO: | ^(TODO|\.\.\.|…)$
            | (?i:lorem\ ipsum | \[(insert|placeholder|fill\ in|your)\ [^\]\n]*\] | \[placeholder\])"
        );
        Some(placeholder.find(&self.prose)?.as_str())
    }

    /// The verdict that follows the word "verdict".
    pub fn verdict(&self) -> Option<Verdict> {
        use Verdict::*;
        let prose = plain(&self.prose);
        prose.split(" verdict").skip(1).find_map(|rest| {
            let stated = |verdict: &Verdict| rest.starts_with(&plain(&verdict.to_string()));
            [PassWithNotes, Pass, Fail, BlockedEnv, Blocked].into_iter().find(stated)
        })
    }
}

/// Lower-case words with a space on each side, so that one phrase can be found in another.
pub fn plain(text: &str) -> String {
    let text = text.to_lowercase().replace("behavior", "behaviour");
    let words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    words.fold(" ".into(), |all, word| all + word + " ")
}
