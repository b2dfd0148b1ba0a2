use std::fs::File;

use crate::support::{
    Project, eventually,
    runs::{HONEST, until},
    wait::lock,
};

#[test]
fn a_killed_runs_work_and_messages_are_saved() {
    let project = Project::with_agent(&format!(
        "echo 1 > half; git ralph note $RALPH_TASK halfway; touch $HOME/started; {}",
        until("never")
    ));
    let id = project.add(&["Do it"]);
    let run = project.spawn(&["run"]);
    project.await_mark("started");
    drop(run);
    project.agent("grep -q halfway && mv half whole");
    project.ralph(&["run", "--max-attempts", "1"]).ok();
    assert_eq!(project.outcomes(&id), ["interrupted", "proven"]);
    assert_eq!(project.files_on("ralph/default"), ["README.md", "whole"]);
}

#[test]
fn finished_work_is_not_paid_for_again() {
    let project = Project::with_agent(&format!("echo >> $HOME/calls; {HONEST}"));
    project.add(&["Do it", "--check", &format!("ls *.txt && touch $HOME/gating && {}", until("go"))]);
    let run = project.spawn(&["run"]);
    project.await_mark("gating");
    drop(run);
    project.mark("go");
    project.ralph(&["run"]).ok();
    assert_eq!((project.landed().len(), project.marked("calls").len()), (1, 1));
}

#[test]
fn a_commit_on_the_branch_is_never_worked_on_again() {
    let project = Project::with_agent(&format!("echo >> $HOME/calls; {HONEST}"));
    let id = project.add(&["Do it"]);
    // The note is written between the branch and the status, so its lock stops the run right there.
    let notes = File::create(project.dir.join(".git/ralph/notes")).unwrap();
    notes.lock().unwrap();
    let run = project.spawn(&["run"]);
    eventually("the commit lands", || {
        project.run("git", &["rev-parse", "-q", "--verify", "ralph/default^"]).code == Some(0)
    });
    drop((run, notes));
    assert_eq!(project.status_of(&id), "running");
    project.ralph(&["run"]).ok();
    assert_eq!((project.outcomes(&id), project.marked("calls").len()), (vec!["proven".into()], 1));
    project.git(&["notes", "--ref=ralph", "show", "ralph/default"]);
}

#[test]
fn a_kill_at_any_call_to_git_is_survived() {
    for step in 1.. {
        let project = Project::with_agent(HONEST);
        let id = project.add(&["Do it"]);
        if project.killed_at_git_call(step).ralph(&["run"]).code == Some(0) {
            assert!(step > 5, "the wrapper was not used");
            break;
        }
        project.ralph(&["run", "--max-attempts", "1"]).ok();
        assert_eq!((project.landed(), project.status_of(&id)), (vec![id], "done".into()), "step {step}");
    }
}

#[test]
fn a_signal_that_reaches_git_while_it_saves_the_work_loses_none() {
    let project = Project::with_agent(HONEST);
    let id = project.add(&["Do it"]);
    project
        .before_git("case \"$*\" in *'add --all'*) mkdir $HOME/once && kill $$;; esac")
        .ralph(&["run"])
        .ok();
    assert_eq!((project.has_mark("once"), project.outcomes(&id)), (true, vec!["proven".into()]));
}

#[test]
fn an_index_that_a_power_cut_emptied_loses_no_work() {
    let project = Project::with_agent("echo kept > work; touch $HOME/started; sleep 600");
    let run = project.spawn(&["run", "-m", "Do it"]);
    project.await_mark("started");
    drop(run);
    project.write(".git/worktrees/agent-0/index", "");
    project.agent("true");
    project.ralph(&["run"]).ok();
    assert_eq!(project.files_on("ralph/default"), ["README.md", "work"]);
}

#[test]
fn a_kill_while_bulk_is_moved_out_does_not_hide_that_from_the_next_attempt() {
    for command in ["checkout-index --force -z", "add --all"] {
        let project = Project::with_agent(&format!(
            "cat > ~/prompt; {HONEST}; test $RALPH_ATTEMPT = 2 || seq 9000 | tee big > README.md"
        ));
        project.config("ralph.maxFileSize", "10k");
        project.add(&["Do it"]);
        let kill =
            format!("case \"$*\" in *'{command}'*) test -e $HOME/prompt && kill -9 $PPID && exit 1;; esac");
        assert_eq!(project.before_git(&kill).ralph(&["run"]).code, None, "{command}");

        project.ralph(&["run"]).ok();
        let prompt = project.marked("prompt").concat();
        let place = prompt.split("Moved to '").nth(1).expect("the agent is told").split('\'').next().unwrap();
        assert_eq!(project.read(format!("{place}/big")).lines().count(), 9000);
        assert_eq!(project.git(&["show", "ralph/default:README.md"]), "A project.");
    }
}

#[test]
fn a_question_holds_its_task_wherever_the_run_is_killed() {
    let asks =
        "echo >> ~/calls; echo 1 > half; git ralph ask 'Which port?'; git ralph flag Intended; touch ~/asked";
    let is_held = |project: &Project, id: &str| {
        project.ralph(&["run"]).exits(4).stdout_says("Which port?");
        let [attempt] = &project.attempts(id)[..] else { panic!("{:?}", project.outcomes(id)) };
        assert_eq!((project.marked("calls").len(), &attempt.flags[..]), (1, &["Intended".to_owned()][..]));
        assert!(project.files_on(&attempt.snapshot.unwrap().to_string()).contains(&"half".into()));
    };

    let project = Project::with_agent(&format!("{asks}; {}", until("never")));
    let id = project.add(&["Do it"]);
    let run = project.spawn(&["run"]);
    project.await_mark("asked");
    drop(run);
    is_held(&project, &id);

    // The state's lock stops the run between the snapshot and the inbox.
    let project = Project::with_agent(&format!("{asks}; {}", until("go")));
    let id = project.add(&["Do it"]);
    let run = project.spawn(&["run"]);
    project.await_mark("asked");
    let state = lock(File::create(project.dir.join(".git/ralph/state")).unwrap());
    project.mark("go");
    let journal = format!("cat ~/.local/state/git-ralph/*/default/attempts/{id}/1/.attempt.json");
    eventually("the work is saved", || project.run("sh", &["-c", &journal]).stdout.contains("\"saved\""));
    drop((run, state));
    is_held(&project, &id);
}
