//! One thing to look for in a text.

use std::{ops::Range, sync::OnceLock};

use memchr::memmem::Finder;
use regex::bytes::{Regex, RegexBuilder};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Certainty {
    /// Enough to redact it.
    Likely,
    /// Enough to stop a commit too.
    Sure,
}

pub(super) struct Pattern {
    pub kind: &'static str,
    pub certainty: Certainty,
    /// Text that every match contains. The regex is compiled only once this is seen.
    sign: Finder<'static>,
    source: String,
    regex: OnceLock<Option<Regex>>,
}

impl Pattern {
    /// If `source` has a group, that is the secret.
    pub fn new(kind: &'static str, certainty: Certainty, sign: &str, source: String) -> Self {
        Self { kind, certainty, sign: Finder::new(sign).into_owned(), source, regex: OnceLock::new() }
    }

    pub fn find_in<'a>(&'a self, text: &'a [u8]) -> impl Iterator<Item = Range<usize>> {
        let compile = || RegexBuilder::new(&self.source).unicode(false).build().ok();
        let regex = self.sign.find(text).and_then(|_| self.regex.get_or_init(compile).as_ref());
        let found = regex.into_iter().flat_map(|regex| regex.captures_iter(text));
        found.filter_map(|groups| Some(groups.get(1).or(groups.get(0))?.range()))
    }
}
