//! Rejecting work that has reached the branch, a remote or the base, and reverting it by hand.

use super::pending::{DOUBTFUL, chain, clone_of, project, script, statuses, with_remote};
use crate::support::{
    Project,
    runs::{HONEST, until},
};

use crate::workflows::cast::Cast;

const WRONG: &str = "echo wrong > answer; echo kept > other";

fn reject(project: &Project, id: &str) -> crate::support::Ran {
    project.ralph(&["reject", id, "-m", "It should say right"])
}

fn has_answer(project: &Project, commit: &str) -> bool {
    project.files_on(commit).contains(&"answer".into())
}

/// The next attempt has the old work and the comment, and the feature then merges.
#[track_caller]
fn mend_and_merge(project: &Project, id: &str) {
    script(
        project,
        id,
        "grep -q wrong answer && grep -q 'say right' $HOME/prompt-$RALPH_TASK && echo right > answer",
    );
    project.ralph(&["run", "--max-attempts=1"]).ok();
    assert!(project.marked(&format!("prompt-{id}")).concat().contains("Later tasks may have been built on"));
    project.ralph(&["finish", "default", "--merge"]).ok();
    assert_eq!([project.read("answer"), project.read("other")], ["right\n", "kept\n"]);
}

#[test]
fn a_commit_in_the_middle_of_the_branch_is_taken_out_and_the_rest_is_proven_again() {
    let project = project();
    let ids = chain(&project, [HONEST, WRONG, HONEST, "echo more >> other", HONEST]);
    project.ralph(&["edit", &ids[4], "--check", "test -e answer"]).ok();
    project.ralph(&["run"]).ok();
    let old = project.git(&["rev-parse", "ralph/default"]);
    project.ralph(&["answer", &ids[1], "No"]).exits(1).stderr_says("git ralph reject");
    project.ralph(&["note", &ids[1], "No"]).ok().stderr_says("git ralph reject");
    project.ralph(&["drop", &ids[1]]).exits(1).stderr_says("git ralph reject");

    reject(&project, &ids[1]).ok().stderr_says("now conflicts in other").stderr_says("no longer passes");
    assert_eq!(statuses(&project, &ids), "done open done open open");
    assert_eq!(project.landed(), [ids[0].clone(), ids[2].clone()]);
    assert_eq!(project.git(&["rev-parse", &format!("refs/ralph/rejected/{}-1", ids[1])]), old);
    assert_eq!(project.json(&["report"])["landed"].as_array().unwrap().len(), 2);
    project.ralph(&["verify", "--each", "main..ralph/default"]).ok();

    // Saying it twice takes nothing else out.
    reject(&project, &ids[1]).ok();
    assert_eq!(project.landed().len(), 2);
    project.ralph(&["drop", &ids[3], &ids[4]]).ok();
    mend_and_merge(&project, &ids[1]);
}

#[test]
fn a_test_first_pair_goes_whole_and_a_revert_is_worded_to_pass_the_hook() {
    for is_tagged in [false, true] {
        let mut trial = crate::gates::judging::suite(&[]);
        let pair =
            "if test $RALPH_ROLE = tester; then put tests/c.sh 'test -e c'; else put c $RALPH_ATTEMPT; fi";
        let (id, project) = (trial.task(&["Add c", "--tdd"], pair), trial.project.clone());
        project.write(".git/hooks/commit-msg", "#!/bin/sh\nhead -1 $1 | grep -q '^[a-z]*: '\n");
        project.ralph(&["run"]).ok();
        assert_eq!(project.json(&["review"]).as_array().unwrap().len(), 2);
        is_tagged.then(|| project.git(&["tag", "v1", "ralph/default"]));
        reject(&project, &id).ok();
        assert_eq!(project.files_on("ralph/default"), project.files_on("main"));
        project.ralph(&["run"]).ok();
        project.ralph(&["verify", "main..ralph/default"]).ok();
        project.ralph(&["finish", "--merge"]).ok();
        assert_eq!([project.read("c"), project.read("tests/c.sh")], ["3\n", "test -e c\n"]);
    }
}

#[test]
fn a_workflows_reviews_are_made_again() {
    let cast = Cast::new();
    cast.does("dev.1", WRONG);
    cast.does("dev.2", "echo right > answer");
    cast.approve_plan();
    cast.go().ok();
    reject(&cast, &cast.id("dev")).ok();
    cast.go().ok();
    assert!(cast.calls().ends_with("retro dev review qa"), "{}", cast.calls());
    cast.ralph(&["finish", "f", "--merge"]).ok();
    assert_eq!(cast.read("answer"), "right\n");
}

#[test]
fn a_branch_that_is_checked_out_does_not_move_and_nothing_is_recorded() {
    let project = project();
    let ids = chain(&project, [WRONG]);
    project.ralph(&["run"]).ok();
    project.git(&["switch", "-q", "ralph/default"]);
    reject(&project, &ids[0]).exits(1).stderr_says("switch to another branch");
    assert_eq!((statuses(&project, &ids).as_str(), project.git(&["status", "-s"]).as_str()), ("done", ""));
}

#[test]
fn a_live_run_replays_the_branch_itself() {
    let project = project();
    let wait = format!("{HONEST}; touch $HOME/waiting; {}", until("go"));
    let ids = chain(&project, [WRONG, HONEST, &wait]);
    let run = project.spawn(&["run"]);
    project.await_mark("waiting");
    project.ralph(&["reject", &ids[0], "-m", "No", "--drop"]).ok();
    project.mark("go");
    run.wait().ok();
    assert_eq!(
        (statuses(&project, &ids).as_str(), project.landed()),
        ("dropped done done", ids[1..].to_vec())
    );
}

#[test]
fn what_others_may_have_is_reverted_and_never_rewritten() {
    let ways: [&[&[&str]]; 6] = [
        &[&["push", "-q", "origin", "ralph/default"]],
        &[&["push", "-q", "../remote.git", "ralph/default"]],
        &[&["tag", "v1", "ralph/default"]],
        &[&["merge", "-q", "ralph/default"]],
        &[&["merge", "--squash", "ralph/default"], &["commit", "-m", "All of it"]],
        &[&["merge", "-q", "ralph/default"], &["branch", "-D", "ralph/default"]],
    ];
    for way in ways {
        let project = with_remote();
        let ids = chain(&project, [WRONG, HONEST]);
        project.ralph(&["run"]).ok();
        let tip = project.git(&["rev-parse", "ralph/default"]);
        way.iter().for_each(|step| drop(project.git(step)));
        let main = project.git(&["rev-parse", "main"]);

        reject(&project, &ids[0]).ok().stderr_says("reverts it");
        let under = project.git(&["rev-parse", "ralph/default^"]);
        assert!((under == tip || under == main) && main == project.git(&["rev-parse", "main"]), "{way:?}");
        assert!(!has_answer(&project, "ralph/default"), "{way:?}");
        assert_eq!(statuses(&project, &ids), "open done");
        project.ralph(&["verify", "main..ralph/default"]).ok();
        mend_and_merge(&project, &ids[0]);
    }
}

#[test]
fn a_revert_takes_along_what_cannot_stand_without_it_and_goes_under_pending_work() {
    let project = with_remote();
    let ids = chain(&project, [WRONG, "echo more >> other", HONEST, HONEST, DOUBTFUL]);
    project.ralph(&["edit", &ids[2], "--check", "test -e answer"]).ok();
    project.ralph(&["run"]).exits(4);
    project.git(&["push", "-q", "origin", "ralph/default"]);
    project.ralph(&["reject", &ids[0], "-m", "No", "--drop"]).ok();
    assert_eq!(statuses(&project, &ids), "dropped open open done held");
    assert_eq!(
        project.git(&["rev-parse", "ralph/default^"]),
        project.git(&["rev-parse", "origin/ralph/default"])
    );
    let mut expected = vec!["check.sh".to_owned(), format!("{}.txt", ids[3])];
    expected.sort();
    assert_eq!(project.files_on("ralph/default"), expected);

    // The revert and the commits that it undoes survive a rebase.
    project.ralph(&["drop", &ids[1], &ids[2]]).ok();
    project.ralph(&["approve", &ids[4]]).ok();
    project.write("new", "1");
    project.commit("Move on");
    let base = project.git(&["rev-parse", "main"]);
    project.ralph(&["finish", "--merge"]).ok();
    assert!(!has_answer(&project, "main"));
    project.ralph(&["verify", &format!("{base}..main")]).ok();
    project.ralph(&["verify", "--rerun", &format!("{base}..main")]).ok();
}

#[test]
fn a_revert_that_cannot_be_proven_changes_nothing() {
    let project = project();
    let ids = chain(&project, [WRONG]);
    project.ralph(&["run"]).ok();
    project.ralph(&["finish", "--merge"]).ok();
    project.write("check.sh", "test -e answer\n");
    project.commit("Rely on it");
    reject(&project, &ids[0]).exits(3).stderr_says("cannot be reverted");
    assert!(statuses(&project, &ids) == "done" && has_answer(&project, "ralph/default"));
}

#[test]
fn a_persons_commit_on_the_branch_is_not_rewritten() {
    let project = project();
    let ids = chain(&project, [WRONG]);
    project.ralph(&["run"]).ok();
    project.git(&["switch", "-q", "ralph/default"]);
    project.write("mine", "1");
    project.commit("My own");
    let mine = project.git(&["rev-parse", "HEAD"]);
    project.git(&["switch", "-q", "main"]);
    reject(&project, &ids[0]).ok().stderr_says("commits of yours");
    assert_eq!(project.git(&["rev-parse", "ralph/default^"]), mine);

    // Part of the rejected work is new work, although history has all of it.
    script(&project, &ids[0], "rm answer");
    project.ralph(&["run", "--max-attempts=1"]).ok();
}

#[test]
fn a_clone_without_the_commit_cannot_reject_it() {
    let night = with_remote();
    let ids = chain(&night, [WRONG]);
    night.ralph(&["run"]).ok();
    night.ralph(&["sync"]).ok();
    let laptop = clone_of(&night, "laptop");
    laptop.ralph(&["sync"]).ok();
    reject(&laptop, &ids[0]).exits(1).stderr_says("not in this clone");

    night.git(&["push", "-q", "origin", "ralph/default"]);
    laptop.git(&["fetch", "-q"]);
    reject(&laptop, &ids[0]).ok().stderr_says("reverts it");
    assert!(!has_answer(&laptop, "ralph/default"));
}

#[test]
fn a_revert_by_hand_is_seen_whatever_its_message_until_it_is_taken_back() {
    for (is_merged, message) in [(false, None), (true, None), (true, Some("That was a mistake"))] {
        let project = project();
        let ids = chain(&project, [WRONG, HONEST]);
        project.ralph(&["run"]).ok();
        let tip = project.git(&["rev-parse", "ralph/default"]);
        project.git(&[if is_merged { "merge" } else { "switch" }, "-q", "ralph/default"]);
        project.git(&["revert", "--no-edit", "HEAD^"]);
        message.iter().for_each(|message| drop(project.git(&["commit", "--amend", "-m", message])));
        let revert = project.git(&["rev-parse", "HEAD"]);

        let report = project.json(&["report"]);
        assert_eq!(
            (report["landed"].as_array().unwrap().len(), &report["landed"][0]["task"]),
            (1, &ids[1].clone().into())
        );
        assert_eq!(report["reverted"][0]["reverted_by"], revert);
        assert_eq!(project.json(&["list", "--status", "done"]).as_array().unwrap().len(), 1);
        project.ralph(&["list", "--all"]).ok().stdout_says(&format!("reverted in {}", &revert[..8]));
        assert_eq!(project.json(&["why", "answer:1", &tip])["reverted_by"], revert);
        assert_eq!(statuses(&project, &ids), "dropped done");

        project.git(&["revert", "--no-edit", "HEAD"]);
        assert_eq!(statuses(&project, &ids), "done done");
        project.git(&["reset", "-q", "--hard", &revert]);
        project.git(&["switch", "-q", "main"]);
        reject(&project, &ids[0]).ok();
        mend_and_merge(&project, &ids[0]);
    }
}

#[test]
fn a_revert_by_hand_is_remembered_when_a_squash_hides_it() {
    let project = project();
    let ids = chain(&project, [WRONG, HONEST]);
    project.ralph(&["run"]).ok();
    project.git(&["switch", "-q", "ralph/default"]);
    project.git(&["revert", "--no-edit", "HEAD^"]);
    project.git(&["switch", "-q", "main"]);
    project.ralph(&["finish", "--merge", "--squash"]).ok();
    project.git(&["branch", "-D", "ralph/default"]);
    assert_eq!(statuses(&project, &ids), "dropped done");
}

#[test]
fn a_commit_that_a_person_amended_survives_the_rejection_of_an_earlier_one() {
    let project = project();
    let ids = chain(&project, [WRONG, HONEST, DOUBTFUL]);
    project.ralph(&["run"]).exits(4);
    project.git(&["switch", "-q", "ralph/default"]);
    project.write("mine", "By hand.\n");
    project.git(&["add", "mine"]);
    project.git(&["commit", "-q", "--amend", "--no-edit"]);
    project.git(&["switch", "-q", "main"]);
    reject(&project, &ids[0]).ok();
    assert!(project.files_on("ralph/default").contains(&"mine".into()));
}
