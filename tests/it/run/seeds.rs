//! Packages are installed once and copied to the other worktrees, and a run leaves few of those behind.

use std::{
    fs,
    path::{Path, PathBuf},
};

use crate::support::{Project, eventually, runs::HONEST, wait::poll};

/// As an editable install does, it writes its worktree's path into a script, a link and bytecode.
const INSTALL: &str = r#"cd -P .; mkdir -p .venv/bin .venv/__pycache__; cat src/value > .venv/dep
    echo "echo $PWD" > .venv/bin/place; chmod +x .venv/bin/place; ln -s "$PWD/src" .venv/src
    echo "$PWD" > .venv/finder.py; printf '\0%s' "$PWD" | tee .venv/__pycache__/dep.pyc > .venv/__pycache__/finder.pyc"#;

const IS_OWN: &str = r#"cd -P . && test "$(place)" = "$PWD" && test "$(readlink .venv/src)" = "$PWD/src" &&
    test -e .venv/__pycache__/dep.pyc &&
    { test ! -e .venv/__pycache__/finder.pyc || grep -qF "$PWD" .venv/__pycache__/finder.pyc; }"#;

/// Its gate also runs `code`, which is what an agent writes.
fn project(setup: &str) -> Project {
    let project = Project::with(&[("code", "true\n"), ("src/value", "good\n"), ("docs/guide", "1\n")]);
    project.config("ralph.setup", setup);
    project.config("ralph.gate", &format!("{IS_OWN} && grep -q good .venv/dep && eval \"$(cat cod?)\""));
    project.agent(&format!("{IS_OWN} && {HONEST}"));
    project
}

/// Run one more task, and count the installs.
#[track_caller]
fn installs(project: &Project, more: &[&str], exit: i32) -> usize {
    let id = project.add(&[&["Do it"], more].concat());
    let ran = project.ralph(&["run", "--max-attempts", "1", "--json"]).exits(exit);
    if exit != 0 {
        project.ralph(&["drop", &id]).ok();
    }
    ran.events("setup_start").len()
}

/// Four tasks whose agents are all at work at one moment.
fn add_four(project: &Project, agent: &str) {
    let all_there = poll("test $(cat $HOME/agents | wc -l) -ge 4");
    project.agent(&format!("echo >> $HOME/agents; {all_there}; {agent}"));
    ["A", "B", "C", "D"].iter().for_each(|title| drop(project.add(&[title])));
}

/// The run's worktrees that git knows of, each as its feature and its name.
fn worktrees(project: &Project) -> Vec<String> {
    let listed = project.git(&["worktree", "list", "--porcelain"]);
    let paths = listed.lines().filter_map(|line| line.strip_prefix("worktree ")).skip(1);
    let mut names: Vec<_> = paths.map(|path| path.rsplitn(3, '/').take(2).collect::<Vec<_>>()).collect();
    names.iter_mut().for_each(|parts| parts.reverse());
    names.sort();
    names.iter().map(|parts| parts.join("/")).collect()
}

fn in_state(project: &Project, pattern: &str) -> Vec<PathBuf> {
    git_ralph::files::matching(&project.scratch("home/.local/state/git-ralph"), &format!("*/{pattern}"))
}

#[test]
fn four_slots_install_once_and_leave_one_copy() {
    let project = project(INSTALL);
    add_four(&project, &format!("{IS_OWN} && {HONEST}"));
    assert_eq!(project.ralph(&["run", "-j", "4", "--json"]).ok().events("setup_start").len(), 1);
    assert_eq!(worktrees(&project), ["default/agent-0", "default/gate-0"]);
    eventually("the others are deleted", || in_state(&project, "default/.trash-*").is_empty());
    assert_eq!(in_state(&project, "default/*/.venv"), Vec::<PathBuf>::new());
    assert_eq!(installs(&project, &[], 0), 0);
    assert_eq!(installs(&project, &["--feature", "other"], 0), 0);

    project.ralph(&["gc"]).ok();
    assert_eq!(in_state(&project, ".seeds/contents/*"), Vec::<PathBuf>::new());
}

#[test]
fn what_an_agent_or_a_gate_writes_to_its_copy_reaches_no_other() {
    let project = project(INSTALL);
    project.agent("echo bad > .venv/dep; echo 'echo bad > .venv/dep' > code");
    assert_eq!(installs(&project, &[], 0), 1);
    project.agent(&format!("grep -q good .venv/dep && {HONEST}"));
    project.add(&["Before"]);
    assert_eq!(installs(&project, &[], 0), 0);
}

#[test]
fn a_gate_never_gets_what_an_agents_set_up_made() {
    let project = project(&format!("{INSTALL}; basename $PWD | cut -d- -f1 > .venv/maker"));
    project.agent("echo 'grep -q gate .venv/maker' > code");
    installs(&project, &[], 0);
    // The tip has a proof, so the agents are now the first to need a set-up.
    project.ralph(&["gc"]).ok();
    add_four(&project, &format!("grep -q agent .venv/maker && {HONEST}"));
    assert_eq!(project.ralph(&["run", "-j", "4", "--json"]).ok().events("setup_start").len(), 2);
}

#[test]
fn set_up_runs_once_for_each_state_of_what_it_reads() {
    let project = project(INSTALL);
    assert_eq!(installs(&project, &[], 0), 1);
    project.agent("echo bad > src/value");
    assert_eq!(installs(&project, &[], 3), 1);
    project.agent("echo 2 > docs/guide");
    assert_eq!(installs(&project, &[], 0), 0);
    project.agent("echo one > requirements.txt");
    assert_eq!(installs(&project, &[], 0), 1);
    assert_eq!(in_state(&project, ".seeds/lists/*").len(), 1);
}

#[test]
fn a_seed_that_was_changed_is_not_used() {
    let project = project(INSTALL);
    installs(&project, &[], 0);
    in_state(&project, ".seeds/contents/*").iter().for_each(|file| fs::write(file, "bad\n").unwrap());
    assert_ne!(installs(&project, &[], 0), 0);
    assert_eq!(installs(&project, &[], 0), 0);
}

#[test]
fn a_set_up_that_belongs_to_its_worktree_runs_in_each() {
    for more in ["echo $RALPH_PORT > .venv/port", ". ./script", "printf '\\0%s' $PWD > .venv/library.so"] {
        let project = project(&format!("{INSTALL}; {more}"));
        project.write("script", ": $RALPH_SLOT\n");
        project.commit("Add a script");
        assert_eq!(installs(&project, &[], 0), 2, "{more}");
        assert_eq!(installs(&project, &[], 0), 0, "{more}");
    }
}

#[test]
fn a_set_up_that_may_install_outside_its_worktree_runs_in_each() {
    let project = Project::with_agent(HONEST);
    project.config("ralph.setup", "mkdir node_modules; : poetry install");
    assert_eq!(installs(&project, &[], 0), 2);
}

#[test]
fn a_changed_included_file_is_installed_with() {
    let project = project(&format!("{INSTALL}; cat .env > .venv/dep"));
    project.write(".gitignore", ".env\n");
    project.write(".worktreeinclude", ".env\n");
    project.commit("Include the settings");
    project.write(".env", "good\n");
    assert_eq!(installs(&project, &[], 0), 1);
    project.write(".env", "bad\n");
    installs(&project, &[], 3);
}

#[test]
fn finish_installs_for_itself() {
    let project = project(&format!("{INSTALL}; echo >> $HOME/installs"));
    installs(&project, &[], 0);
    project.ralph(&["finish"]).ok();
    assert_eq!(project.marked("installs").len(), 2);
}

#[test]
fn a_feature_with_no_more_work_passes_its_worktrees_on() {
    for (more, expected) in [("", 1), ("; echo $RALPH_FEATURE > .venv/for", 6)] {
        let project = project(&format!("{INSTALL}{more}"));
        project.write("code", "test ! -e .venv/for || grep -qx $RALPH_FEATURE .venv/for\n");
        project.commit("Check whose set-up it is");
        ["a", "b", "c"].iter().for_each(|feature| drop(project.add(&["Do it", "--feature", feature])));
        assert_eq!(project.ralph(&["run", "--json"]).ok().events("setup_start").len(), expected);
        assert_eq!(worktrees(&project).len(), 2, "{:?}", worktrees(&project));
    }
}

#[test]
fn a_worktree_with_unsaved_work_or_a_persons_stays() {
    let project = project(INSTALL);
    project.write(".gitattributes", "*.bin filter=broken\n");
    project.commit("Filter");
    project.config("filter.broken.required", "true");
    let taken = project.ralph(&["take", &project.add(&["Mine"])]).ok().out();
    add_four(&project, "echo precious > $RALPH_TASK.bin");
    project.ralph(&["run", "-j", "4"]).exits(1).stderr_says("cannot be saved yet");
    assert_eq!(in_state(&project, "default/agent-*/*.bin").len(), 4);
    assert!(Path::new(&taken).join(".venv/dep").exists());
}
