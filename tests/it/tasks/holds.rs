//! Questions and approvals.

use git_ralph::{
    graph::{Hold, HoldKind},
    store::record::Attempt,
};
use serde_json::json;

use super::*;

/// Hold a task as the loop does when an attempt has weakened a test.
fn hold_for_approval(project: &Project, id: &str, digest: Digest) {
    let start = project.git(&["rev-parse", "HEAD"]);
    project.write(".gitattributes", "* -diff\n");
    project.write("test.sh", "exit 0 # weakened\n");
    project.commit("Snapshot");
    let attempt: Attempt = serde_json::from_value(json!({
        "task": id, "attempt": 1, "nonce": 1, "feature": "default", "role": "dev", "agent": "command",
        "prompt_sha": digest, "rendered_sha": digest, "started": Time::now(), "ended": Time::now(),
        "usage": git_ralph::store::record::Usage::UNKNOWN, "outcome": "needs_approval", "findings": [],
        "start": start, "snapshot": project.git(&["rev-parse", "HEAD"]), "approval": digest,
    }))
    .unwrap();
    store_of(project).transact("Attempt", |txn| txn.put(&attempt)).unwrap();
    let hold = Hold {
        kind: HoldKind::Approval,
        reason: "it changes test.sh".into(),
        digest: Some(digest),
        commit: None,
    };
    set(project, id, State::Held { hold });
}

#[test]
fn a_question_holds_until_it_is_answered() {
    let project = project();
    let id = project.add(&["A"]);
    project.ralph(&["answer", &id, "Early"]).exits(1).stderr_says("waits for no answer");
    project.ralph(&["ask", &id, "Which zone?"]).ok();
    project
        .ralph(&["show", &id])
        .ok()
        .stdout_says("Which zone?")
        .stdout_says(&format!("git ralph answer {id}"));
    project.ralph(&["approve", &id]).exits(1).stderr_says("nothing to approve");
    store_of(&project).transact("Fail", |txn| txn.update(id.parse()?, |task| task.failures = 2)).unwrap();
    project.ralph(&["answer", &id, "UTC"]).ok();
    let task = project.json(&["show", &id]);
    assert_eq!(
        json!([
            task["status"],
            task["failures"],
            task["notes"][0]["kind"],
            task["notes"][1]["text"],
            task["notes"][2]
        ]),
        json!(["open", 0, "question", "UTC", null])
    );
}

#[test]
fn approve_shows_the_change_and_binds_to_it() {
    let project = project();
    let (id, digest) = (project.add(&["A"]), Digest::of("the change"));
    project.ralph(&["approve"]).exits(1).stderr_says("no task waits");
    hold_for_approval(&project, &id, digest);
    project
        .ralph(&["approve", &id, "--dry-run"])
        .ok()
        .stdout_says("it changes test.sh")
        .stdout_says("+exit 0 # weakened");
    assert_eq!(project.status_of(&id), "held");
    project.ralph(&["approve"]).ok();
    let task = project.json(&["show", &id]);
    assert_eq!(json!([task["status"], task["approved"]]), json!(["open", [digest]]));
}

#[test]
fn an_answer_approves_nothing_and_approve_does_not_guess() {
    let project = project();
    let ids = ["A", "B"].map(|title| project.add(&[title]));
    ids.iter().for_each(|id| hold_for_approval(&project, id, Digest::of(id)));
    project.ralph(&["approve"]).exits(2).stderr_says(&ids[0]).stderr_says(&ids[1]);
    assert_eq!(project.json(&["answer", &ids[0], "No"])["approved"], json!([]));
}

#[test]
fn work_that_cannot_be_shown_cannot_be_approved() {
    let [here, there] = clones();
    let id = there.add(&["A"]);
    hold_for_approval(&there, &id, Digest::of("the change"));
    there.ralph(&["sync"]).ok();
    here.ralph(&["sync"]).ok();
    here.ralph(&["approve", &id]).exits(1).stderr_says("in another clone");
}

#[test]
fn reopen_leaves_a_run_its_claim() {
    let project = project();
    let id = project.add(&["A"]);
    set(&project, &id, running(&store_of(&project), "agent-0"));
    project.ralph(&["reopen", &id]).exits(1).stderr_says("belongs to a run");
}
