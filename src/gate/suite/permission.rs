//! Whether a task allows a test file to change. Only text that a person wrote or approved can.
//!
//! Naming a file is not enough: "make it pass", "see" and "fix" all name the test that an agent
//! would most like to rewrite. So only a few plain ways of asking for a change are understood, and
//! any other wording costs an approval at worst.

use std::collections::BTreeSet;

use crate::{
    gate::access::covers,
    graph::{Author, Task},
    paths::file_name,
    stack::is_test_path,
    words::Words,
};

const NEGATIONS: Words = Words(
    "not no never without cannot dont avoid unchanged untouched unmodified alone keep leave rather instead \
     forbidden prohibited off-limits read-only frozen neither nor non-goals if unless",
);
const GOALS: Words = Words("pass passes passing green red fail fails failing succeed succeeds satisfy");
/// The stems of the verbs that mean a change.
const CHANGES: Words = Words(
    "updat chang edit rewrit adjust adapt amend revis remov delet drop replac modif regenerat refresh touch \
     alter",
);
/// Words after which a verb is a request. In "the update" it is a noun, and "I update" only describes.
const OPENERS: Words = Words("and then also so please may can must should will");
const BEFORE_TO: Words = Words("need needs have free sure ok okay fine allowed remember");
/// Between a file and a verb that follows it, as in "needs to be updated".
const MODALS: Words = Words("may can must should will need needs has have to be also");
const ARTICLES: Words = Words("the a its their any all both those these file files");
const TEST_NOUNS: Words = Words(
    "test tests doctest doctests assertion assertions expectation expectations expected case cases snapshot \
     snapshots",
);
/// After one of these, what is named is no longer what the verb acts on.
const LINKS: Words = Words("to so with by as that which until per against like because when from using for");
/// How many words may say which tests are meant, as in "the old rounding tests".
const LONGEST_PHRASE: usize = 6;
/// Stands for a comma, a colon, a bracket or a dash.
const PAUSE: &str = ",";

pub fn allows(task: &Task, path: &str) -> bool {
    task.may_change_tests || names(task, path)
}

/// Whether the task names the file as one to change.
pub fn names(task: &Task, path: &str) -> bool {
    let texts = [&task.title, &task.body].into_iter().chain(&task.acceptance);
    let clauses: Vec<_> = texts.flat_map(|text| clauses(text, path)).collect();
    // Some plans list every path that their text mentions, so the list counts only if the text is silent.
    let is_listed = is_test_path(path)
        && task.files.iter().any(|pattern| covers(pattern, path))
        && !clauses.iter().any(|clause| !clause.mentions.is_empty() || clause.makes_tests_the_goal());
    let is_asked = is_listed || clauses.iter().any(|clause| clause.permits(is_test_path(path)));
    let is_planned = is_test_path(path) && task.planned_tests.iter().any(|word| is_mention(word, path));
    !clauses.iter().any(Clause::forbids) && (is_planned || task.author == Author::Person && is_asked)
}

/// The test files that a plan names, other than to protect them or as tests that are to pass.
pub fn tests_named_in(plan: &str) -> BTreeSet<String> {
    let words = plan.split(|c: char| !c.is_alphanumeric() && !"_/.-".contains(c));
    let paths = words.map(|word| word.trim_start_matches("./").trim_end_matches('.'));
    let paths: BTreeSet<_> = paths.filter(|word| is_test_path(word)).collect();
    let is_named = |path: &&str| {
        let clauses = clauses(plan, path);
        let is_goal =
            |clause: &Clause| clause.words.iter().any(|word| GOALS.has(word)) && !clause.permits(true);
        !clauses.iter().any(Clause::forbids)
            && clauses
                .iter()
                .any(|clause| !clause.mentions.is_empty() && !clause.is_ruled_out && !is_goal(clause))
    };
    paths.into_iter().filter(is_named).map(String::from).collect()
}

#[derive(Default)]
struct Clause {
    words: Vec<String>,
    /// Which of them name the file.
    mentions: Vec<usize>,
    /// It stands under a heading such as "Do not:" or "Out of scope".
    is_ruled_out: bool,
}

fn clauses(text: &str, path: &str) -> Vec<Clause> {
    let (mut done, mut clause, mut is_ruled_out) = (Vec::new(), Clause::default(), false);
    for line in text.lines().map(str::trim) {
        // A blank line, a list item or a heading starts a clause. Any other line is wrapped text.
        if line.is_empty() || line.starts_with(|c: char| "-*+#".contains(c) || c.is_ascii_digit()) {
            done.push(std::mem::take(&mut clause));
        }
        for raw in line.split_whitespace() {
            let quoted = raw.trim_matches(|c: char| !c.is_alphanumeric() && !"_/.".contains(c));
            let word = quoted.trim_start_matches("./").trim_end_matches(|c: char| !c.is_alphanumeric());
            let lower = word.to_lowercase().replace('’', "'");
            if matches!(lower.as_str(), "but" | "so") {
                done.push(std::mem::take(&mut clause));
            }
            if raw.starts_with('(') || word.is_empty() {
                clause.words.push(PAUSE.into());
            }
            clause.mentions.extend(is_mention(word, path).then_some(clause.words.len()));
            clause.words.extend((!word.is_empty()).then_some(lower));
            clause.is_ruled_out |= is_ruled_out && !line.starts_with('#') && !line.ends_with(':');
            match raw.trim_end_matches(['*', '`', '"', '\'', ')']).chars().last() {
                Some('.' | ';' | '!' | '?') => done.push(std::mem::take(&mut clause)),
                Some(',' | ':') => clause.words.push(PAUSE.into()),
                _ => {}
            }
        }
        if line.starts_with('#') || line.trim_end_matches('*').ends_with(':') {
            is_ruled_out = clause.words.iter().any(|word| negates(word) || word == "out");
        }
        if line.starts_with('#') {
            done.push(std::mem::take(&mut clause));
        }
    }
    done.into_iter().chain([clause]).collect()
}

fn is_mention(word: &str, path: &str) -> bool {
    // As in `tests/a.py::test_b` and `tests/a.py:12`.
    let word = word.split(':').next().unwrap_or(word);
    let is_tail = path.strip_suffix(word).is_some_and(|rest| rest.is_empty() || rest.ends_with('/'));
    // A snapshot goes with the test file that it is named after.
    is_path(word) && (is_tail || file_name(path).strip_suffix(".snap") == Some(file_name(word)))
}

impl Clause {
    /// "Leave X alone" forbids X, and "do not change the tests" all of them.
    fn forbids(&self) -> bool {
        let has = |test: fn(&str) -> bool| self.words.iter().any(|word| test(word));
        let negations = self.words.iter().enumerate().filter(|(_, word)| negates(word));
        let (mut is_of_a_change, mut is_of_the_file) = (self.is_ruled_out && has(is_change), false);
        for (at, word) in negations.filter(|(_, word)| !matches!(word.as_str(), "if" | "unless")) {
            is_of_a_change |= self.words.iter().skip(at + 1).take(3).any(|word| is_change(word))
                || matches!(word.as_str(), "unchanged" | "untouched" | "unmodified" | "alone");
            is_of_the_file |= self.mentions.iter().any(|mention| mention.abs_diff(at) <= 2);
        }
        let is_of_all_tests = has(|word| TEST_NOUNS.has(word))
            && !has(|word| is_path(word) || matches!(word, "other" | "unrelated" | "remaining"));
        is_of_the_file || is_of_a_change && (!self.mentions.is_empty() || is_of_all_tests)
    }

    fn makes_tests_the_goal(&self) -> bool {
        self.words.iter().any(|word| GOALS.has(word)) && self.words.iter().any(|word| TEST_NOUNS.has(word))
    }

    /// In a file of code, only its tests can be meant: "update src/lib.rs" is about the rest.
    fn permits(&self, is_all_tests: bool) -> bool {
        let words: Vec<_> = self.words.iter().map(String::as_str).collect();
        let asks_at = |&at: &usize| {
            let (before, after) = (&words[..at], &words[at + 1..]);
            // In "update A, B and C" the verb reaches every file.
            let is_listed =
                |word: &&&str| is_path(word) || ARTICLES.has(word) || ["and", PAUSE].contains(word);
            let lead = &before[..at - before.iter().rev().take_while(is_listed).count()];
            let with_tests = matches!(after, ["and", "its" | "the", noun, ..] if TEST_NOUNS.has(noun));
            let is_goal = after.iter().any(|word| GOALS.has(word));
            // As in "update src/a.py and X must pass".
            let is_another_subject =
                before[lead.len()..].iter().any(|word| is_path(word) && !is_test_path(word));
            !before.iter().any(|word| negates(word))
                && ((is_all_tests || with_tests && !is_goal)
                    && ends_in_request(lead)
                    && !(is_goal && is_another_subject)
                    || asks_for_tests_in(lead, is_goal)
                    || (is_all_tests || lead.iter().any(|word| TEST_NOUNS.has(word))) && is_to_change(after))
        };
        !self.is_ruled_out && self.mentions.iter().any(asks_at)
    }
}

/// Whether the last word is a verb that asks for a change.
fn ends_in_request(words: &[&str]) -> bool {
    let Some((verb, before)) = words.split_last() else { return false };
    let is_gerund = verb.ends_with("ing");
    is_change(verb)
        && !verb.ends_with("ed")
        && match before {
            [.., "by" | "including" | "requires" | "means"] => is_gerund,
            [.., "this" | "which" | "it"] => verb.ends_with('s'),
            _ if is_gerund || verb.ends_with('s') => false,
            [.., word, "to"] => BEFORE_TO.has(word),
            [.., word] => *word == PAUSE || OPENERS.has(word),
            [] => true,
        }
}

/// "Update the rounding tests in", or "remove half and its test from".
fn asks_for_tests_in(lead: &[&str], is_goal: bool) -> bool {
    let [lead @ .., "in" | "from" | "of"] = lead else { return false };
    let Some(object) = (1..=lead.len()).rfind(|end| ends_in_request(&lead[..*end])).map(|end| &lead[end..])
    else {
        return false;
    };
    let last = object.rsplit(|word| ["and", PAUSE].contains(word)).next().unwrap_or(object);
    // Anything else after "and" may be another verb, as in "and run the tests in".
    let is_governed =
        last.len() == object.len() || !is_goal && last.first().is_some_and(|word| ARTICLES.has(word));
    let is_test = |word: &&str| TEST_NOUNS.has(word) || word.starts_with("test_");
    let named = last.iter().position(is_test).filter(|_| last.len() <= LONGEST_PHRASE);
    // "The tests for add" are tests, and "the parser for the cases" is not.
    let head = named.map(|at| &object[..object.len() - last.len() + at]);
    is_governed && head.is_some_and(|head| !head.iter().any(|word| LINKS.has(word)))
}

/// "… may change", or "… needs to be updated".
fn is_to_change(after: &[&str]) -> bool {
    let modals = after.iter().take_while(|word| MODALS.has(word)).count();
    let is_past = matches!(after, ["has" | "have", verb, ..] if *verb != "to");
    modals > 0 && !is_past && after.get(modals).is_some_and(|verb| is_change(verb))
}

fn negates(word: &str) -> bool {
    NEGATIONS.has(word) || word.ends_with("n't")
}

fn is_change(word: &str) -> bool {
    let endings = ["", "e", "y", "s", "es", "ed", "ied", "ies", "ing", "ying", "ped", "ping"];
    CHANGES.iter().filter_map(|stem| word.strip_prefix(stem)).any(|ending| endings.contains(&ending))
}

/// A name with no dot or slash in it could be any word.
fn is_path(word: &str) -> bool {
    word.contains(['.', '/'])
}
