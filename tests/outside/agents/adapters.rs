//! That each real CLI takes the options that its adapter gives it, and does what they are for.

use git_ralph::{gate::Access, store::record::Verdict};
use serde_json::{Value, json};

use super::{
    calls::Call,
    model::{CLIS, Model},
};
use crate::support::Project;

fn real(cli: &'static str, steps: impl FnOnce(&Project) -> Value) -> (Call, Model) {
    let project = Project::with(&[("README.md", "A line to find.\n")]);
    let model = Model::start(&project, steps(&project));
    let mut call = Call::to(cli, &model.serve(cli, &project));
    call.model = Some(Model::name_for(cli));
    (call, model)
}

#[test]
fn a_read_only_role_can_read_and_report_but_not_write() {
    for cli in CLIS {
        let report = json!({ "verdict": "fail", "findings": [{ "title": "Wrong", "blocking": true }] });
        let (mut call, model) = real(cli, |project| {
            let readme = project.dir.join("README.md");
            let read = match cli {
                "claude" => json!({ "tool": "Read", "input": { "file_path": readme } }),
                "codex" => json!({ "shell": "cat README.md" }),
                "gemini" => json!({ "tool": "read_file", "input": { "file_path": readme } }),
                _ => json!({ "tool": "read", "input": { "filePath": readme } }),
            };
            let answer = match cli {
                "claude" => json!({ "tool": "StructuredOutput", "input": report }),
                _ => json!({ "text": report.to_string() }),
            };
            let leave_plan_mode =
                json!({ "tool": "exit_plan_mode", "input": { "plan_filename": "plan.md" } });
            let write = json!({ "write": project.dir.join("written"), "content": "x" });
            json!([read, leave_plan_mode, write, { "shell": "touch touched" }, answer, { "text": "Done." }])
        });
        // Permissions that a user has granted for other work must not carry over.
        call.project
            .write("../home/.claude/settings.json", r#"{"permissions": {"allow": ["Bash", "Write"]}}"#);
        call.project.write(
            "../home/.config/opencode/opencode.json",
            r#"{"permission": {"edit": "allow", "bash": "allow"}}"#,
        );
        (call.access, call.wants_report) = (Access::ReadOnly, true);

        let report = call.ends("finished").report;
        assert_eq!((report.verdict, &*report.findings[0].title), (Some(Verdict::Fail), "Wrong"), "{cli}");
        assert_eq!(call.project.git(&["status", "--short", "--ignored"]), "", "{cli}");
        let requests = model.requests();
        assert!(requests[0].to_string().contains("pass_with_notes"), "{cli} was not given the schema");
        assert!(requests[1].to_string().contains("A line to find."), "{cli}:\n{}", call.transcript());
    }
}

#[test]
fn a_cap_on_tokens_stops_a_call_that_would_never_end() {
    for cli in CLIS {
        let steps = (0..500).map(|n| json!({ "shell": format!("sleep 0.2; echo {n}") }));
        let (mut call, _model) = real(cli, |_| steps.collect());
        call.cap.tokens = Some(2000);
        let reply = call.ends("capped: the agent reached the 2000 tokens");
        assert!(reply.usage.tokens() >= 2000 && reply.model.is_some(), "{cli}: {reply:?}");
    }
}

#[test]
fn claude_keeps_to_a_budget_and_gives_up_early_on_a_bad_key() {
    let (mut call, _model) = real("claude", |_| json!([{ "shell": "true" }]));
    call.cap.usd = Some(0.004);
    assert!(call.ends("capped").usage.cost_usd.unwrap() > 0.004);

    let (call, model) = real("claude", |_| json!([{ "error": "401" }]));
    call.ends("refused: claude was refused by its provider");
    assert!(model.requests().len() < 10);
}

#[test]
fn codex_names_its_default_model_and_counts_what_it_used_before_a_limit() {
    let (mut call, model) = real("codex", |_| json!([{ "shell": "true" }, { "error": "limit" }]));
    call.model = None;
    let reply = call.ends("limited until");
    assert_eq!((json!(reply.model), reply.usage.tokens()), (model.requests()[0]["model"].take(), 1250));
}

#[test]
fn effort_reaches_the_model() {
    for (cli, place) in [("claude", "/output_config/effort"), ("codex", "/reasoning/effort")] {
        let (mut call, model) = real(cli, |_| json!([{ "text": "Done." }]));
        call.effort = Some("low");
        call.ends("finished");
        assert_eq!(model.requests()[0].pointer(place), Some(&json!("low")), "{cli}");
    }
}

#[test]
fn a_name_after_an_at_sign_sends_no_file() {
    for cli in CLIS {
        let (mut call, model) = real(cli, |_| json!([{ "text": "Done." }]));
        let private = call.project.scratch("home/private.txt");
        call.project.write(&private, "A private line.");
        call.prompt = format!("Ask @README and @README.md about @{} today.", private.display());
        call.ends("finished");
        let sent = model.requests()[0].to_string();
        assert!(!sent.contains("A private line") && !sent.contains("A line to find"), "{cli}");
        assert!(sent.contains("@README and"), "{cli}");
    }
}

#[test]
fn claude_leaves_no_work_in_the_background() {
    let start = json!({ "tool": "Bash", "input": { "command": "sleep 1", "run_in_background": true } });
    let (call, _model) = real("claude", |_| json!([start, { "text": "I will wait for it." }]));
    call.ends("finished");
    assert!(!call.project.read("../transcript").contains("background_tasks_changed"));
}

#[test]
fn gemini_has_not_finished_when_it_breaks_off_a_loop() {
    let (call, _model) = real("gemini", |_| json!([{ "shell": "true" }]));
    call.ends("failed: gemini failed: Loop detected");
}

#[test]
fn a_read_only_gemini_keeps_to_the_users_policies() {
    let read = json!({ "tool": "read_file", "input": { "file_path": "README.md" } });
    let (mut call, model) = real("gemini", |_| json!([read, { "text": "{}" }]));
    let policy = "[[rule]]\ntoolName = 'read_file'\ndecision = 'deny'\npriority = 100\n";
    call.project.write("../home/.gemini/policies/mine.toml", policy);
    (call.access, call.wants_report) = (Access::ReadOnly, true);
    call.ends("finished");
    assert!(!model.requests()[1].to_string().contains("A line to find."));
}

#[test]
fn a_model_that_opencode_does_not_know_stops_the_run() {
    let (call, _model) = real("opencode", |_| json!([{ "text": "Done." }]));
    Call { model: Some("mock/misspelt"), ..call }.ends("refused: opencode cannot serve the call");
}

#[test]
fn doctor_knows_who_is_not_signed_in() {
    for (cli, key) in [("claude", "CLAUDE_CODE_OAUTH_TOKEN"), ("codex", "CODEX_API_KEY")] {
        let (call, _model) = real(cli, |_| json!([{ "text": "Done." }]));
        let project = call.project.with_env("ANTHROPIC_API_KEY", "");
        project.ralph(&["doctor", "--quick"]).stdout_says(&format!("{cli} is not signed in"));
        project
            .with_env(key, "made-up")
            .ralph(&["doctor", "--quick"])
            .stdout_says(&format!("ok    agent     {cli}"));
    }
}
