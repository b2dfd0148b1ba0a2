use crate::support::{Project, runs::HONEST};

fn unconfined(agent: &str) -> Project {
    let project = Project::with_agent(&format!("{HONEST}; {agent}"));
    project.config("ralph.sandbox", "off");
    project
}

#[test]
fn unconfined_changes_to_the_repository_stop_the_run() {
    for (agent, said) in [
        ("git config ralph.gate true", "config' changed"),
        ("git config --global core.hooksPath /dev/null", ".gitconfig' changed"),
        (
            "h=$(git rev-parse --git-common-dir)/hooks/pre-push; echo true > $h; chmod +x $h",
            "pre-push' changed",
        ),
        (
            "git add -A; git commit -qm x; git update-ref refs/heads/ralph/default HEAD",
            "'ralph/default' moved",
        ),
        ("git switch -q ralph/default; git add -A; git commit -qm x", "'ralph/default' moved"),
        ("git update-ref -d refs/ralph/state", "vanished from the state"),
    ] {
        let project = unconfined(agent);
        project.add(&["Do it"]);
        project.ralph(&["run"]).exits(1).stderr_says("unconfined").stderr_says(said);
        assert!(project.landed().is_empty(), "{agent}");
    }
}

#[test]
fn everyday_commands_of_the_user_do_not() {
    let project = unconfined("git remote add origin nowhere; git config branch.main.remote origin");
    project.ralph(&["run", "-m", "Do it"]).ok();
}

#[test]
fn a_forged_close_is_undone() {
    use git_ralph::{clock::Time, git::Repo, graph::*, store::Store};

    let project = unconfined(&format!("touch $HOME/started; {}", crate::support::runs::until("go")));
    project.add(&["First"]);
    let forged = project.add(&["Second"]);
    let run = project.spawn(&["run"]);
    project.await_mark("started");
    let repo = Repo::open(&project.dir).unwrap();
    let closed = Closed {
        closed_by: ClosedBy::Proof,
        closed: Time::now(),
        commit: repo.head().ok(),
        evidence: None,
        reason: None,
    };
    Store::open(&repo)
        .transact("Forge", |txn| txn.update(forged.parse()?, |task| task.state = State::Done(closed)))
        .unwrap();
    project.mark("go");
    run.wait().exits(1).stderr_says("marked proven with no proof");
    assert_eq!(project.status_of(&forged), "open");
}

/// Leaves an unproven commit on the branch, and the worktree's HEAD elsewhere.
const MOVE: &str = "git add -A; git commit -qm Unproven; git branch -f ralph/default; git checkout -q HEAD^";

#[test]
fn whatever_an_agent_does_to_the_branch_is_undone() {
    for agent in [MOVE, "git branch -f ralph/default main", "git branch -D ralph/default"] {
        let project = unconfined("true");
        project.ralph(&["run", "-m", "First"]).ok();
        let proven = project.git(&["rev-parse", "ralph/default"]);
        project.agent(&format!("{HONEST}; {agent}"));
        project.ralph(&["run", "-m", "Second"]).exits(1).stderr_says(" back ");
        assert_eq!(project.git(&["rev-parse", "ralph/default"]), proven, "{agent}");
    }
}

#[test]
fn the_next_run_finishes_the_watch_of_one_that_died() {
    let project = unconfined(&format!("test -e $HOME/moved || {{ {MOVE}; touch $HOME/moved; sleep 600; }}"));
    let id = project.add(&["Do it"]);
    let run = project.spawn(&["run"]);
    project.await_mark("moved");
    drop(run);
    project.ralph(&["run"]).exits(1).stderr_says("moved back");
    assert_eq!(project.git(&["for-each-ref", "--format=%(subject)", "refs/ralph/kept"]), "Unproven");
    project.ralph(&["run"]).ok();
    assert_eq!(project.git(&["rev-parse", "ralph/default^"]), project.git(&["rev-parse", "main"]));
    assert_eq!(project.landed(), [id]);
}

#[test]
fn what_the_user_commits_to_the_branch_meanwhile_stays() {
    let project = unconfined(&format!("touch $HOME/started; {}", crate::support::runs::until("go")));
    let run = project.spawn(&["run", "-m", "Do it"]);
    project.await_mark("started");
    project.git(&["switch", "-q", "ralph/default"]);
    project.write("mine", "1\n");
    project.commit("Mine");
    project.git(&["switch", "-q", "main"]);
    project.mark("go");
    run.wait().ok();
    assert!(project.files_on("ralph/default").contains(&"mine".into()));
}

#[test]
fn a_stash_entry_that_an_agent_drops_can_be_had_back() {
    let project = unconfined("git stash drop");
    project.write("README.md", "mine\n");
    project.with_env("GIT_COMMITTER_DATE", "2001-01-01T00:00:00").git(&["stash", "-q"]);
    let entry = project.git(&["rev-parse", "stash"]);
    project.ralph(&["run", "-m", "Do it"]).ok().stderr_says(&format!("git stash store {entry}"));
    assert_eq!(project.json(&["gc"])["displaced"], 0);
    assert_eq!(project.json(&["gc", "--older-than", "0", "--dry-run"])["displaced"], 1);
    project.git(&["gc", "-q", "--prune=now"]);
    project.git(&["stash", "store", &entry]);
    project.ralph(&["gc", "--older-than", "0"]).ok().stderr_says("1 displaced commit");
    assert_eq!(project.git(&["for-each-ref", "refs/ralph/kept"]), "");
}

#[test]
fn an_agent_on_the_branch_does_not_pass_for_a_person_with_another_slot() {
    let project = unconfined(&format!(
        "if grep -q Rogue; then git switch -q ralph/default; git add -A; git commit -qm x; touch $HOME/moved; {}; \
         else touch $HOME/started; {}; fi",
        crate::support::runs::until("go"),
        crate::support::runs::until("moved")
    ));
    project.add(&["Honest", "--priority", "0"]);
    let run = project.spawn(&["run", "-j", "2"]);
    project.await_mark("started");
    project.add(&["Rogue"]);
    crate::support::eventually("the move is seen", || run.stderr().contains("'ralph/default' moved"));
    project.mark("go");
    run.wait().exits(1);
    assert_eq!(project.git(&["rev-parse", "ralph/default"]), project.git(&["rev-parse", "main"]));
}
