//! Whether a task's title asks for nothing but comments, layout or an empty file.
//!
//! The words alone do not tell: "add comments to posts" and "trim white space in names" are
//! features. So only a few plain forms are understood, and any other costs an approval at worst.

use crate::{paths::file_name, stack, words::Words};

const VERBS: Words =
    Words("add write create ship fix correct update improve expand clarify reword remove delete strip");
const DETERMINERS: Words = Words("a an the all each every any some how why what");
/// What a verb acts on ends before one of these.
const LINKS: Words =
    Words("to in into for of on from at by with without across throughout about over that which when so and");
const LONGEST_OBJECT: usize = 3;

const DOCUMENTATION: Words = Words("docs documentation docstring docstrings typo typos");
const KINDS_OF_COMMENT: Words = Words("doc code explanatory");
const LEGAL: Words = Words("licence license copyright spdx");
const LAYOUT: Words = Words("whitespace space indentation formatting endings newline");
const FORMATTERS: Words = Words("formatter fmt");

/// A title as a verb and what follows it, in lower case and with each path cut to its file's name.
#[derive(Default)]
pub struct Title {
    verb: String,
    rest: Vec<String>,
}

impl Title {
    /// A title that goes on to ask for a second thing is read as empty, and so asks for nothing.
    pub fn of(title: &str) -> Self {
        let title = title.to_lowercase().replace([',', ';', '&', '+'], " and ").replace(". ", " and ");
        let mut words = title.trim_end_matches('.').split_whitespace().map(|word| file_name(word).to_owned());
        let read = Self { verb: words.next().unwrap_or_default(), rest: words.collect() };
        let goes_on = |[word, next]: &[String; 2]| {
            matches!(word.as_str(), "and" | "then") && next != "and" && !starts_a_noun(next)
        };
        if read.rest.array_windows().any(goes_on) { Self::default() } else { read }
    }

    pub fn asks_for_comments(&self, path: &str) -> bool {
        let is_about_them = match self.object().as_slice() {
            [.., kind, "comment" | "comments"]
                if KINDS_OF_COMMENT.has(kind) || stack::names_doc_comments(kind) =>
            {
                true
            }
            [.., "comment" | "comments"] => self.names(path),
            [.., kind, "header" | "headers" | "notice" | "notices" | "year"] => LEGAL.has(kind),
            [.., "help", "text"] => true,
            [.., noun] => DOCUMENTATION.has(noun) || stack::names_doc_comments(noun),
            [] => false,
        };
        match self.verb.as_str() {
            // In "document upload fails" the first word is a noun.
            "document" => self.rest.first().is_some_and(|word| starts_a_noun(word)),
            verb if verb == "docs:" || verb.starts_with("docs(") => true,
            verb => VERBS.has(verb) && is_about_them,
        }
    }

    pub fn asks_for_layout(&self, path: &str) -> bool {
        match (self.verb.as_str(), self.object().as_slice()) {
            ("format" | "reformat" | "reindent", [what]) => {
                matches!(*what, "code" | "codebase" | "everything") || is_name_of(what, path)
            }
            ("run" | "apply", [.., tool]) => FORMATTERS.has(tool) || stack::is_formatter(tool),
            (verb, [.., noun]) => VERBS.has(verb) && LAYOUT.has(noun) && self.names(path),
            (_, []) => false,
        }
    }

    pub fn asks_for_empty_file(&self, path: &str) -> bool {
        let object = self.object();
        let is_meant_empty = stack::is_marker_file(path)
            || object.contains(&"empty")
            || matches!(self.verb.as_str(), "remove" | "delete");
        VERBS.has(&self.verb) && is_meant_empty && object.iter().any(|word| is_name_of(word, path))
    }

    /// What the verb acts on. It is empty if it is long or has a clause, like "a page listing the docs".
    fn object(&self) -> Vec<&str> {
        let words = self.rest.iter().map(String::as_str).skip_while(|word| DETERMINERS.has(word));
        let words: Vec<_> = words.take_while(|word| !LINKS.has(word)).collect();
        let has_clause = words.iter().skip(1).rev().skip(1).any(|word| word.ends_with("ing"));
        if words.len() > LONGEST_OBJECT || has_clause { Vec::new() } else { words }
    }

    fn names(&self, path: &str) -> bool {
        self.rest.iter().any(|word| is_name_of(word, path))
    }
}

/// A name with no dot in it could be any word.
fn is_name_of(word: &str, path: &str) -> bool {
    word.contains('.') && word.trim_matches(['`', '\'', '"']).eq_ignore_ascii_case(file_name(path))
}

/// Whether a word is a determiner, or a name from the code.
fn starts_a_noun(word: &str) -> bool {
    DETERMINERS.has(word) || word == "public" || word.contains(['`', '.', '_', '(']) || word.contains("::")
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
    fn comments_are_asked_for_only_where_nothing_else_can_be_meant() {
        let yes = [
            "Document the parser and the lexer.",
            "Document `parse`",
            "docs(parser): say why it retries",
            "Add missing docstrings to a.py, b.py, and c.py",
            "Add JSDoc comments to the public functions",
            "Fix the stale comment in `src/posts.py`",
            "Fix a typo",
            "Add licence headers",
        ];
        let no = [
            "Add comments to posts",
            "Add comments",
            "Fix the comment form in posts.py",
            "Document upload fails",
            "Document the parser and add retries",
            "Fix typos; add retries",
            "Add a page listing docs",
            "Add a link to the docs",
            "Add a docstring parser",
            "Add a todo list",
            "Check the licence key",
            "",
        ];
        check(Title::asks_for_comments, "src/posts.py", &yes, &no);
    }

    #[test]
    fn layout_is_asked_for_only_where_nothing_else_can_be_meant() {
        let yes = ["Reformat a.rs", "Format the code", "Run cargo fmt", "Fix the indentation in src/a.rs"];
        let no = ["Format dates", "Format dates in a.rs", "Strip whitespace from names", "Add a black theme"];
        check(Title::asks_for_layout, "src/a.rs", &yes, &no);
    }

    #[test]
    fn an_empty_file_is_asked_for_only_where_nothing_else_can_be_meant() {
        let asks = Title::asks_for_empty_file;
        let no = ["Add a.py", "Handle empty input in a.py", "Remove the retries from a.py"];
        check(asks, "a.py", &["Add an empty a.py", "Delete a.py"], &no);
        check(asks, "a/__init__.py", &["Add `a/__init__.py`"], &["Export f from __init__.py"]);
    }
}
