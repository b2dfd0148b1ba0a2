//! Which model a task gets.

use crate::support::Project;

/// The models of a task's attempts, of which the first fails.
fn models(project: &Project, labels: &[&str], flags: &[&str]) -> Vec<String> {
    let id = project.add(&[&["Work"], labels].concat());
    project.agent("echo \"$RALPH_MODEL\" >> $HOME/$RALPH_TASK; echo x >$RALPH_TASK; test $RALPH_ATTEMPT = 2");
    project.ralph(&[&["run"], flags].concat()).ok();
    project.marked(&id)
}

#[test]
fn the_closest_setting_wins_unless_one_is_given_for_the_run() {
    let project = Project::with_agent("true");
    project.config("ralph.label.Chore.model", "label");
    project.git(&["config", "--global", "ralph.role.dev.model", "role"]);
    project.config("ralph.role.review.model", "another role's");
    project.config("ralph.model", "general");
    assert_eq!(models(&project, &[], &[]), ["role", "role"]);
    assert_eq!(models(&project, &["--label", "chore"], &[]), ["label", "label"]);

    project.config("ralph.retryModel", "stronger");
    let project = project.with_env("RALPH_MODEL", "variable").with_env("RALPH_MODEL_DEV", "role's variable");
    assert_eq!(models(&project, &[], &[]), ["role's variable", "stronger"]);
    assert_eq!(models(&project, &[], &["--model", "flag"]), ["flag", "stronger"]);
}

#[test]
fn another_agent_does_not_inherit_the_general_model() {
    let project = Project::with_agent("true");
    project.config("ralph.agent", "claude");
    project.config("ralph.model", "opus");
    project.config("ralph.role.dev.agent", "command");
    assert_eq!(models(&project, &[], &[]), ["", ""]);
}
