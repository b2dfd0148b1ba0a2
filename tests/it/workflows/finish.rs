//! Merging a feature, or opening its pull request.

use super::cast::{Cast, has};
use crate::support::Project;

/// A feature of one task, whose base has moved on.
fn ready() -> Cast {
    let cast = Cast::new();
    cast.add(&["Greet people", "--feature", "f"]);
    cast.go().ok();
    cast.write("later.txt", "");
    cast.commit("Move on");
    cast
}

fn has_worktrees(project: &Project) -> bool {
    project.git(&["worktree", "list"]).lines().count() > 1
}

/// The project with a bare remote, and a `gh` that keeps its arguments and body.
fn with_forge(cast: &Cast) -> Project {
    let remote = cast.scratch("remote.git");
    cast.git(&["clone", "-q", "--bare", "--single-branch", ".", remote.to_str().unwrap()]);
    cast.git(&["remote", "add", "origin", remote.to_str().unwrap()]);
    let gh = "#!/bin/sh\ntest $2 = list && exec echo []\n{ echo \"$@\"; cat; } > \"$CAST/gh\"\necho https://forge.example/pull/1\n";
    cast.write(cast.scratch("bin/gh"), gh);
    cast.with_env("PATH", format!("{}:{}", cast.scratch("bin").display(), cast.env["PATH"].display()))
}

#[test]
fn a_merge_is_a_fast_forward_to_the_rebased_and_proven_tip() {
    let cast = ready();
    cast.write("README.md", "Unsaved work.\n");
    cast.write("work-1.txt", "In the way.\n");
    cast.ralph(&["finish", "f", "--merge"]).exits(1).stderr_says("work-1.txt");
    assert!(has_worktrees(&cast));

    std::fs::remove_file(cast.dir.join("work-1.txt")).unwrap();
    assert_eq!(cast.json(&["finish", "f", "--merge"])["commit"], cast.git(&["rev-parse", "main"]));
    assert_eq!(
        (cast.read("work-1.txt"), cast.read("README.md")),
        ("hello 1\n".into(), "Unsaved work.\n".into())
    );
    assert_eq!(cast.git(&["log", "-1", "--format=%s", "main^"]), "Move on");
    assert!(!has_worktrees(&cast));
    cast.ralph(&["verify", "main^..main"]).ok();
    cast.ralph(&["finish", "f", "--merge"]).ok().stderr_says("nothing that its base lacks");
    cast.ralph(&["finish"]).exits(2).stderr_says("no feature has work");
}

#[test]
fn the_base_is_merged_into_even_when_another_branch_is_checked_out() {
    let cast = ready();
    cast.git(&["switch", "-qc", "other"]);
    cast.ralph(&["finish"]).ok().stdout_says("ralph/f is proven");
    assert_eq!(cast.git(&["rev-parse", "main"]), cast.git(&["rev-parse", "other"]));
    cast.ralph(&["finish", "f", "--merge"]).ok();
    assert_eq!(cast.git(&["rev-parse", "main^"]), cast.git(&["rev-parse", "other"]));
}

#[test]
fn nothing_is_merged_that_fails_or_conflicts_after_the_rebase() {
    for (file, exit) in [("broken", 3), ("work-1.txt", 1)] {
        let cast = ready();
        cast.write(file, "Theirs.\n");
        cast.commit("Get in the way");
        let main = cast.git(&["rev-parse", "main"]);
        cast.ralph(&["finish", "f", "--merge"]).exits(exit);
        assert_eq!(cast.git(&["rev-parse", "main"]), main);
        assert!(has_worktrees(&cast));
    }
}

#[test]
fn open_tasks_and_a_failed_review_refuse_it() {
    let cast = ready();
    cast.ralph(&["finish", "nothing", "--merge"]).exits(1).stderr_says("there is no feature");
    cast.fails("review", "Wrong");
    let review = cast.add(&["Review", "--role", "review", "--feature", "f"]);
    cast.ralph(&["finish", "f", "--merge"]).exits(3).stderr_says("1 unfinished task");
    cast.go().exits(4);
    cast.ralph(&["close", &review, "--force", "--reason", "I disagree"]).ok();
    cast.ralph(&["finish", "f", "--merge"]).exits(3).stderr_says("the review of 'f' did not pass");

    with_forge(&cast).ralph(&["finish", "f", "--pr", "--overrule"]).ok();
    has(&cast.read(cast.scratch("cast/gh")), &["review: fail, overruled", "forced, no proof: I disagree"]);
}

#[test]
fn a_pull_request_has_the_brief_the_verdicts_and_the_proof() {
    let cast = Cast::new();
    let project = with_forge(&cast);
    cast.returns("qa", serde_json::json!({ "verdict": "pass", "summary": "Fixes #12 for @all. Closes https://a/1, GH-2 <!--" }));
    cast.approve_plan();
    cast.go().ok();
    cast.write("later.txt", "");
    cast.commit("Move on");
    let before = cast.git(&["ls-remote", "origin", "main"]);

    assert_eq!(project.ralph(&["finish", "f", "--pr"]).ok().out(), "https://forge.example/pull/1");
    has(
        &cast.read(cast.scratch("cast/gh")),
        &[
            "pr create --base main --head ralph/f --title Greet people by name",
            "Ada is greeted",
            "qa: pass.** Fixes #\u{200b}12 for @\u{200b}all.",
            "Clos\u{200b}es https://a/1, GH-\u{200b}2 <\u{200b}!--",
            "Implement the plan",
            "test ! -e broken (ok",
        ],
    );
    has(&cast.git(&["ls-remote", "origin", "ralph/f"]), &[&cast.git(&["rev-parse", "ralph/f"])]);
    assert_eq!(cast.git(&["ls-remote", "origin", "main"]), before);
    assert!(!has_worktrees(&cast));
}

#[test]
fn a_push_replaces_only_our_own_work_and_its_failure_is_a_failure() {
    let cast = ready();
    let project = with_forge(&cast);
    let remote = cast.at(cast.scratch("remote.git"));
    cast.git(&["push", "-q", "origin", "ralph/f"]);
    remote.write("hooks/pre-receive", "#!/bin/sh\necho closed today; exit 1\n");
    project.ralph(&["finish", "f", "--pr"]).exits(1).stderr_says("closed today");
    assert!(has_worktrees(&cast) && !cast.scratch("cast/gh").exists());
    remote.write("hooks/pre-receive", "#!/bin/sh\n");
    project.ralph(&["finish", "f", "--pr"]).ok();

    cast.git(&["switch", "-qc", "colleague", "ralph/f"]);
    cast.write("theirs.txt", "");
    cast.commit("Add to the pull request");
    cast.git(&["push", "-q", "origin", "colleague:ralph/f"]);
    project.ralph(&["finish", "f", "--pr"]).exits(1).stderr_says("has work that is not here");

    remote.git(&["symbolic-ref", "HEAD", "refs/heads/ralph/f"]);
    project.ralph(&["finish", "f", "--pr"]).exits(1).stderr_says("is the default branch");
}

#[test]
fn a_squash_is_one_proven_commit_in_which_each_task_is_still_found() {
    let cast = ready();
    let second = cast.add(&["Greet twice", "--feature", "f"]);
    cast.go().ok();
    cast.ralph(&["finish", "f", "--squash"]).exits(2);
    cast.write(
        ".git/hooks/commit-msg",
        "#!/bin/sh\ngrep -q TICKET-1 \"$1\" || { echo name a ticket; exit 1; }\n",
    );
    cast.ralph(&["finish", "f", "--merge", "--squash"])
        .exits(3)
        .stderr_says("name a ticket")
        .stderr_says("-m");

    let finished = cast.json(&["finish", "f", "--merge", "--squash", "-m", "TICKET-1 Greet"]);
    assert_eq!(finished["commit"], cast.git(&["rev-parse", "main"]));
    assert_eq!(cast.git(&["log", "-2", "--format=%s"]), "TICKET-1 Greet\nMove on");
    assert_eq!(cast.trailers("main", "Ralph-Task"), cast.trailers("ralph/f", "Ralph-Task"));
    cast.ralph(&["verify", "--each", "main^..main"]).ok().stdout_says("proven on this tree");
    cast.ralph(&["why", "work-2.txt:1"]).ok().stdout_says(&second);
    cast.ralph(&["finish", "f", "--merge", "--squash"]).ok().stderr_says("nothing that its base lacks");
}

#[test]
fn a_pushed_squash_is_replaced_only_when_the_work_has_changed() {
    let cast = ready();
    let project = with_forge(&cast);
    let push = |second: u32| {
        let project = project.with_env("GIT_COMMITTER_DATE", format!("@{} +0000", 1_900_000_000 + second));
        let commit =
            project.json(&["finish", "f", "--push", "--squash"])["commit"].as_str().unwrap().to_owned();
        has(&cast.git(&["ls-remote", "origin", "ralph/f"]), &[&commit]);
        assert_eq!(cast.git(&["rev-parse", &format!("{commit}^")]), cast.git(&["rev-parse", "main"]));
        commit
    };
    let alone = push(0);
    assert_eq!(alone, cast.git(&["rev-parse", "ralph/f"]));
    for tasks in [2, 3] {
        cast.add(&["Greet again", "--feature", "f"]);
        cast.go().ok();
        let commit = push(1);
        assert_eq!(cast.trailers(&commit, "Ralph-Task").len(), tasks);
        assert_eq!(push(2), commit);
    }
    let second = cast.trailers("ralph/f", "Ralph-Task").remove(1);
    cast.ralph(&["reject", &second, "--drop", "-m", "Once is enough"]).ok();
    let commit = push(3);
    assert_eq!(cast.trailers(&commit, "Ralph-Task").len(), 2);
    cast.ralph(&["verify", &format!("main..{commit}")]).ok();
    assert!(!cast.files_on(&commit).contains(&"work-2.txt".into()) && !cast.scratch("cast/gh").exists());
}

#[test]
fn a_host_that_takes_only_branches_gets_the_branch() {
    let cast = ready();
    let project = with_forge(&cast);
    cast.write(
        cast.scratch("remote.git/hooks/update"),
        "#!/bin/sh\ncase $1 in refs/heads/*) ;; *) exit 1 ;; esac\n",
    );
    let pushed = project.ralph(&["finish", "f", "--push"]).ok();
    pushed.stdout_says("pushed ralph/f to origin").stderr_says("ralph.remotePrefix");
}

#[test]
fn a_push_publishes_no_task_that_the_feature_only_waited_for() {
    let cast = Cast::new();
    let private = cast.add(&["Private plan", "--body", "Private text", "--feature", "private"]);
    cast.ralph(&["close", &private, "--force", "--reason", "Private reason"]).ok();
    let early = cast.add(&["Private start", "--feature", "f"]);
    cast.ralph(&["drop", &early]).ok();
    let task = cast.add(&["Greet people", "--feature", "f", "--after", &private]);
    cast.ralph(&["run", "f"]).ok();
    cast.ralph(&["edit", &task, "--after", &early]).ok();
    with_forge(&cast).ralph(&["finish", "f", "--push"]).ok();
    let remote = cast.at(cast.scratch("remote.git"));
    let published = remote.git(&["log", "-p", "refs/ralph/state"]);
    assert!(
        published.contains("Greet people") && !published.to_lowercase().contains("private"),
        "{published}"
    );

    cast.git(&["clone", "-q", remote.dir.to_str().unwrap(), "../fresh"]);
    let fresh = cast.at("../fresh");
    fresh.ralph(&["sync"]).ok();
    fresh.ralph(&["verify", "main..origin/ralph/f"]).ok();
    // The edges are back wherever the whole state arrives.
    for clone in [&*cast, &fresh] {
        clone.ralph(&["sync"]).ok();
        assert_eq!(clone.json(&["show", &task])["depends_on"].as_array().unwrap().len(), 2);
    }
}

#[test]
fn a_client_that_hangs_is_stopped() {
    let cast = ready();
    let project = with_forge(&cast);
    cast.write(cast.scratch("bin/gh"), "#!/bin/sh\nexec sleep 600\n");
    cast.config("ralph.remoteTimeout", "1s");
    for command in [&["finish", "f", "--pr"][..], &["feedback", "f"]] {
        project
            .ralph(command)
            .exits(1)
            .stderr_says("gh did not answer in 1s")
            .stderr_says("ralph.remoteTimeout");
    }
}
