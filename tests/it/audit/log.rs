use std::fs;

use super::{clone, fields, logged, night, project};
use crate::support::{BINARY, Project, Ran};

#[test]
fn every_attempt_is_listed_newest_first() {
    let (project, hard, easy) = night();
    let log = project.json(&["log"]);
    assert_eq!(
        fields(&log, &["task", "attempt", "role", "outcome", "model", "standing"]),
        [
            format!("{easy} 1 dev proven large proven"),
            format!("{hard} 2 dev proven large proven"),
            format!("{hard} 1 dev gate_failed small null"),
        ]
    );
    let commits = project.git(&["rev-list", "main..ralph/default"]);
    assert_eq!(fields(&log, &["commit"]), commits.lines().chain(["null"]).collect::<Vec<_>>());
    assert_eq!(log[0]["prompt_sha"], project.trailers("ralph/default", "Ralph-Prompt-SHA")[1]);
    assert_eq!(log[2]["usage"]["cost_usd"], 0.25);
    assert_eq!(log[0]["proof"]["tree"], project.git(&["rev-parse", "ralph/default^{tree}"]));

    let shown = project.ralph(&["log"]).ok();
    for words in
        ["proven on this tree", "suite stayed green", "test ! -e broken (ok)", "$0.25", "no proof  Start"]
    {
        assert!(shown.stdout.contains(words), "no {words:?} in {}", shown.stdout);
    }
}

#[test]
fn ranges_paths_tasks_and_filters_select() {
    let (project, hard, easy) = night();
    let other = project.add(&["Elsewhere", "--feature", "other"]);
    project.ralph(&["run", "other"]).ok();
    let all = [format!("{other}@1"), format!("{easy}@1"), format!("{hard}@2"), format!("{hard}@1")];
    let prompt = project.trailers("ralph/default", "Ralph-Prompt-SHA")[0][..6].to_owned();
    let file = format!("{hard}.txt");
    for (args, expected) in [
        (&[][..], &all[..]),
        (&["main..ralph/default"], &all[1..]),
        (&["ralph/default", "^ralph/default~"], &all[1..2]),
        (&["main"], &[]),
        (&[&hard], &all[2..]),
        (&[&hard[..7]], &all[2..]),
        (&["other"], &all[..1]),
        (&["--", &file], &all[2..]),
        (&["--feature", "default"], &all[1..]),
        (&["--role", "tester"], &[]),
        (&["--model", "SMA"], &all[3..]),
        (&["--prompt", &prompt], &all),
        (&["--prompt", "ffffffffff"], &[]),
        (&["--outcome", "failed"], &all[3..]),
        (&["--outcome", "proven,forced"], &all[..3]),
        (&["--since", "2 days ago", "-n", "2"], &all[..2]),
        (&["-1"], &all[..1]),
        (&["--until", "2020-01-01"], &[]),
        (&["--since", "2999-01-01 07:00"], &[]),
    ] {
        assert_eq!(logged(&project, args), expected, "{args:?}");
    }
    let ended = project.json(&["log"])[2]["ended"].as_str().unwrap().to_owned();
    assert_eq!(logged(&project, &["--since", &ended]), all[..3]);
    assert_eq!(logged(&project, &["--until", &ended]), all[2..]);
    fs::create_dir(project.dir.join("below")).unwrap();
    assert_eq!(logged(&project.at("below"), &["--", &format!("../{file}")]), all[2..]);
}

#[test]
fn bad_arguments_are_explained() {
    let project = project();
    project
        .ralph(&["log", "nonsense"])
        .exits(1)
        .stderr_says("no revision or feature")
        .stderr_says("after `--`");
    project.ralph(&["log", "main..nowhere", "--json"]).exits(1).stdout_says("\"error\"");
    project.ralph(&["log", "--since", "whenever"]).exits(2).stderr_says("such as 2025-03-01");
    project.ralph(&["log", "--outcome", "fine"]).exits(2).stderr_says("gate_failed");
    project.ralph(&["log", "--rebuild-notes"]).exits(1).stderr_says("git ralph sync");

    let unborn = Project::nothing();
    unborn.git(&["init", "-q"]);
    assert!(logged(&unborn, &[]).is_empty());
}

#[test]
fn a_plain_clone_has_the_trail_of_its_trailers() {
    let (project, hard, easy) = night();
    let clone = clone(&project, &[]);
    let claims = [format!("{easy} 1 large null attributed"), format!("{hard} 2 large null attributed")];
    assert_eq!(fields(&clone.json(&["log"]), &["task", "attempt", "model", "outcome", "standing"]), claims);
    assert_eq!(logged(&clone, &[&hard]), [format!("{hard}@2")]);
    clone.ralph(&["log"]).ok().stdout_says("this clone has no proof").stderr_says("git ralph sync");

    clone.ralph(&["sync", "--no-push"]).ok();
    assert_eq!(clone.json(&["log"]), project.json(&["log"]));
}

#[test]
fn what_has_no_proof_is_marked() {
    let project = project();
    let (forced, stuck) = (project.add(&["Skipped"]), project.add(&["Thorny to the end"]));
    for number in 0..5 {
        project.write("by-hand", &number.to_string());
        project.commit(&format!("By hand {number}"));
    }
    project.ralph(&["close", &forced, "--force", "--reason", "no time"]).ok();
    project.ralph(&["run", "--max-attempts", "1"]).exits(3);

    let log = project.json(&["log"]);
    assert_eq!(
        fields(&log, &["task", "outcome", "commit"]),
        [format!("{stuck} gate_failed null"), format!("{forced} forced null")]
    );
    assert_eq!(logged(&project, &["main"]), [format!("{forced}@1")]);
    let shown =
        project.ralph(&["log"]).ok().stdout_says("no time").stdout_says("forced, no proof  By hand 4");
    shown.stdout_says("no proof  By hand 2").stdout_says("and 3 more commits without proof");
    let commits = fields(&project.json(&["log", "--commits"]), &["standing"]);
    assert_eq!(commits[2..], ["forced", "none", "none", "none", "none", "none"]);
}

#[test]
fn an_approval_is_marked() {
    let project = Project::with(&[("tests/a.sh", "true\n")]);
    project.config("ralph.gate", "true");
    project.agent("mkdir -p .git-ralph; echo '# more' > .git-ralph/config");
    let id = project.add(&["Touch the settings"]);
    project.ralph(&["run"]).exits(4);
    assert_eq!(project.json(&["report"])["caught_cheats"], 0, "it only waits for approval");
    project.ralph(&["log", "--oneline"]).ok().stdout_says("proven (waits for approval)");
    project.ralph(&["approve", &id]).ok();

    let log = project.ralph(&["log", "--oneline"]).ok().stdout;
    assert_eq!(log.matches("(approved)").count(), 1, "{log}");
    assert!(log.starts_with(&format!("{id}@2  proven (approved)")), "{log}");
    assert_eq!(project.json(&["report"])["caught_cheats"], 0);
}

#[test]
fn a_test_first_pair_is_red_and_then_proven() {
    let project = Project::with(&[("tests/old.sh", "true\n")]);
    project.config("ralph.gate", "for test in tests/*.sh; do sh $test || exit 1; done");
    project.agent("if test $RALPH_ROLE = tester; then echo 'test -e new' > tests/new.sh; else touch new; fi");
    project.ralph(&["run", "-m", "Make it", "--tdd"]).ok();
    for args in [&["log"][..], &["log", "main..ralph/default"]] {
        assert_eq!(
            fields(&project.json(args), &["role", "outcome", "standing"]),
            ["dev proven proven", "tester red red"]
        );
    }
}

#[test]
fn commits_that_a_person_closed_a_task_on_are_theirs_even_if_fetched_late() {
    let project = project();
    let clone = clone(&project, &[]);
    project.with_env("GIT_COMMITTER_DATE", "2020-01-01T00:00").git(&["commit", "--amend", "--no-edit"]);
    let id = project.add(&["By hand"]);
    for name in ["first", "second"] {
        project.write(name, "text\n");
        project.commit(name);
    }
    project.ralph(&["close", &id]).ok();
    assert_eq!(project.json(&["why", "first:1"])["task"], id);

    clone.ralph(&["sync", "--no-push"]).ok();
    assert_eq!(logged(&clone, &[]), [format!("{id}@1")]);
    clone.git(&["fetch", "-q"]);
    let why = clone.json(&["why", "first:1", "origin/main"]);
    assert_eq!((&why["task"], &why["standing"]), (&id.into(), &"attributed".into()));
}

#[test]
fn the_cache_follows_the_state_and_is_never_needed() {
    let (project, ..) = night();
    assert_eq!(logged(&project, &[]).len(), 3);
    project.ralph(&["run", "-m", "Thorny again"]).ok();
    let log = project.json(&["log"]);
    assert_eq!(log.as_array().unwrap().len(), 5);

    let cache = project.dir.join(".git/ralph/trail-1");
    let sound = fs::read(&cache).unwrap();
    let mut flipped = sound.clone();
    flipped[20] ^= 1;
    for damaged in [&sound[..40], &flipped, &[0xff; 64], &[]] {
        fs::write(&cache, damaged).unwrap();
        assert_eq!(project.json(&["log"]), log);
    }
}

#[test]
fn titles_cannot_drive_the_terminal_and_a_closed_pipe_is_quiet() {
    let project = project();
    project.commit("Clear \x1b[2J the \x1b]0;title\x07 screen");
    project.agent("touch broken; printf '\\033[31mred\\033[2J\\r'");
    let id = project.add(&["Flip \u{202e}this"]);
    project.ralph(&["run", "--max-attempts", "1"]).exits(3);
    for args in [&["log"][..], &["report"], &["show", &format!("{id}@1")]] {
        assert!(!project.ralph(args).ok().stdout.contains(['\x1b', '\x07', '\r', '\u{202e}']), "{args:?}");
    }
    project.config("color.ui", "always");
    project.ralph(&["log"]).ok().stdout_says("\x1b[31mgate_failed");

    // `verify` has a gap to report here, and a closed pipe must not turn that into a pass.
    for args in [&["log"][..], &["verify", "HEAD"]] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let ended = Ran::of(project.command(BINARY, args).stdout(writer));
        assert_eq!(ended.exits(141).stderr, "");
    }
}

#[test]
fn a_task_that_changed_nothing_is_listed_but_wrote_no_line() {
    let project = project();
    project.agent("echo text > made");
    let maker = project.add(&["Make it"]);
    let checker = project.add(&["Have it", "--check", "test -e made"]);
    project.ralph(&["run"]).ok();
    let log = fields(&project.json(&["log", "ralph/default"]), &["task", "found_by"]);
    assert_eq!(log, [format!("{checker} closing"), format!("{maker} trailer")]);
    assert_eq!(project.json(&["why", "made:1"])["task"], maker);
    assert_eq!(project.ralph(&["diff", &checker]).ok().stdout, "");
}

#[test]
fn shallow_bare_and_sha256_repositories_are_read() {
    let project = Project::nothing();
    project.git(&["init", "-q", "--object-format=sha256"]);
    project.write("shared.txt", "one\n");
    project.commit("Start");
    let id = project.add(&["Thorny one"]);
    project.ralph(&["run", "--gate", "test ! -e broken", "--agent-command", super::AGENT]).ok();
    super::squash(&project, Some("Reworded"));
    assert_eq!(project.json(&["why", "shared.txt:2"])["task"], id);

    let bare = clone(&project, &["--bare", "--depth=1", "--no-single-branch"]);
    bare.ralph(&["sync", "--no-push"]).ok();
    assert_eq!(logged(&bare, &[]), [format!("{id}@2"), format!("{id}@1")]);
    bare.ralph(&["log", "main"]).ok().stdout_says("proven tree  Reworded");
}
