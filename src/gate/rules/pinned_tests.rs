//! The code must pass the tests and their scripts as they stood before this task, or an earlier one, edited them.

use std::{collections::HashSet, sync::Arc};

use anyhow::Result;

use crate::{
    config::GateKind,
    gate::{
        findings::{Findings, Halt, quoted},
        report::TestId,
        results::GateResults,
        runner::{GateRun, NotRun, Purpose, Runs, Try, same_gate},
        selected::SelectedTests,
        suite::{
            EditReach, any_is_imported,
            pins::{self, PinGroup},
            versions::original,
        },
    },
    hash::Oid,
    paths::resolve,
    process::Ended,
    stack::TestSelection,
    store::record::{Concern, ConcernKind, Pin, some_of},
};

/// A test may fail only after its neighbours have run. So the task that edits a file has all of it run, if it
/// holds no more than this many tests, or this part of the suite.
const SMALL_FILE: usize = 4;
const SMALL_PART: usize = 5;

pub fn check(results: &GateResults) -> Result<Findings, Halt> {
    let (pins, mut found) = (results.diff.pins_to_pass()?, Findings::default());
    // A real test runner finds a copy beside its original, unless it was told the original's name.
    let may_copy = |name: &str| {
        let mut suites = results.runs.iter().filter(|run| run.is_suite()).peekable();
        suites.peek().is_some()
            && suites.all(|run| run.report.totals.reported && !run.gate.command.contains(name))
    };
    // The commit's own pin comes first. An edit that it puts before a person would fail the older pins too,
    // and the approval would then end those as well.
    let mut in_question = HashSet::new();
    for group in pins::groups(results.diff.repo, &pins, &may_copy)? {
        for pin in suspects(results, group)? {
            let mut pin = pin.clone();
            pin.retain(|path, pinned| pinned.edited || !in_question.contains(path));
            if let Some((trouble, run)) = PinTrial::of(results, &pin)?.trouble()? {
                let detail =
                    format!("With the files as they were, {} {trouble}.\n\n{}", run.title(), run.output());
                found = found.concern(concern(results, &pin, &run), detail);
                let own = results.diff.tests.edits().map(|file| &file.path);
                in_question.extend(own.filter(|path| pin.get(*path).is_some_and(|it| it.edited)).cloned());
            }
        }
    }
    Ok(found)
}

/// The pins of a group that one run of them all does not clear.
fn suspects<'p>(results: &GateResults, group: PinGroup<'p>) -> Result<Vec<&'p Pin>, Halt> {
    let PinGroup { merged, members } = group;
    if members.len() == 1 {
        return Ok(members);
    }
    let trial = PinTrial::of(results, &merged)?;
    let runs = trial.run_selected(trial.subject, Try::First)?;
    let failed: Vec<_> = runs.iter().filter(|run| !trial.is_as_good(run)).collect();
    if !trial.is_answered_by(&runs) || !failed.iter().all(|run| run.fails_only_in(|_| true)) {
        let is_broken =
            failed.iter().any(|run| run.report.has_failures()) || trial.trouble_in_whole()?.is_some();
        return Ok(if is_broken { members } else { Vec::new() });
    }
    let failing: Vec<_> = failed.iter().flat_map(|run| run.report.failing()).collect();
    if failing.is_empty() {
        return Ok(Vec::new());
    }
    let names =
        members.iter().map(|pin| pins::test_names(results.diff.repo, pin)).collect::<Result<Vec<_>, _>>()?;
    let holds = |names: &HashSet<String>, id: &TestId| names.contains(original(id.stem()));
    let are_all_placed = failing.iter().all(|id| names.iter().any(|names| holds(names, id)));
    let is_suspect = |names| !are_all_placed || failing.iter().any(|id| holds(names, id));
    Ok(members.into_iter().zip(&names).filter(|(_, names)| is_suspect(names)).map(|(pin, _)| pin).collect())
}

/// What goes wrong with a pin's tests that does not with the commit's own, and in which run.
type Trouble = Option<(String, Arc<GateRun>)>;

/// The commit's code with the tests of one pin.
struct PinTrial<'a> {
    results: &'a GateResults<'a>,
    pin: &'a Pin,
    subject: Oid,
    /// The commit's own runs of the gates that are asked.
    own: Runs,
    /// `None` if any test of the suite could be affected.
    tests: Option<SelectedTests<'a>>,
}

impl<'a> PinTrial<'a> {
    fn of(results: &'a GateResults<'a>, pin: &'a Pin) -> Result<Self> {
        let subject = pins::overlay(results.diff.repo, results.diff.commit, pin)?;
        let own = worth_repeating(results, pin);
        let tests = selection(results, pin, subject)?.map(|it| SelectedTests::new(results, &own, it));
        Ok(Self { results, pin, subject, own, tests })
    }

    fn trouble(&self) -> Result<Trouble, Halt> {
        let runs = self.run_selected(self.subject, Try::First)?;
        match runs.iter().find(|run| !self.is_as_good(run)) {
            None if self.is_answered_by(&runs) => Ok(None),
            Some(run) if self.is_to_blame_for(run)? => Ok(Some((run.trouble(), run.clone()))),
            _ => self.trouble_in_whole(),
        }
    }

    /// Whether the commit is why a selected run failed, and neither chance nor the lack of the other tests.
    fn is_to_blame_for(&self, run: &GateRun) -> Result<bool, Halt> {
        let diff = self.results.diff;
        if !run.report.has_failures()
            || !self.is_cleared_by(
                &self.run_selected(pins::overlay(diff.repo, diff.terms.parent, self.pin)?, Try::First)?,
            )
        {
            return Ok(false);
        }
        // An agent that has flagged its work expects the failure.
        Ok(diff.terms.is_flagged
            || same_gate(&self.run_selected(self.subject, Try::Second)?, run)
                .is_some_and(|again| run.report.failing().all(|id| again.report.fails(id))))
    }

    fn trouble_in_whole(&self) -> Result<Trouble, Halt> {
        let gates: Vec<_> = self.own.iter().map(|run| run.gate.clone()).collect();
        let query = self.results.query(self.subject, &gates, Purpose::Pinned);
        let pinned = self.results.runner.twice_if(query, |run| !self.is_as_good(run))?;
        let wanted = pins::test_names(self.results.diff.repo, self.pin)?;
        Ok(pinned.iter().zip(&self.own).find_map(|(run, own)| {
            let trouble = match not_run(&wanted, run, own).as_slice() {
                _ if !self.is_as_good(run) => run.trouble(),
                [] => return None,
                absent => format!("did not run {}", some_of(absent, 3)),
            };
            Some((trouble, run.clone()))
        }))
    }

    /// There are no runs if the tests cannot be selected.
    fn run_selected(&self, subject: Oid, which: Try) -> Result<Runs> {
        let Some(tests) = &self.tests else { return Ok(Runs::new()) };
        Ok(NotRun::or_none(tests.run(subject, Purpose::Pinned, which))?.unwrap_or_default())
    }

    fn is_answered_by(&self, runs: &Runs) -> bool {
        self.tests.as_ref().is_some_and(|tests| tests.are_reported_in(runs))
    }

    fn is_cleared_by(&self, runs: &Runs) -> bool {
        self.is_answered_by(runs) && runs.iter().all(|run| self.is_as_good(run))
    }

    fn is_as_good(&self, run: &GateRun) -> bool {
        let tolerated = |id: &_| same_gate(&self.own, run).is_some_and(|own| own.report.fails(id));
        run.passed() || run.fails_only_in(tolerated) || selects_nothing(run) || lacks_only_coverage(run)
    }
}

/// The tests that may mean something else in `subject`, which has the pin's files, than in the commit.
fn selection(results: &GateResults, pin: &Pin, subject: Oid) -> Result<Option<TestSelection>> {
    let (diff, mut selection) = (results.diff, TestSelection::default());
    // An old test may fail only after others, so a feature's tip meets it in the whole suite.
    if diff.terms.task.is_none() {
        return Ok(None);
    }
    let reported = || results.runs.iter().flat_map(|run| run.report.tests.keys());
    let suite_size = results.runs.iter().map(|run| run.report.ran()).sum::<usize>();
    for (path, pinned) in pins::edited(pin) {
        let reach = EditReach::of(diff.repo, path, subject, diff.commit)?;
        let Some(reach) = reach.filter(|_| !pinned.is_script) else { return Ok(None) };
        let others: HashSet<_> = reach.others.iter().map(String::as_str).collect();
        let is_counted = results.runs.iter().any(|run| run.report.has_unnamed());
        // Some of them may be helpers, or tests that no gate runs.
        let others: Vec<_> = match is_counted {
            true => others.into_iter().collect(),
            false => reported().map(TestId::stem).filter(|name| others.contains(name)).collect(),
        };
        let is_small = others.len() < SMALL_FILE.max(suite_size / SMALL_PART);
        if reach.is_whole_file || is_small && diff.touches(path) {
            selection.names.extend(others.into_iter().map(String::from));
        }
        selection.names.extend(reach.changed);
        selection.files.insert(path.clone());
        selection.whole_files.extend(reach.is_whole_file.then(|| path.clone()));
    }
    let is_enough =
        !selection.names.is_empty() && !any_is_imported(diff.repo, subject, selection.files.iter())?;
    Ok(is_enough.then_some(selection))
}

/// Those of the commit's runs whose gates can say something of the pin's tests.
fn worth_repeating(results: &GateResults, pin: &Pin) -> Runs {
    let runs = &results.runs;
    let gates_report = runs.iter().any(|run| run.gate.kind != GateKind::Check && run.report.totals.reported);
    let gates_test = gates_report || runs.iter().any(|run| run.is_suite());
    let is_worth_it = |run: &&Arc<GateRun>| {
        let words = run.gate.command.split(|c: char| c.is_whitespace() || "'\";&|()<>=:".contains(c));
        let mut named = words.filter_map(|word| pin.get(&resolve(&run.gate.dir, word)?));
        match run.gate.kind {
            GateKind::Typecheck | GateKind::Lint => false,
            GateKind::Build => true,
            _ if named.clone().any(|file| file.edited && file.was.is_some()) => true,
            // It is about a file that the pin predates.
            _ if named.any(|file| file.was.is_none()) => false,
            // A check may well be for a new test, so it is asked only if no gate can be.
            GateKind::Check => !gates_test || run.report.totals.reported && !gates_report,
            GateKind::Test | GateKind::Ui => !run.only_lints(),
        }
    };
    runs.iter().filter(is_worth_it).cloned().collect()
}

/// A person approves this commit's own edits to the pinned files or, if it has none, the end of the pin.
fn concern(results: &GateResults, pin: &Pin, run: &GateRun) -> Concern {
    let (diff, own) = (results.diff, same_gate(&results.runs, run));
    // A failure that was accepted has nothing to do with the edit.
    let failing: Vec<_> =
        run.report.failing().filter(|id| !own.is_some_and(|own| own.report.fails(id))).collect();
    let mut files: Vec<_> = pins::edited(pin).map(|(path, _)| path.clone()).collect();
    let edits: Vec<_> = diff.tests.edits().filter(|file| files.contains(&file.path)).collect();
    let scripts = diff.harness.iter().filter(|change| pin.get(&change.path).is_some_and(|it| it.is_script));
    let scripts: Vec<_> = scripts.collect();
    files.sort_by_cached_key(|path| {
        let held =
            |id: &&TestId| edits.iter().any(|it| it.path == *path && it.may_have_held(&id.suite, id.stem()));
        (!failing.iter().any(|id| id.suite == *path), !failing.iter().any(held))
    });

    let (place, names) = (some_of(&files, 3), quoted(failing.iter().map(|id| id.label())));
    let what = if failing.is_empty() { run.title() } else { names };
    let reason = match (edits.as_slice(), scripts.first()) {
        ([], None) => {
            format!("fails {what} with the files as they were before an earlier task edited them ({place})")
        }
        ([], Some(script)) => {
            format!("changes {place}, which {}; {what} would fail without that", script.why)
        }
        _ if failing.is_empty() => format!("changes what the tests expect ({place})"),
        _ => {
            format!("changes what {what} {} ({place})", if failing.len() == 1 { "expects" } else { "expect" })
        }
    };
    let is_all_scripts = pins::edited(pin).all(|(_, pinned)| pinned.is_script);
    let kind = if is_all_scripts { ConcernKind::Harness } else { ConcernKind::TestChanged };
    let own =
        edits.iter().map(|file| file.fingerprint()).chain(scripts.iter().map(|script| script.fingerprint));
    let own: Vec<_> = own.collect();
    let parts = if own.is_empty() { vec![pins::digest(pin)] } else { own };
    Concern {
        tests: run.report.failing().map(ToString::to_string).collect(),
        ..Concern::new(kind, &reason, files, parts)
    }
}

/// The pin's tests that pass in the commit's own run, and are not in this one. Put back where nothing
/// runs them, they would pass by default.
fn not_run(wanted: &HashSet<String>, pinned: &GateRun, own: &GateRun) -> Vec<String> {
    if !own.report.names_all() {
        return Vec::new();
    }
    let present: HashSet<_> = pinned.report.tests.keys().map(|id| id.stem()).collect();
    let passing: HashSet<_> =
        own.report.tests.keys().filter(|id| own.report.passes(id)).map(|id| id.stem()).collect();
    let absent =
        wanted.iter().filter(|name| passing.contains(original(name)) && !present.contains(name.as_str()));
    let mut absent: Vec<_> = absent.cloned().collect();
    absent.sort();
    absent
}

/// A check that picks a new test by name finds none among the old.
fn selects_nothing(run: &GateRun) -> bool {
    run.gate.kind == GateKind::Check
        && run.is_empty()
        && !run.report.has_failures()
        && !run.report.totals.cut_short
}

/// Old tests do not cover new code, and are not asked to.
fn lacks_only_coverage(run: &GateRun) -> bool {
    let is_about_coverage = |line: &str| {
        let line = line.to_lowercase();
        line.contains("coverage")
            && ["threshold", "not reached", "fail-under"].iter().any(|sign| line.contains(sign))
    };
    let report = &run.report;
    matches!(run.ended, Ended::Exited(1 | 2))
        && report.ran() > 0
        && !report.has_failures()
        && !report.totals.cut_short
        && run.excerpt().lines().any(is_about_coverage)
}
