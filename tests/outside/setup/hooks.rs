//! The tools that live in a project's hooks and filters: husky, commitlint and git-lfs.

use super::installed;
use crate::support::Project;

const TITLES: [&str; 9] = [
    "Add the Login Page.",
    "URL PARSING IS BROKEN",
    "fix(Parser)!: Handle `--` and $HOME",
    "WIP: Not A Conventional Type",
    "#12 [API] \"Quoted\" start...",
    "Élan vital für Übergrößen 日本語 🎉",
    "!!!",
    "Reject every request whose body is longer than the limit, say which limit it was, and count the \
     rejections for each client, so that support can see who is affected.",
    "https://example.com/a/very/long/address/with/no/spaces/in/it/that/goes/on/for/more/than/one/hundred/characters",
];

/// Husky and commitlint are already downloaded, so set-up links them and runs husky's install step.
fn husky() -> Project {
    let project = Project::with(&[
        (".gitignore", "node_modules\n"),
        (".commitlintrc.json", r#"{"extends": ["@commitlint/config-conventional"]}"#),
        (".husky/commit-msg", "commitlint --edit \"$1\" && cat \"$1\" >> \"$LINTED\"\n"),
        (".husky/pre-commit", "test ! -e untidy || { echo 'remove the file untidy'; exit 1; }\n"),
    ]);
    let project = project.with_env("LINTED", project.scratch("linted"));
    let setup = format!(
        "ln -sfn '{}' node_modules && node_modules/.bin/husky",
        installed("RALPH_TEST_NODE_MODULES").display()
    );
    project.run("sh", &["-c", &setup]).ok();
    project.config("ralph.setup", &setup);
    project.config("ralph.gate", "test ! -e broken");
    project
}

#[test]
fn any_title_passes_commitlint_under_husky() {
    let project = husky();
    project.run("git", &["commit", "--allow-empty", "-m", TITLES[0]]).exits(1).stderr_says("type-empty");
    let summary = format!(
        r#"{{"summary": "BREAKING CHANGE: {} {}\nCloses #3\n# not a comment"}}"#,
        TITLES[7], TITLES[8]
    );
    project.write(project.scratch("result.json"), &summary);
    project.agent(&format!(
        "echo x >$RALPH_TASK; cp {} $RALPH_RESULT",
        project.scratch("result.json").display()
    ));
    for title in TITLES {
        project.add(&[title]);
    }
    let config = project.read(".git/config");
    project.ralph(&["run"]).ok();
    assert_eq!(project.git(&["rev-list", "--count", "main..ralph/default"]), TITLES.len().to_string());
    assert_eq!(project.read(project.scratch("linted")).matches("Ralph-Task:").count(), TITLES.len());
    assert_eq!(project.read(".git/config"), config);
}

#[test]
fn what_a_husky_hook_rejects_goes_back_to_the_agent() {
    let project = husky();
    project.agent("if grep -q 'remove the file untidy'; then rm untidy; else touch untidy; echo x >work; fi");
    project.ralph(&["run", "-m", "Do some work"]).ok();
    assert_eq!(project.git(&["diff", "--name-only", "main", "ralph/default"]), "work");
}

#[test]
fn lfs_files_are_content_in_worktrees_and_pointers_in_commits() {
    let project = Project::with(&[]);
    project.git(&["lfs", "install"]);
    project.git(&["lfs", "track", "*.bin"]);
    project.write("old.bin", "old content\n");
    project.commit("Add a large file");
    project.config("ralph.gate", "grep -q 'old content' old.bin");
    project.agent("sed s/old/new/ old.bin > new.bin");
    project.add(&["Add another", "--check", "grep -q 'new content' new.bin"]);
    project.ralph(&["run"]).ok();

    assert!(project.git(&["show", "ralph/default:new.bin"]).starts_with("version https://git-lfs"));
    project.git(&["merge", "-q", "ralph/default"]);
    assert_eq!(project.read("new.bin"), "new content\n");
    project.git(&["lfs", "fsck"]);
}
