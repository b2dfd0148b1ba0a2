//! `finish --pr`, and importing issues.

use std::{
    sync::{Arc, Mutex},
    thread,
};

use serde_json::{Value, json};
use tiny_http::{Response, Server};

use crate::support::{BINARY, Project};

/// Knows one alias, and serves the repositories under `$HOME/forge`.
const SSH: &str = r#"#!/bin/sh
for last; do :; done
case $1 in
-G) echo hostname github.localhost ;;
*) cd "$HOME/forge" && eval "$last" ;;
esac
"#;

/// GitHub's GraphQL API, in which a repository's id is its owner's name.
struct Forge {
    server: Arc<Server>,
    /// The input of each pull request that was opened.
    opened: Arc<Mutex<Vec<Value>>>,
    project: Project,
}

impl Forge {
    /// A clone of `me/r` with a finished feature, and with `up/r` as a second remote.
    fn new() -> Self {
        let (server, opened) =
            (Arc::new(Server::http("127.0.0.1:0").unwrap()), Arc::<Mutex<Vec<_>>>::default());
        let (serving, log) = (server.clone(), opened.clone());
        thread::spawn(move || {
            for mut request in serving.incoming_requests() {
                let asked = serde_json::from_reader(request.as_reader()).unwrap_or_default();
                if !request
                    .headers()
                    .iter()
                    .any(|it| it.field.equiv("authorization") && it.value == "token made-up")
                {
                    _ = request.respond(Response::from_string("{}").with_status_code(401));
                    continue;
                }
                let data = answer(&asked, &mut log.lock().unwrap());
                _ = request.respond(Response::from_string(json!({ "data": data }).to_string()));
            }
        });

        let project = Project::with_agent("echo x >work");
        project.write(project.scratch("bin/ssh"), SSH);
        for (remote, owner) in [("origin", "me"), ("upstream", "up")] {
            project.git(&["clone", "-q", "--bare", ".", &format!("../home/forge/{owner}/r.git")]);
            project.git(&["remote", "add", remote, &format!("git@alias:{owner}/r.git")]);
        }
        project.add(&["--feature", "f", "--", "-Greet people"]);
        project.ralph(&["run"]).ok();
        // `gh` speaks plain HTTP to this one host, and so through a proxy.
        let project = project
            .with_env(
                "PATH",
                format!("{}:{}", project.scratch("bin").display(), project.env["PATH"].display()),
            )
            .with_env("GIT_SSH_VARIANT", "simple")
            .with_env("HTTP_PROXY", format!("http://{}", server.server_addr()))
            .with_env("HTTPS_PROXY", format!("http://{}", server.server_addr()))
            .with_env("GH_HOST", "github.localhost")
            .with_env("GH_TOKEN", "made-up")
            .with_env("GH_TELEMETRY", "false");
        Self { server, opened, project }
    }

    /// Finish twice, and describe all that was opened.
    fn finish(&self) -> Value {
        for _ in 0..2 {
            assert_eq!(
                self.project.ralph(&["finish", "f", "--pr"]).ok().out(),
                "http://github.localhost/me/r/pull/1"
            );
        }
        let opened = self.opened.lock().unwrap();
        assert!(
            opened[0]["title"] == "-Greet people" && opened[0]["body"].as_str().unwrap().contains("## Proof")
        );
        opened.iter().map(|it| json!([it["repositoryId"], it["baseRefName"], it["headRefName"]])).collect()
    }
}

impl Drop for Forge {
    fn drop(&mut self) {
        self.server.unblock();
    }
}

fn answer(asked: &Value, opened: &mut Vec<Value>) -> Value {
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
            "url": url(number), "headRefName": "ralph/f", "headRepositoryOwner": { "login": from },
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
    assert_eq!(Forge::new().finish(), json!([["me", "main", "ralph/f"]]));

    let forge = Forge::new();
    forge.project.config("remote.upstream.gh-resolved", "base");
    assert_eq!(forge.finish(), json!([["up", "main", "me:ralph/f"]]));

    let forge = Forge::new();
    forge.project.config("branch.main.remote", "upstream");
    forge.project.config("branch.main.merge", "refs/heads/trunk");
    assert_eq!(forge.finish(), json!([["up", "trunk", "me:ralph/f"]]));
}

#[test]
fn an_open_pull_request_is_told_once_of_each_new_tip() {
    let forge = Forge::new();
    forge.finish();
    assert_eq!(forge.opened.lock().unwrap()[0]["comments"], Value::Null);

    forge.project.write("later.txt", "");
    forge.project.commit("Move on");
    forge.finish();
    let comments = forge.opened.lock().unwrap()[0]["comments"].clone();
    let proof = format!("## Proof of commit {}", forge.project.git(&["rev-parse", "ralph/f"]));
    assert!(comments[0]["body"].as_str().unwrap().contains(&proof) && comments[1].is_null(), "{comments}");
}

#[test]
fn nothing_is_pushed_until_gh_is_signed_in() {
    let forge = Forge::new();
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
    let forge = Forge::new();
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
