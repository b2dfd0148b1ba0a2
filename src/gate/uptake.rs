//! Whether the gates pick up the tests that a change adds. One that never runs may as well fail.

use std::collections::HashSet;

use anyhow::Result;

use super::{
    GateRun, Objection,
    bench::Runs,
    harness::is_sample,
    inspect::listed,
    judge::same_gate,
    lines,
    report::TestId,
    review::Review,
    run::may_run_tests,
    suite::{
        TestChange,
        paths::{extension, file_name, folder, is_script},
        test_names,
    },
};
use crate::{
    config::GateKind,
    git::Repo,
    hash::Digest,
    store::record::{Outcome, some_of},
};

/// Signs that a test is for another platform, build or runner than the gates'.
const CONDITIONS: [&str; 8] = [
    "cfg(",
    "required-features",
    "go:build",
    "pytest.mark.",
    "@playwright/test",
    "cy.visit(",
    "cy.mount(",
    "wasm_bindgen_test",
];
const NO_CONDITIONS: [&str; 3] = ["cfg(test)", "mark.parametrize", "mark.asyncio"];
const OTHER_PLATFORMS: [&str; 4] = ["_windows_test.go", "_darwin_test.go", "_linux_test.go", "_js_test.go"];

impl Review<'_> {
    /// The new tests that no gate reported. Objects if a file's are all among them, unless the
    /// project shows that it runs such tests elsewhere.
    pub(super) fn unreported(&self, repo: &Repo, before: &Runs, runs: &Runs) -> Result<Vec<String>> {
        let mut added = self.tests.added();
        added.retain(|(file, _)| {
            !is_sample(&file.path) && !runs.iter().any(|run| run.is_silent_on(&file.path))
        });
        let runs: Vec<_> = runs.iter().filter(|run| may_run_tests(&run.gate)).collect();
        let is_counted = runs.iter().any(|run| run.report.has_unnamed());
        if added.is_empty()
            || is_counted && self.tests.edits().next().is_some()
            || runs.iter().any(|run| run.may_hide_new_tests(same_gate(before, run).map(|was| &**was)))
            || runs.iter().all(|run| !run.report.totals.reported)
        {
            return Ok(Vec::new());
        }
        let fresh = runs.iter().flat_map(|run| {
            let was = same_gate(before, run);
            run.report.tests.keys().filter(move |id| was.is_none_or(|was| !was.report.tests.contains_key(id)))
        });
        let fresh = Names::of(fresh);
        let found = added.iter().flat_map(|(_, names)| names).filter(|name| fresh.has(name)).count();
        let all = Names::of(runs.iter().flat_map(|run| run.report.tests.keys()));

        let (mut unreported, mut overlooked) = (Vec::new(), Vec::new());
        for (file, names) in &added {
            let absent = names.iter().filter(|name| !fresh.has(name));
            let absent: Vec<_> = absent.map(|name| format!("{}::{name}", file.path)).collect();
            // Some runners, such as tape, report assertions and not titles.
            let may_be_renamed = is_script(&file.path) && fresh.count > found;
            if absent.len() == names.len()
                && !may_be_renamed
                && !self.is_conditional(repo, file)?
                && (is_counted || !self.has_idle_neighbour(repo, &file.path, &all)?)
            {
                overlooked.extend(absent.clone());
            }
            unreported.extend(absent);
        }
        let digest = Digest::of_all(&overlooked);
        if overlooked.is_empty() || self.relies_on(digest) {
            return Ok(unreported);
        }
        let reason = format!("no gate runs the new tests: {}", some_of(&overlooked, 3));
        let advice = "Name, place or declare them so that the project's test runner finds them.";
        let objection =
            Objection::new(Outcome::GateFailed, reason, format!("{}\n{advice}", listed(overlooked)));
        Err(objection.unless_approved(digest).into())
    }

    /// Whether the file has a condition, or the change adds one, as on the `mod` that brings it in.
    fn is_conditional(&self, repo: &Repo, file: &TestChange) -> Result<bool> {
        Ok(OTHER_PLATFORMS.iter().any(|ending| file.path.ends_with(ending))
            || repo.text_of(file.new)?.lines().any(is_condition)
            || !lines::added(repo, &self.changes, "a condition", is_condition)?.is_empty())
    }

    /// Whether the folder already had a file of tests in that language, none of which the gates run.
    fn has_idle_neighbour(&self, repo: &Repo, path: &str, reported: &Names) -> Result<bool> {
        for (other, entry) in repo.files(self.case.parent, folder(path))? {
            let other = other.to_string();
            if folder(&other) == folder(path) && extension(&other) == extension(path) {
                let names = test_names(&other, &repo.text_of(Some(entry))?);
                if !names.is_empty() && !names.iter().any(|name| reported.has(name)) {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }
}

impl GateRun {
    fn may_hide_new_tests(&self, was: Option<&Self>) -> bool {
        match self.report.totals.reported {
            true => self.report.has_unnamed() && self.report.ran() > was.map_or(0, |was| was.report.ran()),
            false => self.gate.kind == GateKind::Test && !self.is_linter() && !self.builds(),
        }
    }

    /// Whether it runs the file by name, and has only an exit code to show for it.
    fn is_silent_on(&self, path: &str) -> bool {
        !self.report.totals.reported && self.gate.command.contains(file_name(path))
    }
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
