//! Whether a new version of a test file only adds to the old one.
//!
//! "No" is always a safe answer, which costs one run of the old version. So anything that might change
//! how an existing test behaves, such as a hook or a name that shadows another, counts as an edit.

use std::{
    collections::{HashMap, HashSet},
    time::Duration,
};

use similar::{ChangeTag, TextDiff};

use crate::stack::{self, FixtureFile, Language, TestOutline, Unit, UnitRole, is_word, test_outline};

const LARGEST_COMPARED: usize = 4 << 20;

/// Whether `new` keeps every unit of `old` that has not moved, and adds nothing that could affect them.
pub fn only_grows(old: &TestOutline, new: &TestOutline, has_moved: impl Fn(&Unit) -> bool) -> bool {
    only_grows_but_for(old, new, has_moved, &[])
}

/// The tests of `old` that `new` has changed or lost, if all its other tests mean what they did.
pub fn replaced_tests<'a>(old: &'a TestOutline, new: &TestOutline) -> Option<Vec<&'a Unit>> {
    let mut replaced = without(old, new);
    replaced.retain(|unit| unit.test_name().is_some());
    let names: HashSet<_> = replaced.iter().filter_map(|test| test.test_name()).collect();
    let is_called =
        old.units.iter().flat_map(Unit::body).any(|token| is_word(token) && names.contains(token));
    (!is_called && only_grows_but_for(old, new, |unit| replaced.contains(&unit), &replaced))
        .then_some(replaced)
}

fn only_grows_but_for(
    old: &TestOutline,
    new: &TestOutline,
    may_be_gone: impl Fn(&Unit) -> bool,
    replaced: &[&Unit],
) -> bool {
    let (gone, mut added) = (without(old, new), without(new, old));
    let used = old.words();
    let mut gone = gone.into_iter().filter(|unit| !may_be_gone(unit));
    let is_kept = gone.all(|unit| {
        let wider = added.iter().position(|other| widens(unit, other, &used, old.language));
        wider.map(|at| added.swap_remove(at)).is_some()
    });
    let scopes: HashSet<_> = old.units.iter().map(|unit| unit.scope.as_str()).chain([""]).collect();
    let kept = old.tests().filter(|(_, test)| !replaced.contains(test));
    let tests: HashSet<_> = kept.map(|(name, unit)| (&unit.scope, name)).collect();
    let is_harmless = |unit: &&Unit| match &unit.role {
        _ if !scopes.contains(unit.scope.as_str()) => true,
        UnitRole::Example => true,
        UnitRole::Test(name) => !tests.contains(&(&unit.scope, name)),
        _ if old.language.members_can_override() && !unit.scope.is_empty() => false,
        UnitRole::Group(name) => !old.language.group_names_can_shadow() || !used.contains(name.as_str()),
        UnitRole::Import(names) | UnitRole::Declaration(names) => {
            names
                .iter()
                .all(|name| !used.contains(name.as_str()) && !stack::is_test_hook(name) && name != "*")
                && !unit.tokens.iter().any(|token| stack::applies_implicitly(token))
        }
        UnitRole::Statement => false,
    };
    is_kept && added.iter().all(is_harmless) && !affect_other_tests(new, &added)
}

/// `new` without the added lines for which `is_case` is true; `None` if the two are too large to compare.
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

/// Whether a line is a whole assertion, row of a table or call of a macro, and cannot end its test early.
pub fn is_assertion_or_row(line: &str) -> bool {
    let is_row = line.starts_with(['(', '[', '{']) && line.ends_with(',');
    let is_macro = line.split_once("!(").is_some_and(|(name, _)| is_word(name)) && line.ends_with(");");
    let is_assertion = ["assert", "self.assert", "expect("].iter().any(|start| line.starts_with(start));
    (is_row || is_macro || is_assertion)
        && !line.trim_end_matches(';').contains(';')
        && !["return", "exit", "skip", " = "].iter().any(|sign| line.contains(sign))
}

/// Whether a new file could change how other files' tests behave.
pub fn affects_other_files(new: &TestOutline) -> bool {
    affect_other_tests(new, &new.units.iter().collect::<Vec<_>>())
}

/// Whether a file of fixtures gains nothing but imports, and fixtures that a test must ask for by name.
pub fn only_adds_fixtures(file: &FixtureFile, path: &str, old: &str, new: &str) -> bool {
    test_outline(path, old).zip(test_outline(path, new)).is_some_and(|(old, new)| {
        let is_plain =
            |unit: &&Unit| matches!(unit.role, UnitRole::Import(_)) || (file.is_plain_fixture)(unit);
        only_grows(&old, &new, |_| false) && without(&new, &old).iter().all(is_plain)
    })
}

/// The units of `these` that `those` does not have as often.
pub fn without<'a>(these: &'a TestOutline, those: &TestOutline) -> Vec<&'a Unit> {
    let mut spare: HashMap<&Unit, usize> = HashMap::new();
    those.units.iter().for_each(|unit| *spare.entry(unit).or_default() += 1);
    let is_unmatched =
        |unit: &&Unit| spare.get_mut(*unit).filter(|left| **left > 0).map(|left| *left -= 1).is_none();
    these.units.iter().filter(is_unmatched).collect()
}

/// Whether `new` is the doc test `old` with more examples at its end, or the import `old` with more names,
/// none of which was in use.
fn widens(old: &Unit, new: &Unit, used: &HashSet<&str>, language: &dyn Language) -> bool {
    let is_extra = |token: &str| match token {
        "," | "{" | "}" | "(" | ")" => true,
        "as" => false,
        _ => !language.imports_can_shadow() || is_word(token) && !used.contains(token),
    };
    let mut wanted = old.tokens.iter().peekable();
    match (&old.role, &new.role) {
        (UnitRole::Example, UnitRole::Example) => language.continues_example(old, new),
        (UnitRole::Import(_), UnitRole::Import(_)) if old.scope == new.scope => {
            new.tokens.iter().all(|token| wanted.next_if(|next| *next == token).is_some() || is_extra(token))
                && wanted.peek().is_none()
        }
        _ => false,
    }
}

/// Whether any of these units of a file changes something that other tests share.
pub fn affect_other_tests(file: &TestOutline, units: &[&Unit]) -> bool {
    let imported = file.units.iter().flat_map(|unit| match &unit.role {
        UnitRole::Import(names) => names.as_slice(),
        _ => &[],
    });
    let mut shared: HashSet<&str> = stack::test_globals().collect();
    shared.extend(imported.map(String::as_str));
    units.iter().any(|unit| file.language.affects_other_tests(unit, &shared))
}
