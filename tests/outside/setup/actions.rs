//! The GitHub workflows, the examples of them, and the action that installs a release.

use std::{fs, path::Path};

use git_ralph::files;
use serde_json::Value;

use super::packages::{
    PACKAGES, ROOT, VERSION, finds_the_manual, newcomer, on_path, proves_and_merges_a_task,
};
use crate::support::{Project, Ran};

#[test]
fn actionlint_accepts_the_workflows_and_the_examples() {
    let project = Project::with(&[]).with_env("ROOT", ROOT);
    project.run("sh", &["-c", r#"cp -R "$ROOT/.github" "$ROOT/action.yml" ."#]).ok();
    for example in files::entries(&Path::new(ROOT).join("docs/examples")) {
        // Actionlint checks an action and its inputs only if it is in the same repository.
        let (text, action) = (fs::read_to_string(&example).unwrap(), format!("OWNER/git-ralph@v{VERSION}"));
        assert!(text.contains(&action), "{example:?} does not use {action}");
        project.write(
            Path::new(".github/workflows").join(example.file_name().unwrap()),
            &text.replace(&action, "./"),
        );
    }
    project.run("actionlint", &[]).ok();
    project.run("shellcheck", &[&format!("{ROOT}/packaging/install")]).ok();
}

/// A runner, and beside it a copy of the packages as the release of this version.
fn runner() -> Project {
    let project = newcomer();
    let release = project.scratch("releases").join(format!("v{VERSION}"));
    for file in files::entries(&PACKAGES) {
        files::copy(&file, &release.join(file.file_name().unwrap())).unwrap();
    }
    project
        .with_env("RELEASES", format!("file://{}", project.scratch("releases").display()))
        .with_env("GITHUB_ACTION_PATH", ROOT)
        .with_env("GITHUB_PATH", project.scratch("added-to-path"))
        .with_env("RUNNER_TEMP", project.scratch("temp"))
}

fn run_action(runner: &Project) -> Ran {
    let action: Value = serde_saphyr::from_str(&runner.read(Path::new(ROOT).join("action.yml"))).unwrap();
    runner.run("bash", &["-eo", "pipefail", "-c", action["runs"]["steps"][0]["run"].as_str().unwrap()])
}

#[test]
fn the_action_installs_its_own_version_or_the_one_that_is_asked_for() {
    let runner = runner();
    run_action(&runner).ok();
    let next_step = on_path(&runner, runner.read("../added-to-path").trim());
    finds_the_manual(&next_step);
    proves_and_merges_a_task(&next_step);

    run_action(&runner.with_env("VERSION", format!("v{VERSION}"))).ok();
    let missing = runner.with_env("VERSION", "0.0.1");
    run_action(&missing).exits(1).stderr_says("cannot download").stderr_says("/v0.0.1/");
    run_action(&missing.with_env("URL", format!("file://{}", PACKAGES.display()))).ok();
}

#[test]
fn the_action_installs_nothing_that_fails_its_checksum() {
    for damage in ["echo >> $(ls *.tar.gz)", "true > $(ls *.sha256)", "rm *.sha256"] {
        let runner = runner();
        runner.at(format!("../releases/v{VERSION}")).run("sh", &["-ec", damage]).ok();
        let cause = if damage.starts_with("rm") { "cannot download" } else { "does not match its checksum" };
        run_action(&runner).exits(1).stderr_says(cause);
        assert!(!runner.scratch("temp").exists() && !runner.scratch("added-to-path").exists(), "{damage}");
    }
}
