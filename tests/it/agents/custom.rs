//! The contract of `--agent-command`.

use std::time::Duration;

use git_ralph::store::record::{Usage, Verdict};

use super::calls::Call;
use crate::support::{Project, wait::with_growing_limit};

fn custom(script: &str) -> Call {
    let mut call = Call::to("command", &Project::with(&[]));
    call.settings.agent_command = Some(script.into());
    call
}

fn returning(json: &str) -> Call {
    custom(&format!("cat > \"$RALPH_RESULT\" <<'END'\n{json}\nEND"))
}

#[test]
fn it_gets_the_prompt_and_need_not_return_anything() {
    let call = custom("cat > prompt");
    assert_eq!(call.ends("finished").usage, Usage::UNKNOWN);
    assert_eq!(call.project.read("prompt"), "Do the task.");
}

#[test]
fn its_result_has_a_report_a_model_and_usage() {
    let reply = returning(
        r#"{"summary": "Done.", "verdict": "pass_with_notes", "document": null, "questions": null, "model": "m1",
            "findings": ["Slow", {"title": "Wrong", "blocking": true}], "tasks": ["More"], "learnings": ["Mind the gap"],
            "usage": {"input_tokens": 10, "output_tokens": 5, "cost_usd": 0.5}}"#,
    )
    .ends("finished");
    assert_eq!(
        (reply.model.as_deref(), reply.usage.tokens(), reply.usage.cost_usd),
        (Some("m1"), 15, Some(0.5))
    );
    let report = reply.report;
    assert_eq!(report.verdict, Some(Verdict::PassWithNotes));
    assert_eq!(report.findings.iter().map(|finding| finding.blocking).collect::<Vec<_>>(), [false, true]);
    assert_eq!((&*report.tasks[0].title, &*report.learnings[0].text), ("More", "Mind the gap"));
}

#[test]
fn a_result_reads_the_same_however_it_was_saved() {
    let reply =
        custom(r#"printf '\357\273\277\r\n{"verdict": "FAIL"}\r\n\r\n' > "$RALPH_RESULT""#).ends("finished");
    assert_eq!(reply.report.verdict, Some(Verdict::Fail));
}

#[test]
fn a_result_that_cannot_be_understood_fails_the_call() {
    let invalid = "failed: the agent returned no valid result";
    for json in [r#"{"verdict": "fa"#, "[]", r#"{"verdict": "maybe"}"#, r#"{"usage": {"cost_usd": -1}}"#] {
        returning(json).ends(invalid);
    }
    returning(&"[".repeat(10_000)).ends(invalid);
    for script in ["mkfifo", "mkdir", "echo {} > real; ln -s \"$PWD/real\"", "yes ' ' | head -n 2000000 >"] {
        custom(&format!("{script} \"$RALPH_RESULT\"")).ends(invalid);
    }
    let spent = returning(r#"{"verdict": 1, "usage": {"cost_usd": 2}}"#).ends(invalid);
    assert_eq!(spent.usage.cost_usd, Some(2.0));
}

#[test]
fn an_earlier_calls_result_is_not_taken_for_this_ones() {
    let mut call = Call { wants_report: true, ..returning(r#"{"verdict": "pass"}"#) };
    call.ends("finished");
    call.settings.agent_command = Some("true".into());
    call.ends("failed: the agent returned no valid result: it wrote nothing");
}

#[test]
fn its_exit_code_tells_a_failure_from_an_outage_and_from_a_missing_program() {
    custom("echo {} > \"$RALPH_RESULT\"; echo oops >&2; exit 3")
        .ends("failed: the agent exited with code 3: oops");
    custom("echo 'usage limit reached'; exit 1").ends("failed");
    custom("echo later; exit 75").ends("outage: later");
    custom("no-such-agent --go").ends("refused: cannot start the agent 'no-such-agent --go'");
    custom("echo working; no-such-tool").ends("failed: the agent exited with code 127");
}

#[test]
fn a_hang_is_a_timeout_before_its_result_and_harmless_after_it() {
    let mut call = custom("touch $HOME/started; sleep 600");
    with_growing_limit(Duration::from_millis(100), |limit| {
        call.limits.wall = limit;
        call.ends(&format!("timed out: the agent ran for more than {}", humantime::format_duration(limit)));
        call.project.has_mark("started")
    });
    // Both files are made old, to spare the test the wait.
    let call = custom(
        "echo {} > \"$RALPH_RESULT\"; touch -t 200001010000 \"$RALPH_RESULT\" ../transcript; sleep 600",
    );
    call.ends("finished");
}

#[test]
fn a_flood_is_not_passed_on_as_progress() {
    let mut told = 0;
    custom("yes | head -n 200000").watched(|_| told += 1);
    assert!((1..1000).contains(&told), "{told}");
}
