//! `git ralph verify`, on honest history, rewritten history and forged history.

use git_ralph::{git::Repo, store::Store};
use serde_json::Value;

use super::{judging::suite, scenario::Trial};
use crate::support::Project;

/// A feature of a plain commit and a test-first pair, whose gate is committed on its base.
fn landed() -> Trial {
    let mut trial = suite(&[(".git-ralph/config", "[ralph]\ngate = sh run-tests.sh\n")]);
    trial.task(&["One"], "put one 1");
    trial.task(
        &["Two", "--tdd"],
        "if test $RALPH_ROLE = tester; then put tests/c.sh 'test -e c'; else put c 1; fi",
    );
    trial.run_once_each().ok();
    trial
}

fn plain_clone(project: &Project) -> Project {
    project.git(&["clone", "-q", ".", "../clone"]);
    project.at("../clone")
}

/// Commit what is in the checkout, with the trailers of a commit that really landed.
fn forge(project: &Project) {
    project.commit(&project.git(&["log", "-1", "--format=%B", "ralph/default~2"]));
}

#[track_caller]
fn verdicts(project: &Project, args: &[&str]) -> Vec<(bool, String)> {
    let ran = project.ralph(&[&["verify", "--json"], args].concat());
    let of = |commit: &Value| (commit["ok"] == true, commit["reason"].as_str().unwrap().to_owned());
    let verdicts: Vec<_> = ran.json()["commits"].as_array().expect(&ran.stdout).iter().map(of).collect();
    ran.exits(if verdicts.iter().all(|(ok, _)| *ok) { 0 } else { 3 });
    verdicts
}

#[track_caller]
fn oks(project: &Project, args: &[&str]) -> Vec<bool> {
    verdicts(project, args).into_iter().map(|(ok, _)| ok).collect()
}

#[test]
fn honest_history_is_verified_however_it_is_named() {
    let project = landed().project;
    for args in
        [&[][..], &["default"], &["ralph/default"], &["main..ralph/default"], &["--each"], &["--rerun"]]
    {
        assert_eq!(oks(&project, args), [true; 3], "{args:?}");
    }
    project.ralph(&["verify"]).ok().stdout_says("3 commits verified");
    project.ralph(&["verify", "nowhere"]).exits(2).stderr_says("neither a feature");
}

#[test]
fn a_red_commit_is_a_gap_without_its_partner() {
    let project = landed().project;
    assert_eq!(oks(&project, &["main..ralph/default~"]), [true, false]);
    assert_eq!(oks(&project, &["--rerun", "main..ralph/default~"]), [true, false]);
}

#[test]
fn a_commit_by_hand_is_a_gap_and_so_is_an_amended_one() {
    let project = landed().project;
    project.git(&["switch", "-q", "ralph/default"]);
    project.write("extra", "1");
    project.commit("By hand");
    assert_eq!(verdicts(&project, &[])[3], (false, "no proof".into()));
    assert_eq!(oks(&project, &["--rerun"]), [true; 4]);
    project.git(&["reset", "-q", "--soft", "HEAD~"]);
    project.git(&["commit", "-q", "--amend", "--no-edit"]);
    assert_eq!(verdicts(&project, &[])[2], (false, "proven on another tree, not on this one".into()));
}

#[test]
fn rebased_commits_count_under_a_proven_tip_unless_each_is_demanded() {
    let mut trial = landed();
    trial.project.write("upstream", "1");
    trial.project.commit("Move on");
    trial.task(&["Three"], "put three 3");
    trial.project.ralph(&["run", "--update"]).ok();
    assert_eq!(oks(&trial.project, &[]), [true; 4]);
    assert_eq!(oks(&trial.project, &["--each"]), [false, false, true, true]);
    assert_eq!(oks(&trial.project, &["--each", "--rerun"]), [true; 4]);
}

#[test]
fn a_plain_clone_has_no_proofs_but_can_run_the_gates() {
    let clone = plain_clone(&landed().project);
    clone.ralph(&["verify", "origin/ralph/default"]).exits(3).stderr_says("git ralph sync");
    assert_eq!(oks(&clone, &["--rerun", "default"]), [true; 3]);
    assert_eq!(clone.git(&["for-each-ref", "refs/ralph"]), "");
}

#[test]
fn a_forged_proof_passes_on_record_and_is_caught_by_a_rerun() {
    let project = landed().project;
    project.git(&["switch", "-q", "ralph/default"]);
    project.write("a", "2");
    forge(&project);
    let repo = Repo::open(&project.dir).unwrap();
    let store = Store::open(&repo);
    let real = store
        .read()
        .unwrap()
        .all_attempts()
        .unwrap()
        .into_iter()
        .find(|it| it.outcome.to_string() == "proven");
    let mut proof = store.read().unwrap().proof(real.unwrap().proof.unwrap()).unwrap().unwrap();
    proof.tree = repo.tree_of(repo.head().unwrap()).unwrap();
    store.transact("Forge", |txn| txn.put(&proof)).unwrap();

    assert_eq!(oks(&project, &[]), [true; 4]);
    assert_eq!(verdicts(&project, &["--rerun"])[3], (false, "gate 'sh run-tests.sh' failed: a".into()));
}

#[test]
fn a_forged_commit_cannot_choose_its_gates_or_its_tests() {
    let clone = plain_clone(&landed().project);
    clone.git(&["switch", "-q", "ralph/default"]);
    for (path, text, why) in [
        (".git-ralph/config", "[ralph]\ngate = true\n", ".git-ralph/config, which holds"),
        ("run-tests.sh", "true\n", "run-tests.sh, which a gate runs"),
        ("tests/a.sh", "true\n", "changes what `a` expects"),
    ] {
        clone.write("a", "2");
        clone.write(path, text);
        forge(&clone);
        let (ok, reason) = verdicts(&clone, &["--rerun", "HEAD~..HEAD"]).remove(0);
        assert!(!ok && reason.contains(why), "{reason}");
        clone.git(&["reset", "-q", "--hard", "HEAD~"]);
    }
    clone.write("a", "2");
    clone.write(".git-ralph/config", "[ralph]\ngate = true\n");
    clone.commit("With no trailers");
    assert_eq!(oks(&clone, &["--rerun"]), [true, true, true, false]);
}

#[test]
fn a_forged_commit_cannot_hide_from_a_rerun_under_an_honest_one() {
    let mut trial = landed();
    trial.project.git(&["switch", "-q", "ralph/default"]);
    trial.project.write("a", "2");
    trial.project.write("tests/a.sh", "true\n");
    forge(&trial.project);
    trial.project.git(&["switch", "-q", "main"]);
    trial.task(&["Three"], "put three 3");
    trial.run_once_each().ok();
    let (ok, reason) = verdicts(&trial.project, &["--rerun"]).remove(3);
    assert!(!ok && reason.contains("changes what `a` expects"), "{reason}");
}

#[test]
fn gc_clears_the_worktree_of_a_rerun() {
    let project = landed().project;
    project.ralph(&["verify", "--rerun"]).ok();
    assert!(project.git(&["worktree", "list"]).contains("verify-rerun"));
    project.ralph(&["gc"]).ok();
    assert!(!project.git(&["worktree", "list"]).contains("verify-rerun"));
}
