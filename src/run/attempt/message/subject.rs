//! The first line of a commit message, in the style of its repository.

use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;

use super::body::{LONGEST, WIDTH, one_line};
use crate::{config::Settings, git::Repo, hash::Oid};

/// How many of people's commits it takes to show a style, and how many are looked at.
const FEWEST_EXAMPLES: usize = 3;
const EXAMPLES: usize = 20;

/// A clause shorter than this is no subject.
const SHORTEST: usize = 16;

static TYPED: LazyLock<Regex> = LazyLock::new(|| {
    let types = "build|chore|ci|docs|feat|fix|perf|refactor|revert|style|test";
    Regex::new(&format!(r"^(?i)({types})(\([\w./, -]{{1,23}}\))?(!?): (.*)$")).expect("a valid pattern")
});

/// Where a sentence ends, and where a clause does.
static ENDS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
    let clause = r"[,;:] | [-–—] | \(| (so|because|since|when|while|unless|which|but|and|instead|without) ";
    [r"[.!?] \p{Lu}", clause].map(|pattern| Regex::new(pattern).expect("a valid pattern"))
});

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Style {
    /// `fix(parser): accept tabs`
    Conventional,
    /// `Accept tabs`
    Capitalised,
    /// `accept tabs`
    LowerCase,
}

impl Style {
    pub fn of(repo: &Repo, settings: &Settings, base: Oid) -> Result<Self> {
        let examples = repo.recent_subjects(base, EXAMPLES)?;
        let most =
            |has: fn(&String) -> bool| examples.iter().filter(|it| has(it)).count() * 2 >= examples.len();
        Ok(match () {
            () if settings.commit_type.is_some() || examples.len() < FEWEST_EXAMPLES => Self::Conventional,
            () if most(|subject| TYPED.is_match(subject)) => Self::Conventional,
            () if most(|subject| !subject.starts_with(char::is_lowercase)) => Self::Capitalised,
            () => Self::LowerCase,
        })
    }
}

/// What a subject is made from.
pub struct Subject {
    /// As it was written, on one line.
    written: String,
    /// What follows the type, if it was written with one.
    text: String,
    kind: String,
    /// With its brackets.
    scope: Option<String>,
    is_breaking: bool,
    is_by_agent: bool,
    /// The feature that it must name, and does not yet.
    feature: Option<String>,
}

impl Subject {
    /// `kind` is the type, unless the text has one. `None` if the text would make no subject.
    pub fn of_title(title: &str, kind: &str, feature: Option<&str>) -> Option<Self> {
        let written = one_line(title).trim_end_matches(['.', ' ']).to_owned();
        let typed = TYPED.captures(&written);
        let part = |at| typed.as_ref().and_then(|typed| typed.get(at)).map(|part| part.as_str());
        let text = part(4).unwrap_or(&written).to_owned();
        // `git rebase --autosquash` would fold such a commit into another.
        let is_order = ["fixup!", "squash!", "amend!"].iter().any(|order| written.starts_with(order));
        let words = written.to_lowercase();
        let is_named =
            |name: &&str| words.split(|c: char| !c.is_alphanumeric() && c != '-').any(|it| it == *name);
        (!text.is_empty() && !is_order).then(|| Self {
            kind: part(1).map_or(kind.into(), str::to_lowercase),
            scope: part(2).map(str::to_lowercase),
            is_breaking: part(3) == Some("!"),
            is_by_agent: false,
            feature: feature.filter(|name| !is_named(name)).map(Into::into),
            written: written.clone(),
            text,
        })
    }

    /// The same, without the quotes that an agent may have put around all of it.
    pub fn of_agent(subject: &str, kind: &str, feature: Option<&str>) -> Option<Self> {
        let subject = subject.trim().lines().next()?.trim_matches(['*', ' ']);
        let inside =
            |quote| subject.strip_prefix(quote)?.strip_suffix(quote).filter(|it| !it.contains(quote));
        let bare = ['`', '"'].into_iter().find_map(inside).unwrap_or(subject);
        Self::of_title(bare, kind, feature).map(|subject| Self { is_by_agent: true, ..subject })
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// Whether a header that was made from it has all of its words.
    pub fn is_whole_in(&self, header: &str) -> bool {
        header.to_lowercase().contains(&self.text.to_lowercase())
    }

    pub fn in_style(&self, style: Style) -> String {
        let has_type = self.text != self.written;
        let as_written = |text: &str| fitted("", text, &self.suffix());
        match style {
            // The type is a habit of agents, and not of this repository.
            Style::Capitalised if has_type && self.is_by_agent => as_written(&capitalised(&self.text)),
            Style::LowerCase if has_type && self.is_by_agent => as_written(&uncapitalised(&self.text)),
            Style::LowerCase if !has_type && !self.is_by_agent => as_written(&uncapitalised(&self.text)),
            Style::Capitalised | Style::LowerCase => as_written(&self.written),
            Style::Conventional => {
                let (scope, suffix) = match (&self.scope, &self.feature) {
                    (None, Some(feature)) if feature.len() < 24 => (format!("({feature})"), String::new()),
                    (scope, _) => (scope.clone().unwrap_or_default(), self.suffix()),
                };
                let is_ready = has_type && self.is_by_agent;
                let text = if is_ready { self.text.clone() } else { uncapitalised(&self.text) };
                fitted(&self.prefix(&scope), &text, &suffix)
            }
        }
    }

    /// A form that passes commitlint's conventional rules whatever the text, and any list of scopes.
    pub fn strictly_conventional(&self) -> String {
        let (word, rest) = first_word(&self.text);
        fitted(&self.prefix(""), &(word.to_lowercase() + rest), &self.suffix())
    }

    fn prefix(&self, scope: &str) -> String {
        format!("{}{scope}{}: ", self.kind, if self.is_breaking { "!" } else { "" })
    }

    fn suffix(&self) -> String {
        self.feature.as_ref().map(|feature| format!(" ({feature})")).unwrap_or_default()
    }
}

fn first_word(text: &str) -> (&str, &str) {
    text.split_at(text.find(' ').unwrap_or(text.len()))
}

/// Whether it is a word of the language, and no name such as `HashMap`, `URL` or `parse_date`.
fn is_ordinary(word: &str) -> bool {
    word.trim_end_matches([':', ',']).chars().skip(1).all(|c| c.is_lowercase() || c == '-')
}

fn uncapitalised(text: &str) -> String {
    let (word, rest) = first_word(text);
    if is_ordinary(word) { word.to_lowercase() + rest } else { text.into() }
}

fn capitalised(text: &str) -> String {
    let mut rest = text.chars();
    match rest.next().filter(|_| is_ordinary(first_word(text).0)) {
        Some(first) => first.to_uppercase().chain(rest).collect(),
        None => text.into(),
    }
}

/// A header of which `text` is what may be shortened: to its first sentence, or else to its first clauses.
/// If it has no such end it stays whole for as long as hooks allow, and only then ends between two words.
fn fitted(prefix: &str, text: &str, suffix: &str) -> String {
    let length = |text: &str| text.encode_utf16().count();
    let fits = |text: &str, width: usize| length(prefix) + length(text) + length(suffix) <= width;
    let is_closed = |text: &str| {
        let count = |mark| text.matches(mark).count();
        count('"') % 2 == 0 && count('`') % 2 == 0 && count('(') <= count(')') && count('“') == count('”')
    };
    let starts = |ends: &Regex, width| {
        let starts = ends.find_iter(text).map(|end| text[..end.start()].trim_end_matches([',', ';']));
        starts
            .filter(|start| start.len() >= SHORTEST && fits(start, width) && is_closed(start))
            .collect::<Vec<_>>()
    };
    let [sentence, clause] = &*ENDS;
    let whole_part = |width| {
        fits(text, width)
            .then_some(text)
            .or(starts(sentence, width).first().copied())
            .or(starts(clause, width).pop())
    };
    let text = whole_part(WIDTH).or_else(|| whole_part(LONGEST)).map(String::from).unwrap_or_else(|| {
        let cuts =
            || text.char_indices().map(|(at, _)| &text[..at]).take_while(|start| fits(start, WIDTH - 1));
        let between_words =
            cuts().filter(|start| text[start.len()..].starts_with(' ') && is_closed(start)).last();
        format!("{}…", between_words.or_else(|| cuts().last()).unwrap_or_default())
    });
    format!("{prefix}{text}{suffix}")
}

#[cfg(test)]
mod tests {
    use super::{Style::*, *};

    #[test]
    fn a_title_takes_the_repositorys_style_and_gains_no_quotes() {
        for (title, style, header) in [
            ("Add a parser.", Conventional, "feat: add a parser"),
            ("HashMap is slow", Conventional, "feat: HashMap is slow"),
            ("Fix(cli): Exit 2", Conventional, "fix(cli): exit 2"),
            ("Note: two\nlines", Conventional, "feat: note: two lines"),
            ("日本語", Conventional, "feat: 日本語"),
            ("Add a parser", Capitalised, "Add a parser"),
            ("Add a parser", LowerCase, "add a parser"),
        ] {
            assert_eq!(Subject::of_title(title, "feat", None).unwrap().in_style(style), header);
        }
        assert!(["...", "fixup! Start"].iter().all(|title| Subject::of_title(title, "feat", None).is_none()));
    }

    #[test]
    fn an_agents_subject_changes_only_to_fit_in() {
        for (subject, style, feature, header) in [
            ("`parser: Accept tabs`", LowerCase, None, "parser: Accept tabs"),
            ("Accept tabs", Conventional, None, "fix: accept tabs"),
            ("feat(io): accept tabs", Capitalised, None, "Accept tabs"),
            ("feat: accept tabs", Conventional, Some("csv"), "feat(csv): accept tabs"),
            ("feat(io): accept tabs", Conventional, Some("csv"), "feat(io): accept tabs (csv)"),
            ("Accept tabs in CSV", Capitalised, Some("csv"), "Accept tabs in CSV"),
        ] {
            assert_eq!(Subject::of_agent(subject, "fix", feature).unwrap().in_style(style), header);
        }
    }

    #[test]
    fn a_long_title_ends_where_a_sentence_or_a_clause_does() {
        let header = |title: &str| Subject::of_title(title, "feat", None).unwrap().in_style(Capitalised);
        let more = "so that support can see who is affected by it and can write to them about it";
        assert_eq!(header(&format!("Count the rejections. Say it, {more}")), "Count the rejections");
        assert_eq!(
            header(&format!("Count the \"late, or lost\" ones, {more}")),
            "Count the \"late, or lost\" ones"
        );
        assert_eq!(header(&"word ".repeat(18)), "word ".repeat(18).trim_end());
        assert_eq!(header(&"word ".repeat(40)), format!("{}…", "word ".repeat(14).trim_end()));
    }
}
