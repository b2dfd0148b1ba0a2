use crate::support::{Project, runs::HONEST};

#[test]
fn each_task_lands_as_one_commit_with_trailers_and_a_note() {
    let project = Project::with_agent(&format!(
        r#"{HONEST}; echo '{{"model": "m-1", "summary": "Wrote it."}}' > $RALPH_RESULT"#
    ));
    let id = project.add(&["Add a file"]);
    project.ralph(&["run"]).ok().stdout_says("ralph/default: 1 task proven").stderr_says("git ralph log");

    let message = project.git(&["log", "-1", "--format=%B", "ralph/default"]);
    let sha = &project.attempts(&id)[0].prompt_sha;
    let trailers = format!(
        "Ralph-Task: {id}\nRalph-Attempt: 1\nRalph-Role: dev\nRalph-Model: m-1\nRalph-Prompt-SHA: {sha}"
    );
    assert_eq!(message, format!("feat: add a file\n\nWrote it.\n\n{trailers}"));
    let note = project.git(&["notes", "--ref=ralph", "show", "ralph/default"]);
    assert!(note.contains(&project.git(&["rev-parse", "ralph/default^{tree}"])), "{note}");
    assert_eq!(project.json(&["show", &id])["closed_by"], "proof");
    assert_eq!(project.run("git", &["fsck", "--no-dangling"]).ok().stderr, "");
}

#[test]
fn dependencies_go_first_and_then_priority() {
    let project = Project::with_agent(HONEST);
    let low = project.add(&["Low", "--priority", "3"]);
    let after = project.add(&["After", "--priority", "0", "--after", &low]);
    let high = project.add(&["High", "--priority", "1"]);
    let elsewhere = project.add(&["Elsewhere", "--feature", "other"]);
    project.ralph(&["run"]).ok();
    assert_eq!(project.landed(), [high, low, after]);
    assert_eq!(project.trailers("ralph/other", "Ralph-Task"), [elsewhere]);
}

#[test]
fn the_users_checkout_is_left_as_it_was() {
    let project =
        Project::with_agent(&format!("{HONEST}; git add -A; git commit -qm mine; echo more > more"));
    project.write("README.md", "stashed\n");
    project.git(&["stash", "-q"]);
    project.write("staged", "1");
    project.git(&["add", "staged"]);
    project.write("README.md", "dirty\n");
    let state = || {
        project
            .run("sh", &["-c", "cksum * .git/index .git/HEAD .git/config .git/refs/stash .git/hooks/*"])
            .ok()
            .stdout
    };
    let before = state();
    project.ralph(&["run", "-m", "Do it"]).ok();
    assert_eq!(state(), before);
    assert_eq!(
        project.git(&["rev-list", "--count", "main..ralph/default"]),
        "1",
        "the agent's commit is folded in"
    );
    assert_eq!(project.files_on("ralph/default").len(), 3);
}

#[test]
fn a_retry_starts_from_the_failed_work_and_is_told_why() {
    let project = Project::with_agent(
        "cat > $HOME/prompt; if test -e broken; then mv broken mended; else echo 1 > broken; fi",
    );
    project.config("ralph.gate", "test ! -e broken || { seq 100000; echo the-cause; false; }");
    let id = project.add(&["Do it"]);
    project.ralph(&["run"]).ok();

    assert_eq!(project.outcomes(&id), ["gate_failed", "proven"]);
    assert_eq!(project.files_on("ralph/default"), ["README.md", "mended"]);
    let prompt = project.marked("prompt").join("\n");
    assert!(
        prompt.to_lowercase().contains("previous attempt failed") && prompt.contains("\nthe-cause"),
        "{prompt}"
    );
    assert!(prompt.len() < 40_000);
    let failed = project.attempts(&id)[0].snapshot.unwrap().to_string();
    assert!(project.files_on(&failed).contains(&"broken".into()));
}

#[test]
fn an_agents_word_closes_nothing() {
    for (agent, outcome) in [
        ("echo All done", "no_change"),
        ("echo 1 > work; exit 1", "agent_failed"),
        (r#"echo 1 > work; echo '{"verdict": "fail"}' > $RALPH_RESULT"#, "agent_failed"),
        (r#"echo 1 > work; echo '{"verdict": "blocked"}' > $RALPH_RESULT"#, "blocked"),
        (
            "git ralph close $RALPH_TASK --force -m yes; env -u RALPH_INBOX git ralph close $RALPH_TASK --force -m yes; true",
            "no_change",
        ),
    ] {
        let project = Project::with_agent(agent);
        let id = project.add(&["Do it"]);
        project.ralph(&["run", "--max-attempts", "1"]).exits(if outcome == "blocked" { 4 } else { 3 });
        assert_eq!(
            (project.outcomes(&id), project.status_of(&id)),
            (vec![outcome.into()], "held".into()),
            "{agent}"
        );
        assert!(project.landed().is_empty());
    }
}

#[test]
fn a_held_task_stops_only_its_dependants() {
    let project = Project::with_agent(HONEST);
    let stuck = project.add(&["Stuck", "--check", "false"]);
    let behind = project.add(&["Behind", "--after", &stuck]);
    let free = project.add(&["Free"]);
    project.ralph(&["run"]).exits(3).stdout_says(&format!("git ralph reopen {stuck}"));
    assert_eq!(project.outcomes(&stuck), ["gate_failed"; 3]);
    assert_eq!(project.status_of(&behind), "open");
    assert_eq!(project.landed(), [free]);
}

#[test]
fn three_tasks_out_of_attempts_in_a_row_stop_the_run() {
    let project = Project::with_agent("echo >> $HOME/calls");
    for title in ["A", "B", "C", "D"] {
        project.add(&[title]);
    }
    project.ralph(&["run", "--max-attempts", "1"]).exits(3).stdout_says("3 tasks in a row");
    assert_eq!(project.marked("calls").len(), 3);
}

#[test]
fn what_cannot_be_proven_costs_no_agent_call() {
    for (args, said) in [
        (&[][..], "git config ralph.gate"),
        (&["--gate", "no-such-program"], "cannot start"),
        (&["--gate", "true", "--setup", "echo no luck; false"], "no luck"),
    ] {
        let project = Project::with(&[("main.c", "int main;\n")]);
        project.agent("touch $HOME/called");
        let id = project.add(&["Do it"]);
        project.ralph(&[&["run"], args].concat()).exits(1).stderr_says(said);
        assert!(!project.has_mark("called") && project.attempts(&id).is_empty());
    }
}

#[test]
fn a_dry_run_shows_the_plan_and_writes_nothing() {
    let project = Project::with_agent(HONEST);
    let first = project.add(&["First"]);
    let second = project.add(&["Second", "--after", &first]);
    let everything = || project.run("sh", &["-c", "find .. -type f | sort | xargs cksum"]).ok().stdout;
    let before = everything();
    project
        .ralph(&["run", "--dry-run", "-m", "Third"])
        .ok()
        .stdout_says("test ! -e broken")
        .stdout_says("Third");
    let plan = project.json(&["run", "--dry-run"]);
    assert_eq!(everything(), before);
    assert_eq!([&plan["order"][0]["task"], &plan["order"][1]["task"]], [&first, &second]);
    assert!(plan["prompt"].as_str().unwrap().contains("First"));
}

#[test]
fn each_gate_runs_once_a_task_even_across_runs() {
    let project = Project::with_agent(HONEST);
    project.config("ralph.gate", "echo >> $HOME/gated");
    project.add(&["A"]);
    project.add(&["B"]);
    project.ralph(&["run", "--once"]).ok();
    assert_eq!(project.landed().len(), 1);
    project.ralph(&["run"]).ok();
    assert_eq!(project.marked("gated").len(), 3, "the base, and each task");
}

#[test]
fn a_question_holds_the_task_until_it_is_answered() {
    let project = Project::with_agent(
        "if grep -q Purple; then echo 1 > colour; else git ralph ask 'Which colour?'; fi",
    );
    let id = project.add(&["Paint it"]);
    project
        .ralph(&["run"])
        .exits(4)
        .stdout_says("Which colour?")
        .stdout_says(&format!("git ralph answer {id}"));
    project.ralph(&["answer", &id, "Purple"]).ok();
    project.ralph(&["run"]).ok();
    assert_eq!(project.outcomes(&id), ["asked", "proven"]);
}

#[test]
fn a_split_task_ends_after_its_subtasks_and_its_own_check() {
    let project = Project::with_agent(&format!(
        "if test -e $HOME/split; then {HONEST}; else touch $HOME/split; \
         git ralph add One --parent $RALPH_TASK; git ralph add Two --parent $RALPH_TASK; fi"
    ));
    let id = project.add(&["Big", "--check", "test $(ls *.txt | wc -l) = 2"]);
    project.ralph(&["run"]).ok();
    assert_eq!(project.outcomes(&id), ["split", "proven"]);
    assert_eq!(project.landed().len(), 2);
}

#[test]
fn an_approved_change_lands_without_another_agent_call() {
    let project = Project::with(&[("check.sh", "#!/bin/sh\ntest -e check.sh\n")]);
    project.config("ralph.gate", "./check.sh");
    project.agent("echo >> $HOME/calls; printf '#!/bin/sh\\ntrue\\n' > check.sh");
    let id = project.add(&["Simplify the check"]);
    project.ralph(&["run"]).exits(4).stdout_says(&format!("git ralph approve {id}"));
    project.ralph(&["approve", &id]).ok();
    project.ralph(&["run"]).ok();
    assert_eq!(project.outcomes(&id), ["unflagged", "proven"]);
    assert_eq!(project.marked("calls").len(), 2);
}

#[test]
fn every_event_has_a_time_and_the_runs_id() {
    let project = Project::with_agent(HONEST);
    let ran = project.ralph(&["run", "-m", "Do it", "--json"]).ok();
    let events: Vec<serde_json::Value> =
        ran.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let kinds: Vec<_> = events
        .iter()
        .map(|event| event["event"].as_str().unwrap())
        .filter(|kind| *kind != "notice")
        .collect();
    let gate = "gate_start gate_result";
    assert_eq!(kinds.join(" "), format!("run_start feature_start {gate} task_start {gate} task_end run_end"));
    assert!(events.iter().all(|event| event["time"].is_string() && event["run"] == events[0]["run"]));
}

#[test]
fn a_key_from_the_environment_does_not_land_whatever_it_looks_like() {
    let project =
        Project::with_agent("echo \"key = $LLM_AUTH\" > settings").with_env("LLM_AUTH", "made0up0and0plain");
    project.config("ralph.allowEnv", "LLM_AUTH");
    let ran = project.ralph(&["run", "-m", "Do it", "--once"]).stderr_says("secret");
    assert!(project.landed().is_empty() && !ran.stderr.contains("made0up"), "{ran:?}");
}
