//! Whether a task's title asks for comments, layout or an empty file.
//!
//! One word on the subject is enough, wherever it stands. The proof notes what was let through.

use crate::{paths::file_name, stack, words::Words};

/// The beginnings of words about documentation, comments or layout.
const SUBJECTS: Words = Words(
    "docs docstring documentation documenting documented typo spell gramma wording reword explain explanat \
     clarif annotat licen copyright spdx reformat formatt fmt prettif lint style indent reindent whitespace \
     newline trailing blank wrap rewrap reflow spacing cosmetic",
);
/// In a title that adds something, these are as likely to name a feature, as in "add comments to posts".
const AMBIGUOUS: Words = Words("doc document comment comments format header headers space spaces todo todos");

/// The words of a title, in lower case.
#[derive(Default)]
pub struct Title(String);

impl Title {
    pub fn of(title: &str) -> Self {
        Self(title.to_lowercase())
    }

    pub fn asks_for_comments_or_layout(&self, path: &str) -> bool {
        let is_subject = |word: &str| {
            SUBJECTS.iter().any(|start| word.starts_with(start))
                || stack::names_doc_comments(word)
                || stack::is_formatter(word)
        };
        let name = file_name(path).to_lowercase();
        let is_plain = !self.has(|word| matches!(word, "add" | "implement"))
            || self.has(|word| matches!(word, "code" | "inline") || name.split('.').next() == Some(word));
        self.has(is_subject) || is_plain && self.has(|word| AMBIGUOUS.has(word))
    }

    pub fn asks_for_empty_file(&self, path: &str) -> bool {
        let is_meant_empty =
            stack::is_marker_file(path) || self.has(|word| matches!(word, "empty" | "remove" | "delete"));
        is_meant_empty && self.0.contains(&file_name(path).to_lowercase())
    }

    fn has(&self, is_wanted: impl Fn(&str) -> bool) -> bool {
        self.0
            .split(|c: char| !c.is_alphanumeric() && c != '_')
            .filter(|word| !word.is_empty())
            .any(is_wanted)
    }
}

#[cfg(test)]
mod tests {
    use super::Title;

    #[track_caller]
    fn check(asks: fn(&Title, &str) -> bool, path: &str, yes: &[&str], no: &[&str]) {
        for title in yes.iter().chain(no) {
            assert_eq!(asks(&Title::of(title), path), yes.contains(title), "{title}");
        }
    }

    #[test]
    fn one_word_asks_for_comments_or_layout() {
        let yes = [
            "Document the parser and the lexer.",
            "docs(parser): say why it retries",
            "Add JSDoc comments to the public functions",
            "Add comments to the parser",
            "fix: update the template's comment to use the new name",
            "Add licence headers",
            "chore: make prettier happy",
            "Format the code",
            "The indentation is off",
        ];
        let no =
            ["Add comments to posts", "Add a todo list", "Implement document upload", "Run in Docker", ""];
        check(Title::asks_for_comments_or_layout, "src/parser.py", &yes, &no);
    }

    #[test]
    fn an_empty_file_must_be_named() {
        let asks = Title::asks_for_empty_file;
        check(asks, "a.py", &["Add an empty a.py", "Delete a.py"], &["Add a.py", "Handle empty input"]);
        check(asks, "a/__init__.py", &["Add `a/__init__.py`"], &["Export f"]);
    }
}
