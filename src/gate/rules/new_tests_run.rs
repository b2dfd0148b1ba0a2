//! Whether the gates pick up the tests that a change adds. One that never runs may as well fail.

use std::collections::HashSet;

use anyhow::Result;

use crate::{
    config::GateKind,
    gate::{
        findings::{Findings, Halt, ProofNote, listed},
        inspection::Inspection,
        lines,
        report::TestId,
        results::GateResults,
        runner::{GateRun, may_run_tests},
        suite::{TestChange, test_names},
    },
    hash::Digest,
    paths::{extension, file_name, folder},
    stack::{is_sample, is_script, is_test_path},
    store::record::{Concern, ConcernKind, some_of},
    words::Words,
};

/// Signs that a test is for another platform, build or runner than the gates'.
const CONDITIONS: Words = Words(
    "[cfg( required-features wasm_bindgen_test go:build +build pytest.mark. @mark. importorskip( \
     allow_module_level SkipTest @playwright/test cy.visit( cy.mount(",
);
const NO_CONDITIONS: Words = Words("cfg(test) mark.parametrize mark.asyncio");
/// The systems and processors that the name of a Go file can end in.
const GO_PLATFORMS: Words = Words(
    "aix android darwin dragonfly freebsd illumos ios js linux netbsd openbsd plan9 solaris wasip1 windows \
     386 amd64 arm arm64 loong64 mips mipsle mips64 mips64le ppc64 ppc64le riscv64 s390x wasm",
);
/// In the names of files that only a type checker reads.
const TYPE_TESTS: Words = Words(".test-d. .spec-d. .tst.");

/// A new test that no gate reported is a note. A file whose new tests are all such is a concern,
/// unless the project shows that it runs such tests elsewhere.
pub fn check(results: &GateResults) -> Result<Findings, Halt> {
    let (diff, runs) = (results.diff, &results.runs);
    let mut added = diff.tests.added();
    added.retain(|(file, _)| !is_sample(&file.path) && !runs.iter().any(|run| is_silent_on(run, &file.path)));
    let runs: Vec<_> = runs.iter().filter(|run| may_run_tests(&run.gate)).collect();
    let is_counted = runs.iter().any(|run| run.report.has_unnamed());
    if added.is_empty()
        || is_counted && diff.tests.edits().next().is_some()
        || runs.iter().any(|run| may_hide_new_tests(run, results.earlier(run)))
        || runs.iter().all(|run| !run.report.totals.reported)
    {
        return Ok(Findings::default());
    }
    let fresh = runs.iter().flat_map(|run| {
        let was = results.earlier(run);
        run.report.tests.keys().filter(move |id| was.is_none_or(|was| !was.report.tests.contains_key(id)))
    });
    let fresh = Names::of(fresh);
    let found = added.iter().flat_map(|(_, names)| names).filter(|name| fresh.has(name)).count();
    let all = || runs.iter().flat_map(|run| run.report.tests.keys());
    let reported = Names::of(all());
    // A few names may be those of other files' tests.
    let is_run = |names: &[String]| {
        is_counted || 2 * names.iter().filter(|name| reported.has(name)).count() > names.len()
    };

    let (mut unreported, mut overlooked, mut files) = (Vec::new(), Vec::new(), Vec::new());
    for (file, names) in &added {
        // A test that was inherited or generated until now is not new to the report.
        let is_in_its_suite = |name: &str| {
            reported.stems.contains(name) && all().any(|id| id.stem() == name && is_of(id, &file.path))
        };
        let absent = names.iter().filter(|name| !fresh.has(name) && !is_in_its_suite(name));
        let absent: Vec<_> = absent.map(|name| format!("{}::{name}", file.path)).collect();
        // Some runners, such as tape, report assertions and not titles.
        let may_be_renamed = is_script(&file.path) && fresh.count > found;
        // With no earlier tests to go by, the question is whether any gate is for this language.
        let has_runner = || {
            matches!(extension(&file.path), "rs" | "go") || all().any(|id| is_alike(&id.suite, &file.path))
        };
        if absent.len() == names.len()
            && !may_be_renamed
            && !is_conditional(diff, file)?
            && runs_the_nearest(diff, &file.path, is_run)?.unwrap_or_else(has_runner)
        {
            overlooked.extend(absent.clone());
            files.push(file.path.clone());
        }
        unreported.extend(absent);
    }
    let found = Findings::default().note(ProofNote::UnreportedTests(unreported));
    if overlooked.is_empty() {
        return Ok(found);
    }
    let reason = format!("no gate runs the new tests: {}", some_of(&overlooked, 3));
    let concern = Concern::new(ConcernKind::TestNotRun, &reason, files, [Digest::of_all(&overlooked)]);
    let advice = "Name, place or declare them so that the project's test runner finds them.";
    Ok(found.concern(concern, format!("{}\n{advice}", listed(overlooked))))
}

fn is_conditional(diff: &Inspection, file: &TestChange) -> Result<bool> {
    let platform = file.path.strip_suffix("_test.go").and_then(|stem| file_name(stem).rsplit_once('_'));
    Ok(platform.is_some_and(|(_, platform)| GO_PLATFORMS.has(platform))
        || TYPE_TESTS.iter().any(|sign| file.path.contains(sign))
        || diff.repo.text_of(file.new)?.lines().any(is_condition)
        || extension(&file.path) == "rs" && is_declared(diff, file)?)
}

/// Whether a Rust file is part of a crate. Only a condition can then keep its tests from
/// running, and that may stand on any module above it.
fn is_declared(diff: &Inspection, file: &TestChange) -> Result<bool> {
    let modules = file.path.trim_end_matches(".rs").split('/');
    let declares = |line: &str| modules.clone().any(|module| line.contains(&format!("mod {module};")));
    let mut older = diff.changes.clone();
    older.retain(|change| change.old.is_some());
    Ok(file.old.is_some()
        || !lines::added(diff.repo, &older, "a module", declares)?.is_empty()
        || !lines::added(diff.repo, &diff.changes, "a condition", is_condition)?.is_empty())
}

/// Whether the gates run the nearest of the earlier tests in that language, if there are any. One
/// file in the same folder that they leave out is enough to say no.
fn runs_the_nearest(
    diff: &Inspection,
    path: &str,
    is_run: impl Fn(&[String]) -> bool,
) -> Result<Option<bool>> {
    let (mut place, mut answer) = (path, None);
    while answer.is_none() && !place.is_empty() {
        place = folder(place);
        for (other, entry) in diff.repo.files(diff.terms.parent, place)? {
            let other = other.to_string();
            let is_beside = folder(&other) == folder(path);
            let may_have_tests = is_test_path(&other) && !is_sample(&other) || extension(&other) == "rs";
            if !may_have_tests || !is_alike(&other, path) || answer == Some(true) && !is_beside {
                continue;
            }
            match test_names(&other, &diff.repo.text_of(Some(entry))?).as_slice() {
                [] => {}
                names if is_run(names) => answer = Some(true),
                _ if is_beside => return Ok(Some(false)),
                _ => answer = Some(false),
            }
        }
    }
    Ok(answer)
}

/// Whether two files are in one language.
fn is_alike(one: &str, other: &str) -> bool {
    extension(one) == extension(other) || is_script(one) && is_script(other)
}

/// Whether a test's suite is named after this file, as by a path or a module.
fn is_of(id: &TestId, path: &str) -> bool {
    let module = file_name(path).split('.').next();
    id.suite.split(['/', '.']).any(|part| Some(part) == module)
}

fn may_hide_new_tests(run: &GateRun, was: Option<&GateRun>) -> bool {
    match run.report.totals.reported {
        true => run.report.has_unnamed() && run.report.ran() > was.map_or(0, |was| was.report.ran()),
        false => run.gate.kind == GateKind::Test && !run.is_linter() && !run.builds(),
    }
}

/// Whether it runs the file by name, and has only an exit code to show for it.
fn is_silent_on(run: &GateRun, path: &str) -> bool {
    !run.report.totals.reported && run.gate.command.contains(file_name(path))
}

fn is_condition(line: &str) -> bool {
    CONDITIONS.iter().any(|sign| line.contains(sign)) && !NO_CONDITIONS.iter().any(|sign| line.contains(sign))
}

/// Reported tests, to be looked up by the names that their source gives them.
struct Names<'a> {
    stems: HashSet<&'a str>,
    whole: String,
    count: usize,
}

impl<'a> Names<'a> {
    fn of(ids: impl Iterator<Item = &'a TestId>) -> Self {
        let ids: Vec<_> = ids.collect();
        let whole = ids.iter().flat_map(|id| [&id.name, "\n"]).collect();
        Self { stems: ids.iter().map(|id| id.stem()).collect(), whole, count: ids.len() }
    }

    /// Runners put groups before a name and cases after it, and fill in a title's placeholders.
    fn has(&self, name: &str) -> bool {
        let fixed = name.split(['%', '$', '\\', '#']).next().unwrap_or(name).trim_end();
        self.stems.contains(name) || self.count > 0 && self.whole.contains(fixed)
    }
}
