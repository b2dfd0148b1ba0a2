//! The words that announce a list of acceptance criteria, or begin one criterion.

use regex::regex;

use super::MarkdownNode;

/// Whether a node announces criteria.
pub fn is_heading(node: &MarkdownNode) -> bool {
    regex!(r"^(?:acceptance(?: criteri(?:a|on))?|acs?|done when|critères d acceptation|criterios de aceptación|critérios de aceit(?:e|ação)|akzeptanzkriterien|验收标准)$")
        .is_match(&node.label)
}

/// Whether a line with a label of its own is still among the criteria.
pub fn is_part(node: &MarkdownNode) -> bool {
    opens(node) != Opens::Plain
}

#[derive(Clone, Copy, PartialEq)]
pub enum Opens {
    /// `AC2: ...`, which keeps all that follows it.
    Named,
    Given,
    /// "When", "then" or "and", which go on with a scenario.
    Nothing,
    Plain,
}

pub fn opens(node: &MarkdownNode) -> Opens {
    let starts = regex!(r"(?i)^(?:(ac[ #-]*[0-9]|scenario)|(given[ :,])|(?:when|then|and|but)[ :,])");
    match starts.captures(&node.text) {
        Some(found) if found.get(1).is_some() => Opens::Named,
        Some(found) if found.get(2).is_some() => Opens::Given,
        Some(_) => Opens::Nothing,
        None => Opens::Plain,
    }
}
