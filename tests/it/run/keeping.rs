//! Work is kept after every ending, even where a snapshot cannot hold it or the clone has moved.

use std::fs;

use crate::support::{
    Project,
    runs::{HONEST, until},
};

/// A project with a submodule `lib`, which has a submodule `inner`.
fn with_submodules() -> (Project, [Project; 2]) {
    let [inner, lib] = ["inner.txt", "lib.txt"].map(|name| Project::with(&[(name, "old\n")]));
    let project = Project::with_agent(HONEST);
    project.git(&["config", "--global", "protocol.file.allow", "always"]);
    for (outer, source, path) in [(&lib, &inner, "inner"), (&project, &lib, "lib")] {
        let url = source.dir.to_str().unwrap();
        outer.git(&["-c", "protocol.file.allow=always", "submodule", "add", "-q", url, path]);
        outer.commit("Add a submodule");
    }
    project.git(&["submodule", "update", "-q", "--init", "--recursive"]);
    (project, [inner, lib])
}

/// An agent that does this on its first attempt, and honest work on the next.
fn first(script: &str) -> String {
    format!("if test $RALPH_ATTEMPT = 1; then {script}\nelse {HONEST}; fi")
}

/// Run until the agent has done this, and kill the run.
fn crash_after(project: &Project, script: &str) {
    project.agent(&first(&format!("{script}; touch ~/working; {}", until("never"))));
    let _run = project.spawn(&["run"]);
    project.await_mark("working");
}

/// The ref that the snapshot of a task's first attempt names.
fn aside(project: &Project, id: &str) -> String {
    let snapshot = project.attempts(id)[0].snapshot.unwrap().to_string();
    let message = project.git(&["log", "-1", "--format=%B", &snapshot]);
    message.split([' ', '`']).find(|word| word.starts_with("refs/")).expect(&message).into()
}

#[test]
fn work_in_a_submodule_is_kept_after_every_ending() {
    let work = "cd lib; echo committed > local; git add .; git commit -qm local; echo edited > lib.txt; \
                printf 'a\\0b' > new.bin; echo nested > inner/inner.txt";
    for (ending, outcome) in
        [(Some("true"), "rejected"), (Some("exit 1"), "agent_failed"), (None, "interrupted")]
    {
        let (project, _sources) = with_submodules();
        let id = project.add(&["Do it"]);
        project.config("ralph.sandbox", "off");
        match ending {
            Some(ending) => project.agent(&first(&format!("{work}; {ending}"))),
            None => crash_after(&project, work),
        }
        project.ralph(&["run", "--once"]);
        assert_eq!(project.outcomes(&id)[0], outcome);

        project.git(&["gc", "-q", "--prune=now"]);
        project
            .run("sh", &["-c", &format!("git show {}:submodules.patch | git apply", aside(&project, &id))])
            .ok();
        let files =
            ["local", "lib.txt", "new.bin", "inner/inner.txt"].map(|name| project.at("lib").read(name));
        assert_eq!(files, ["committed\n", "edited\n", "a\0b", "nested\n"], "{outcome}");
    }
}

#[test]
fn untouched_submodules_leave_nothing_aside() {
    let (project, _sources) = with_submodules();
    project.ralph(&["run", "-m", "Do it"]).ok();
    assert_eq!(project.git(&["for-each-ref", "refs/ralph/aside"]), "");
}

#[test]
fn a_submodule_that_git_cannot_read_is_kept_whole() {
    for damage in ["rm lib/.git", "echo 'gitdir: gone' > lib/.git"] {
        let (project, _sources) = with_submodules();
        project.agent(&first(&format!("echo edited > lib/lib.txt; {damage}; exit 1")));
        let id = project.add(&["Do it"]);
        project.ralph(&["run"]).ok();
        assert_eq!(project.git(&["show", &format!("{}:lib/lib.txt", aside(&project, &id))]), "edited");
    }
}

#[test]
fn a_mistake_that_breaks_git_add_costs_an_attempt_and_loses_nothing() {
    for (mistake, kept) in [
        (
            "printf '#precious\\n*.txt working-tree-encoding=UTF-16' > .gitattributes; echo 1 > a.txt",
            "_.gitattributes",
        ),
        (
            "echo '* working-tree-encoding' > .gitattributes; echo '#precious' >> .gitattributes",
            "_.gitattributes",
        ),
        ("printf '#precious\\n*.txt filter=broken' > .gitattributes; echo 1 > a.txt", "_.gitattributes"),
        ("echo precious > app.rc", "app.rc"),
        ("echo precious > data.checked", "data.checked"),
        ("mkdir .GIT; echo precious > .GIT/file", "_.GIT/file"),
    ] {
        let project = Project::with(&[(
            ".gitattributes",
            "*.rc working-tree-encoding=UTF-16\n*.checked filter=picky\n",
        )]);
        project.config("ralph.gate", "true");
        project.config("filter.broken.required", "true");
        project.config("filter.picky.required", "true");
        project.config("filter.picky.clean", "! grep precious");
        project.agent(&first(&format!("echo good > good; {mistake}")));
        let id = project.add(&["Do it"]);
        project.ralph(&["run"]).ok();
        assert_eq!(project.outcomes(&id), ["rejected", "proven"], "{mistake}");
        assert_eq!(project.git(&["show", "ralph/default:good"]), "good");
        let aside = aside(&project, &id);
        assert!(project.git(&["show", &format!("{aside}:{kept}")]).contains("precious"), "{mistake}");
        assert!(project.json(&["show", &format!("{id}@1")])["feedback"].as_str().unwrap().contains(&aside));
        project.git(&["fsck", "--strict"]);
    }
}

#[test]
fn work_that_cannot_be_checked_out_fails_only_its_attempts() {
    let project = Project::with_agent(
        "test -e ~/once || { touch ~/once; echo '*.x filter=half' > .gitattributes; echo 1 > a.x; }",
    );
    for (key, value) in [("required", "true"), ("clean", "cat"), ("smudge", "false")] {
        project.config(&format!("filter.half.{key}"), value);
    }
    let id = project.add(&["Do it"]);
    project.ralph(&["run", "--max-attempts", "1"]).exits(3);
    assert_eq!(project.outcomes(&id), ["gate_failed"]);
    project.agent(HONEST);
    let next = project.add(&["Do more"]);
    project.ralph(&["run"]);
    assert_eq!(project.outcomes(&next), ["proven"]);
}

fn moved(project: &Project) -> Project {
    fs::create_dir(project.scratch("deeper")).unwrap();
    fs::rename(&project.dir, project.scratch("deeper/renamed")).unwrap();
    project.at(project.scratch("deeper/renamed"))
}

#[test]
fn a_crashed_attempt_follows_its_clone() {
    for afterwards in [
        "true",
        "git worktree prune",
        "rm -r .git/worktrees",
        "git clone -q . ../../project && cd ../../project && git ralph run -m New --gate true --agent-command 'echo 1 > new'",
    ] {
        let project = Project::with_agent(HONEST);
        let id = project.add(&["Do it"]);
        crash_after(&project, "echo precious > work");
        let project = moved(&project);
        project.run("sh", &["-c", afterwards]).ok();
        project.ralph(&["run"]).ok();
        assert_eq!(project.outcomes(&id), ["interrupted", "proven"], "{afterwards}");
        assert_eq!(project.git(&["show", "ralph/default:work"]), "precious", "{afterwards}");
    }
}

#[test]
fn a_clone_with_submodules_can_be_moved_during_a_run() {
    let (project, _sources) = with_submodules();
    project.config("ralph.gate", "test -e lib/inner/inner.txt && git -C lib/inner status");
    let work = format!("echo precious | tee work > lib/lib.txt; touch ~/working; {}", until("moved"));
    project.agent(&first(&work));
    let id = project.add(&["Do it"]);
    let run = project.spawn(&["run"]);
    project.await_mark("working");
    let renamed = moved(&project);
    renamed.mark("moved");
    run.wait().exits(1);
    assert!(!project.dir.exists());

    renamed.ralph(&["run"]).ok();
    assert_eq!(renamed.git(&["show", "ralph/default:work"]), "precious");
    assert_eq!(renamed.git(&["show", &format!("{}:lib/lib.txt", aside(&renamed, &id))]), "precious");
}

#[test]
fn a_copy_of_a_clone_leaves_the_originals_worktrees_alone() {
    let project = Project::with_agent(HONEST);
    project.add(&["Do it"]);
    crash_after(&project, "echo precious > work");
    project.run("cp", &["-R", ".", "../copy"]).ok();
    project.at("../copy").ralph(&["run"]).ok();
    project.ralph(&["run"]).ok();
    assert_eq!(project.git(&["show", "ralph/default:work"]), "precious");
}

#[test]
fn a_taken_worktree_follows_its_clone() {
    let project = Project::with_agent("false");
    let id = project.add(&["Do it"]);
    let taken = project.at(project.ralph(&["take", &id]).ok().out());
    taken.write("work", "precious\n");
    let project = moved(&project);
    project.ralph(&["take", &id]).ok();
    assert_eq!(taken.git(&["status", "--short"]), "?? work");
    project.ralph(&["close", &id]).ok();
    assert_eq!(project.git(&["show", "ralph/default:work"]), "precious");
}

#[test]
fn a_scaffolded_repository_is_no_submodule_for_having_a_similar_name() {
    let (project, _sources) = with_submodules();
    project.agent(
        "for name in li path; do git init -q $name; echo 1 > $name/work; done
         git -C li add .; git -C li commit -qm Start",
    );
    project.ralph(&["run", "-m", "Scaffold them", "--once"]).ok();
    assert_eq!(
        project.files_on("ralph/default"),
        [".gitmodules", "README.md", "li/work", "lib", "path/work"]
    );
}

#[test]
fn dropping_a_task_after_a_crash_keeps_its_work() {
    let project = Project::with_agent(HONEST);
    let id = project.add(&["Do it"]);
    crash_after(&project, "echo precious > work");
    project.ralph(&["drop", &id]).ok();
    project.ralph(&["gc"]).ok();
    project.ralph(&["reopen", &id]).ok();
    project.ralph(&["run"]).ok();
    assert_eq!(project.git(&["show", "ralph/default:work"]), "precious");
}
