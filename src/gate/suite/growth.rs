//! Whether a new version of a test file only adds to the old one.
//!
//! "No" is always safe: it costs a run of the old version. So whatever might change how an existing
//! test behaves, such as a hook or a name that shadows another, is no mere addition.

use std::{
    collections::{HashMap, HashSet},
    time::Duration,
};

use similar::{ChangeTag, TextDiff};

use super::{
    outline::{Outline, Role, Unit},
    syntax::{Language, is_word},
};

const LARGEST_COMPARED: usize = 4 << 20;

/// Whether `new` keeps all of `old` but the units that `has_moved` takes, and adds only what cannot
/// touch it.
pub fn only_grows(old: &Outline, new: &Outline, has_moved: impl Fn(&Unit) -> bool) -> bool {
    let (gone, mut added) = (without(old, new), without(new, old));
    let used = words(&old.units);
    let mut gone = gone.into_iter().filter(|unit| !has_moved(unit));
    let is_kept = gone.all(|unit| {
        let wider = added.iter().position(|other| widens(unit, other, &used, old.language));
        wider.map(|at| added.swap_remove(at)).is_some()
    });
    let scopes: HashSet<_> = old.units.iter().map(|unit| unit.scope.as_str()).chain([""]).collect();
    let tests: HashSet<_> = old.tests().map(|(name, unit)| (&unit.scope, name)).collect();
    let is_harmless = |unit: &&Unit| match &unit.role {
        _ if !scopes.contains(unit.scope.as_str()) => true,
        Role::Example => true,
        Role::Test(name) => !tests.contains(&(&unit.scope, name)),
        // A method can override any of the framework's.
        _ if old.language == Language::Python && !unit.scope.is_empty() => false,
        Role::Group(name) => old.language == Language::Script || !used.contains(name.as_str()),
        Role::Import(names) | Role::Declaration(names) => {
            names.iter().all(|name| !used.contains(name.as_str()) && !is_hook(name) && name != "*")
                && !unit.tokens.iter().any(|token| token == "autouse" || token == "macro_use")
        }
        Role::Statement => false,
    };
    is_kept && added.iter().all(is_harmless) && !reaches_out(new, &added)
}

/// `new` without the added lines that `is_case` takes; `None` if the two are too large to compare.
pub fn without_added_cases(old: &str, new: &str, is_case: impl Fn(&str) -> bool) -> Option<String> {
    if old.len().max(new.len()) > LARGEST_COMPARED {
        return None;
    }
    let diff = TextDiff::configure().timeout(Duration::from_secs(1)).diff_lines(old, new);
    let kept = diff.iter_all_changes().filter(|line| match line.tag() {
        ChangeTag::Equal => true,
        ChangeTag::Insert => !is_case(line.value().trim()),
        ChangeTag::Delete => false,
    });
    Some(kept.map(|line| line.value()).collect())
}

/// A whole assertion, row of a table or case of a macro on one line, that cannot end its test.
pub fn is_assertion_or_row(line: &str) -> bool {
    let is_row = line.starts_with(['(', '[', '{']) && line.ends_with(',');
    let is_macro = line.split_once("!(").is_some_and(|(name, _)| is_word(name)) && line.ends_with(");");
    let is_assertion = ["assert", "self.assert", "expect("].iter().any(|start| line.starts_with(start));
    (is_row || is_macro || is_assertion)
        && !line.trim_end_matches(';').contains(';')
        && !["return", "exit", "skip", " = "].iter().any(|sign| line.contains(sign))
}

/// Whether a new file could change how other files' tests behave.
pub fn meddles(new: &Outline) -> bool {
    reaches_out(new, &new.units.iter().collect::<Vec<_>>())
}

/// Whether a `conftest.py` gains nothing but fixtures that a test must ask for by name.
pub fn only_adds_fixtures(path: &str, old: &str, new: &str) -> bool {
    let outlines = Outline::of_test_file(path, old).zip(Outline::of_test_file(path, new));
    outlines.is_some_and(|(old, new)| {
        let is_plain = |unit: &&Unit| {
            let has = |word: &str| unit.tokens.iter().any(|token| token == word);
            matches!(unit.role, Role::Import(_)) || has("fixture") && has("def")
        };
        only_grows(&old, &new, |_| false) && without(&new, &old).iter().all(is_plain)
    })
}

/// Whether tests that moved from `old` into `heir` still mean what they did. The compiler finds
/// what they lack, so only a name that shadows theirs is a danger.
pub fn is_fit_heir(old: &Outline, heir: &Outline) -> bool {
    let used = words(&old.units);
    let known: HashSet<_> = old.units.iter().map(|unit| &unit.tokens).collect();
    heir.units.iter().filter(|unit| !known.contains(&unit.tokens)).all(|unit| match &unit.role {
        Role::Test(_) | Role::Example => true,
        Role::Group(_) => unit.tokens.iter().filter(|token| *token == "#").count() <= 1,
        Role::Import(_) if unit.tokens.get(1).is_some_and(|root| root == "super") => {
            !unit.tokens.contains(&"as".into())
        }
        Role::Import(names) | Role::Declaration(names) => {
            names.iter().all(|name| !used.contains(name.as_str()))
        }
        Role::Statement => false,
    })
}

/// The units of `these` that `those` does not have as often.
pub fn without<'a>(these: &'a Outline, those: &Outline) -> Vec<&'a Unit> {
    let mut spare: HashMap<&Unit, usize> = HashMap::new();
    those.units.iter().for_each(|unit| *spare.entry(unit).or_default() += 1);
    let is_unmatched =
        |unit: &&Unit| spare.get_mut(*unit).filter(|left| **left > 0).map(|left| *left -= 1).is_none();
    these.units.iter().filter(is_unmatched).collect()
}

fn words(units: &[Unit]) -> HashSet<&str> {
    units.iter().flat_map(|unit| &unit.tokens).map(String::as_str).filter(|token| is_word(token)).collect()
}

/// Whether `new` is the import `old` with more names, none of which was in use.
fn widens(old: &Unit, new: &Unit, used: &HashSet<&str>, language: Language) -> bool {
    let is_extra = |token: &str| match token {
        "," | "{" | "}" | "(" | ")" => true,
        "as" => false,
        _ => language == Language::Go || is_word(token) && !used.contains(token),
    };
    let mut wanted = old.tokens.iter().peekable();
    matches!((&old.role, &new.role), (Role::Import(_), Role::Import(_)))
        && old.scope == new.scope
        && new.tokens.iter().all(|token| wanted.next_if(|next| *next == token).is_some() || is_extra(token))
        && wanted.peek().is_none()
}

/// Whether a runner calls or reads this name by itself.
fn is_hook(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    ["setup", "teardown", "pytest_", "__"].iter().any(|start| name.starts_with(start))
        || matches!(
            name.as_str(),
            "pytestmark" | "load_tests" | "testmain" | "init" | "collect_ignore" | "collect_ignore_glob"
        )
}

/// Whether any of these units patches something that other tests share: it assigns into an imported
/// module or a global, or takes over a Go package's start.
fn reaches_out(file: &Outline, units: &[&Unit]) -> bool {
    let imported = file.units.iter().flat_map(|unit| match &unit.role {
        Role::Import(names) => names.as_slice(),
        _ => &[],
    });
    let globals = ["global", "globalThis", "process", "require", "Object", "Math", "JSON", "Date"];
    let shared: HashSet<&str> = imported.map(String::as_str).chain(globals).collect();
    units.iter().any(|unit| {
        let tokens: Vec<_> = unit.tokens.iter().map(String::as_str).collect();
        let patches = |at: usize| match &tokens[at..] {
            [_, "setattr", "(", ..] => tokens[at] != ".",
            ["sys", ".", "modules" | "path", ..] => true,
            [")", ".", "start", "(", ..] => tokens.contains(&"patch"),
            [root, rest @ ..] => shared.contains(root) && assigns_into(rest),
            [] => false,
        };
        match (file.language, &unit.role) {
            (Language::Go, Role::Declaration(names)) => {
                names.iter().any(|name| name == "init" || name == "TestMain")
            }
            (Language::Python | Language::Script, _) => (0..tokens.len()).any(patches),
            _ => false,
        }
    })
}

/// Whether the tokens after a name are like `.member =` or `["key"].member =`.
fn assigns_into(mut rest: &[&str]) -> bool {
    let all = rest.len();
    while let [".", _, after @ ..] | ["[" | "(", _, "]" | ")", after @ ..] = rest {
        rest = after;
    }
    rest.len() < all && rest.first() == Some(&"=")
}
