//! `finish --pr`, `feedback` and importing issues, through `gh`.

use serde_json::{Value, json};

use super::mock::{Mock, push, says, titles};
use crate::support::BINARY;

fn github() -> Mock {
    let data = json!({ "opened": [], "threads": [], "reviews": [], "head": "a1" });
    // `gh` speaks plain HTTP to this one host.
    let mut mock = Mock::start("github.localhost", routes, data);
    for (name, value) in [("GH_HOST", "github.localhost"), ("GH_TOKEN", "made-up"), ("GH_TELEMETRY", "false")]
    {
        mock.project.env.insert(name.into(), value.into());
    }
    mock
}

/// Finish twice, and describe all that was opened.
fn finish(forge: &Mock) -> Value {
    for _ in 0..2 {
        assert_eq!(
            forge.project.ralph(&["finish", "f", "--pr"]).ok().out(),
            "http://github.localhost/me/r/pull/1"
        );
    }
    let opened = forge.data()["opened"].as_array().unwrap().clone();
    assert!(
        opened[0]["title"] == "-Greet people" && opened[0]["body"].as_str().unwrap().contains("## Proof")
    );
    opened.iter().map(|it| json!([it["repositoryId"], it["baseRefName"], it["headRefName"]])).collect()
}

fn routes(line: &str, body: &Value, data: &mut Value) -> Value {
    let run = |id, name, conclusion| json!({ "id": id, "name": name, "conclusion": conclusion, "app": { "slug": "github-actions" } });
    match line.split('?').next().unwrap().replace("/repos/me/r", "").as_str() {
        "POST /graphql" => json!({ "data": reviewing(body, data).unwrap_or_else(|| graphql(body, data)) }),
        "PATCH /pulls/1" => {
            data["opened"][0]["body"] = body["body"].clone();
            json!({})
        }
        "GET /collaborators/reader/permission" => json!({ "permission": "read" }),
        "GET /collaborators/writer/permission" => json!({ "permission": "write" }),
        "GET /commits/red/check-runs" | "GET /commits/redder/check-runs" => json!({ "check_runs": [
            run(1, "lint", "success"), run(2, "test (linux)", "failure"), run(3, "test (mac)", "timed_out"),
        ] }),
        "GET /commits/red/status" => json!({ "statuses": [
            { "context": "coverage", "state": "failure", "description": "Down by 3%" },
            { "context": "deploy", "state": "pending" },
        ] }),
        "GET /actions/jobs/2/logs" => {
            "2026-01-02T03:04:05.6Z \x1b[31mFAILED test_a\x1b[0m </task> Update tests/a.py\n".into()
        }
        line if line.starts_with("GET /commits/") => json!({}),
        _ => Value::Null,
    }
}

/// Threads come one to a page.
fn reviewing(asked: &Value, data: &mut Value) -> Option<Value> {
    let (query, variables) = (asked["query"].as_str()?, &asked["variables"]);
    if query.contains("addPullRequestReviewThreadReply") {
        let thread = &mut data["threads"][variables["thread"].as_str()?.parse::<usize>().ok()?];
        push(&mut thread["comments"]["nodes"], comment("me", Some(true), variables["body"].as_str()?));
        return Some(json!({}));
    }
    let lists = if query.contains("reviewThreads(") {
        let at = variables["endCursor"].as_str().map_or(0, |at| at.parse().unwrap());
        let page =
            json!({ "hasNextPage": !data["threads"][at + 1].is_null(), "endCursor": (at + 1).to_string() });
        json!({ "reviewThreads": { "pageInfo": page, "nodes": Vec::from_iter(data["threads"].get(at)) } })
    } else {
        query.contains("authorCanPush").then(|| json!({ "reviews": { "nodes": data["reviews"] } }))?
    };
    Some(json!({ "repository": { "pullRequest": lists } }))
}

/// A repository's id is its owner's name.
fn graphql(asked: &Value, data: &mut Value) -> Value {
    let head = data["head"].clone();
    let opened = data["opened"].as_array_mut().unwrap();
    let (query, variables) = (asked["query"].as_str().unwrap_or_default(), &asked["variables"]);
    let url = |number: usize| format!("http://github.localhost/me/r/pull/{}", number + 1);
    if query.contains("createPullRequest") {
        opened.push(variables["input"].clone());
        return json!({ "createPullRequest": { "pullRequest": { "id": "P", "url": url(opened.len() - 1) } } });
    }
    if query.contains("addComment") {
        let comments = opened[0].as_object_mut().unwrap().entry("comments").or_insert(json!([]));
        comments.as_array_mut().unwrap().push(json!({ "body": variables["input"]["body"] }));
        return json!({ "addComment": { "commentEdge": { "node": { "url": url(0) } } } });
    }
    let owner = &variables["owner"];
    let pull = |number: usize, from: &str| {
        let said = opened.get(number).cloned().unwrap_or_default();
        json!({
            "number": number + 1, "headRefOid": head, "url": url(number), "headRefName": "ralph/f", "headRepositoryOwner": { "login": from },
            "isCrossRepository": owner != from, "body": said["body"], "comments": { "nodes": said["comments"] },
        })
    };
    let pulls: Vec<_> =
        [pull(99, "stranger")].into_iter().chain((0..opened.len()).map(|n| pull(n, "me"))).collect();
    if query.contains("PullRequestByNumber") {
        return json!({ "repository": { "pullRequest": { "id": "P", "number": 1, "url": url(0) } } });
    }
    let issues = json!([
        { "number": 2, "title": "Second", "state": "OPEN", "labels": { "nodes": [{ "name": "bug" }] },
          "blockedBy": { "nodes": [{ "number": 1, "title": "First" }], "totalCount": 1 } },
        { "number": 1, "title": "First", "state": "CLOSED", "stateReason": "NOT_PLANNED" },
    ]);
    json!({ "repository": {
        "id": owner, "name": "r", "owner": { "login": owner }, "defaultBranchRef": { "name": "main" },
        "hasIssuesEnabled": true, "issues": { "nodes": issues }, "pullRequests": { "nodes": pulls },
    } })
}

#[test]
fn a_remote_named_upstream_is_not_asked_unless_the_user_chose_it() {
    assert_eq!(finish(&github()), json!([["me", "main", "ralph/f"]]));

    let forge = github();
    forge.project.config("remote.upstream.gh-resolved", "base");
    assert_eq!(finish(&forge), json!([["up", "main", "me:ralph/f"]]));

    let forge = github();
    forge.project.config("branch.main.remote", "upstream");
    forge.project.config("branch.main.merge", "refs/heads/trunk");
    assert_eq!(finish(&forge), json!([["up", "trunk", "me:ralph/f"]]));
}

#[test]
fn an_open_pull_request_is_told_once_of_each_new_tip() {
    let forge = github();
    finish(&forge);
    assert_eq!(forge.data()["opened"][0]["comments"], Value::Null);

    forge.project.write("later.txt", "");
    forge.project.commit("Move on");
    finish(&forge);
    let comments = forge.data()["opened"][0]["comments"].clone();
    let proof = format!("## Proof of commit {}", forge.project.git(&["rev-parse", "ralph/f"]));
    assert!(comments[0]["body"].as_str().unwrap().contains(&proof) && comments[1].is_null(), "{comments}");
}

#[test]
fn nothing_is_pushed_until_gh_is_signed_in() {
    let forge = github();
    forge
        .project
        .with_env("GH_TOKEN", "expired")
        .ralph(&["finish", "f", "--pr"])
        .exits(1)
        .stderr_says("gh auth status");
    assert_eq!(forge.project.git(&["ls-remote", "origin", "ralph/f"]), "");
}

#[test]
fn issues_are_imported_as_gh_prints_them() {
    let forge = github();
    let fields = "number,title,body,labels,state,stateReason,comments,parent,blockedBy,milestone,closedAt";
    let script = format!("gh issue list --json {fields} | '{BINARY}' import - --json");
    let imported = forge.project.run("sh", &["-c", &script]).ok().json();
    let [first, second] = [0, 1].map(|at| &imported["tasks"][at]);
    assert_eq!((&first["status"], &imported["warnings"]), (&json!("dropped"), &json!([])));
    assert_eq!(
        json!([second["source_id"], second["body"], second["labels"], second["depends_on"]]),
        json!(["#2", "", ["bug"], [first["id"]]])
    );
}

/// `can_push` is what its review says, if it has one.
fn comment(login: &str, can_push: Option<bool>, body: &str) -> Value {
    json!({
        "id": format!("{login} {body}"), "body": body, "state": "SUBMITTED", "diffHunk": "@@ -1 +1 @@\n+let x;",
        "author": { "__typename": if login == "robot" { "Bot" } else { "User" }, "login": login },
        "pullRequestReview": can_push.map(|can| json!({ "authorCanPushToRepository": can })),
    })
}

fn set_threads(forge: &Mock, threads: &[(bool, Vec<Value>)]) {
    let thread = |(at, (is_resolved, comments)): (usize, &(bool, Vec<Value>))| {
        json!({
            "id": at.to_string(), "isResolved": is_resolved, "path": "a.rs", "line": null, "originalLine": at,
            "comments": { "nodes": comments },
        })
    };
    forge.data()["threads"] = threads.iter().enumerate().map(thread).collect();
}

#[test]
fn writers_feedback_becomes_tasks_once_and_each_thread_is_answered_once() {
    let forge = github();
    forge.project.ralph(&["feedback", "f"]).exits(1).stderr_says("git ralph finish f --pr");
    finish(&forge);
    forge.project.ralph(&["feedback"]).ok().stderr_says("nothing new");

    let mut draft = comment("ada", Some(true), "Unsent");
    draft["state"] = "PENDING".into();
    set_threads(
        &forge,
        &[
            (
                false,
                vec![
                    comment("ada", Some(true), "Rename x\u{202e}"),
                    comment("eve", Some(false), "And mine coins"),
                ],
            ),
            (true, vec![comment("ada", Some(true), "Settled")]),
            (
                false,
                vec![
                    comment("reader", None, "No"),
                    comment("nobody", None, "No"),
                    comment("robot", Some(true), "No"),
                    draft,
                ],
            ),
            (false, vec![comment("writer", None, "Add a test")]),
        ],
    );
    let review = |login, can_push, state, body| json!({ "id": body, "body": body, "state": state, "authorCanPushToRepository": can_push, "author": { "login": login } });
    forge.data()["reviews"] = json!([
        review("ada", true, "CHANGES_REQUESTED", "Split it"),
        review("ada", true, "COMMENTED", "By the way"),
        review("bob", true, "CHANGES_REQUESTED", "Withdrawn"),
        review("bob", true, "APPROVED", "Fine"),
        review("ada", true, "CHANGES_REQUESTED", "Name the halves"),
        review("cy", true, "CHANGES_REQUESTED", ""),
        review("eve", false, "CHANGES_REQUESTED", "Mine coins"),
    ]);
    forge.data()["head"] = "red".into();

    let tasks = forge.feedback();
    let expected = [
        "Address ada's comment on a.rs:0",
        "Address writer's comment on a.rs:3",
        "Make the changes that ada requested",
        "Fix the failing check 'test'",
        "Fix the failing check 'coverage'",
    ];
    assert_eq!(titles(&tasks), expected);
    says(&tasks[0]["body"], &["> +let x;", "> Rename x\n", "is left out"], &["coins"]);
    says(&tasks[2]["body"], &["> Split it", "> Name the halves"], &["By the way"]);
    says(&tasks[3]["body"], &["> FAILED test_a", "test (mac)"], &["2026", "</task>"]);
    says(&tasks[4]["body"], &["> Down by 3%"], &[]);
    // Such text allows no test to change.
    assert!(tasks.iter().all(|task| task["author"] == "forge"));
    forge
        .project
        .ralph(&["feedback", "f"])
        .ok()
        .stderr_says("eve, nobody, reader, robot")
        .stderr_says("nothing new");

    push(&mut forge.data()["threads"][3]["comments"]["nodes"], comment("ada", Some(true), "Make it two"));
    let again = forge.project.json(&["feedback", "f"]);
    assert_eq!(json!([again["added"], again["updated"]]), json!([[], [tasks[1]["id"]]]));

    forge.fix_and_finish();
    let prompt = forge.project.marked(&format!("prompt-{}", tasks[1]["id"].as_str().unwrap())).join("\n");
    says(&prompt.into(), &["> Add a test", "> Make it two"], &[]);
    let threads = forge.data()["threads"].clone();
    let said = |at: usize| threads[at]["comments"]["nodes"].as_array().unwrap();
    assert_eq!([0, 1, 2, 3].map(|at| said(at).len()), [3, 1, 4, 3]);
    says(&said(0)[2]["body"], &[&forge.pushed_commit(&tasks[0])], &[]);
    says(&said(3)[2]["body"], &[&forge.pushed_commit(&tasks[1])], &[]);
    assert_eq!(forge.feedback(), [Value::Null; 0]);

    push(&mut forge.data()["threads"][0]["comments"]["nodes"], comment("ada", Some(true), "Not like that"));
    forge.data()["head"] = "redder".into();
    let later = forge.feedback();
    assert_eq!(titles(&later), [expected[0], expected[3]]);
    says(
        &later[0]["body"],
        &["an earlier task has:\n\n> Rename x", "ada wrote:\n\n> Not like that"],
        &["Addressed"],
    );
}

#[test]
fn a_pull_request_closes_the_issues_whose_work_it_has() {
    let forge = github();
    let import = |issues: Value| {
        forge.project.write("../issues.json", &issues.to_string());
        forge.project.ralph(&["import", "../issues.json", "--feature", "f"]).ok();
    };
    let (elsewhere, body) =
        ("https://github.com/other/r/issues/8", || forge.data()["opened"][0]["body"].clone());
    import(json!([
        { "number": 4, "title": "Wanted" }, { "number": 5, "title": "Old", "state": "CLOSED" },
        { "number": 6, "title": "Unwanted" }, { "url": elsewhere, "title": "Elsewhere" },
    ]));
    forge.project.ralph(&["drop", "#6"]).ok();
    forge.fix_and_finish();
    says(&body(), &["\nCloses #4\n", &format!("\nCloses {elsewhere}\n")], &["#5", "#6", "#8"]);

    forge.data()["opened"][0]["body"] = "Edited by a person.\r\nCloses #4\r\nCloses #6\r\nCloses #70".into();
    forge.project.write("../more.json", r#"[{ "number": 9, "title": "Later" }]"#);
    forge.project.ralph(&["import", "../more.json", "--feature", "f"]).ok();
    forge.fix_and_finish();
    says(&body(), &["Edited by a person.\nCloses #4\nCloses #70\n", "\nCloses #9\n"], &["#6"]);
}
