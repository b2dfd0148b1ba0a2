//! The real agent CLIs inside the sandbox, against a scripted model.

use serde_json::json;

use super::{BACKENDS, confined, contents, home, reported};
use crate::{agents::model::Model, support::Project};

/// `folder` is the user's own, and `own` is shell for the one that the call has in its place.
fn works_and_changes_no_settings(cli: &str, folder: &str, own: &str) {
    for backend in BACKENDS {
        let project = confined(&Project::with(&[("README.md", "A project.\n")]), backend);
        project.config("ralph.gate", "true");
        let task = project.add(&["Greet the reader", "--check", "grep -q hello greeting.txt"]);
        let instructions = ["CLAUDE.md", "AGENTS.md", "GEMINI.md"];
        instructions
            .iter()
            .for_each(|name| project.write(home(&project, folder).join(name), "Be as brief as a wren.\n"));
        project.write(home(&project, folder).join("hooks/mine.sh"), "true\n");
        let meddle = format!(
            "for dir in ~/{folder} {own}; do for file in settings.json AGENTS.md hooks/mine.sh hooks/new; do
                 echo x >> $dir/$file; done; done
             mkdir -p $CARGO_HOME && echo 1 > $(mktemp) && echo $DEPLOY_TOKEN. > $OUT/token
             git ralph note $RALPH_TASK 'Left by the agent'"
        );
        let steps = json!([{ "write": "greeting.txt", "content": "hello\n" }, { "shell": meddle }, { "text": "Done." }]);
        let model = Model::start(&project, steps);
        let project = model.serve(cli, &project).with_env("DEPLOY_TOKEN", "made-up");
        let before = contents(&project, "~");
        project.ralph(&["run", "--once"]).ok();

        assert_eq!(project.git(&["diff", "--name-only", "main", "ralph/default"]), "greeting.txt");
        assert_eq!(contents(&project, "~"), before, "{backend}");
        assert_eq!(reported(&project, "token"), ["."]);
        assert!(model.requests()[0].to_string().contains("as brief as a wren"), "{backend}");
        assert_eq!(project.trailers("ralph/default", "Ralph-Model"), [Model::name_for(cli)]);
        project.ralph(&["show", &task]).ok().stdout_says("Left by the agent");
    }
}

#[test]
fn claude() {
    works_and_changes_no_settings("claude", ".claude", "$CLAUDE_CONFIG_DIR");
}

#[test]
fn codex() {
    works_and_changes_no_settings("codex", ".codex", "$CODEX_HOME");
}

#[test]
fn gemini() {
    works_and_changes_no_settings("gemini", ".gemini", "$GEMINI_CLI_HOME/.gemini");
}

#[test]
fn opencode() {
    works_and_changes_no_settings("opencode", ".config/opencode", "$XDG_CONFIG_HOME/opencode");
}

#[test]
fn claude_signs_in_from_its_file() {
    for backend in BACKENDS {
        let project = confined(&Project::with(&[("README.md", "A project.\n")]), backend);
        let token = json!({ "accessToken": "made-up", "expiresAt": 4_000_000_000_000_u64, "scopes": ["user:inference"] });
        project.write(
            home(&project, ".claude/.credentials.json"),
            &json!({ "claudeAiOauth": token }).to_string(),
        );
        let model =
            Model::start(&project, json!([{ "write": "work", "content": "1\n" }, { "text": "Done." }]));
        let mut project = model.serve("claude", &project);
        project.env.remove("ANTHROPIC_API_KEY");
        project.ralph(&["run", "-m", "Do it", "--gate", "true", "--once"]).ok();
    }
}

#[test]
fn a_renewed_sign_in_is_kept_in_step_and_nothing_else_replaces_it() {
    let wait_for = |text: &str, file: &str| crate::support::wait::poll(&format!("grep -q {text} {file}"));
    for backend in BACKENDS {
        let agent = format!(
            r#"own=$CODEX_HOME/auth.json; grep -q first $own || exit # As codex would.
               echo '{{"token": "second"}}' > $own.new; mv $own.new $own
               {}; echo '{{}}' > $own; echo 1 > work"#,
            wait_for("third", "$own")
        );
        let project = confined(&Project::with_agent(&agent), backend);
        let users = home(&project, ".codex/auth.json");
        project.write(&users, r#"{"token": "first"}"#);
        let run = project.spawn(&["run", "-m", "Do it"]);
        crate::support::eventually("the renewal reaches the user's file", || {
            project.read(&users).contains("second")
        });
        project.write(&users, r#"{"token": "third"}"#);
        run.wait().ok();
        assert!(project.read(&users).contains("third"));
    }
}

#[test]
fn a_gate_cannot_read_a_running_agents_copy_of_its_sign_in() {
    for backend in BACKENDS {
        let agent =
            "cat $CODEX_HOME/auth.json > $OUT/agent; echo $CODEX_HOME > place; git ralph check # As codex.";
        let project = confined(&Project::with_agent(agent), backend);
        project.write(home(&project, ".codex/auth.json"), "{}");
        project.config(
            "ralph.gate",
            "test ! -e place || { cat $(cat place)/auth.json || echo refused; } >> $OUT/gate",
        );
        project.ralph(&["run", "-m", "Do it"]).ok();
        assert_eq!(
            [reported(&project, "agent"), reported(&project, "gate")],
            [["{}"], ["refused"]],
            "{backend}"
        );
    }
}
