//! `gc`, and packing as the store grows.

use git_ralph::store::record::AttemptId;

use super::*;
use crate::support::eventually;

#[test]
fn gc_drops_old_transcripts_of_ended_tasks_and_keeps_all_work() {
    let project = project();
    let store = store_of(&project);
    let repo = store.repo();
    project.write(project.scratch("log/transcript"), "said");
    let [(ended, work), (open, _)] = ["Ended", "Open"].map(|title| {
        let attempt = AttemptId { task: project.add(&[title]).parse().unwrap(), number: 1, nonce: 1 };
        let work = repo.write_commit(repo.empty_tree().unwrap(), &[repo.head().unwrap()], title).unwrap();
        store.save_log(attempt, Some(work), &project.scratch("log")).unwrap();
        (attempt, work)
    });
    project.ralph(&["drop", ended.task.as_str()]).ok();
    let has_log = |attempt| !store.log_files(attempt).unwrap().is_empty();

    assert_eq!(project.json(&["gc"])["transcripts"], 0);
    assert_eq!(project.json(&["gc", "--older-than", "0", "--dry-run"])["transcripts"], 1);
    assert!(has_log(ended));
    project.ralph(&["gc", "--older-than", "0"]).ok().stderr_says("1 old transcript");
    assert_eq!((has_log(ended), has_log(open)), (false, true));
    project.git(&["gc", "-q", "--prune=now"]);
    assert_eq!(project.git(&["log", "-1", "--format=%s", &work.to_string()]), "Ended");
    assert_eq!(titles(&project, &["list", "--all"]), ["Ended", "Open"]);
}

#[test]
fn gc_removes_only_idle_worktrees() {
    let project = project().with_env("XDG_STATE_HOME", "");
    let store = store_of(&project);
    let name = store.repo().state_dir().unwrap().file_name().unwrap().to_owned();
    let state = project.scratch("home/.local/state/git-ralph").join(name);
    let all = ["default/agent-0", "default/gate-0", "default/agent-1", "default/taken-x", "live/agent-0"];
    for worktree in all {
        project.git(&["worktree", "add", "-q", "--detach", state.join(worktree).to_str().unwrap()]);
    }
    set(&project, &project.add(&["Crashed"]), running(&store, "agent-1"));
    let _run = store.repo().lock("features/live").unwrap();
    project.write(state.join("default/.trash-1/file"), "");
    project.ralph(&["gc"]).ok().stderr_says("2 idle worktrees");
    assert!(!state.join("default/.trash-1").exists());
    assert_eq!(all.map(|worktree| state.join(worktree).exists()), [false, false, true, true, true]);
    assert_eq!(project.git(&["worktree", "list"]).lines().count(), 4);
}

#[test]
fn loose_objects_are_packed_without_being_asked() {
    let project = project();
    let store = store_of(&project);
    let id = store.transact("Add", |txn| txn.add(task("A"))).unwrap();
    for rank in 1..255 {
        store.transact("Edit", |txn| txn.update(id, |task| task.rank = rank)).unwrap();
    }
    assert!(!store.claim_tidying().unwrap());
    project.add(&["The 256th write"]);
    eventually("the store is packed", || project.dir.join(".git/packed-refs").exists());
    let _finished = store.repo().lock("pack").unwrap();
    assert!(project.git(&["count-objects"]).starts_with("0 objects"));
    assert!(!store.claim_tidying().unwrap());
}

#[test]
fn a_long_lived_reader_copes_with_packs_that_keep_arriving() {
    let project = Project::with(&[("README.md", "")]);
    project.config("gc.auto", "0");
    let store = git_ralph::store::Store::open(&git_ralph::git::Repo::open(&project.dir).unwrap());
    for count in 1..=70 {
        project.add(&["Another"]);
        project.git(&["repack", "-dq"]);
        assert_eq!(store.read().unwrap().all_nodes().unwrap().len(), count);
    }
}
