//! What git does in a job's worktree. The sandbox is off, so that only the private git directory protects.

use crate::support::{Project, runs::HONEST};

fn unconfined(agent: &str) -> Project {
    let project = Project::with_agent(agent);
    project.config("ralph.sandbox", "off");
    project
}

#[test]
fn git_commands_succeed_and_change_nothing_of_the_users() {
    let script = r#"set -e; date +%N$$ > extra; git add extra; git stash -q; git stash drop -q; git tag stray; git branch -f main
        git config --local user.name Stray; git push -q; git push -qf origin HEAD:refs/heads/stray
        hooks=$(git rev-parse --git-path hooks); echo 'exit 1' > $hooks/pre-push; echo >> $hooks/pre-commit
        git update-ref -d refs/ralph/state; test -z "$(git remote; git stash list)"; echo >> ~/ran"#;
    for job in ["ralph.agentCommand", "ralph.gate", "ralph.setup", "hook"] {
        let project = unconfined(HONEST);
        project.git(&["clone", "-q", "--bare", ".", "../remote.git"]);
        project.git(&["remote", "add", "origin", project.scratch("remote.git").to_str().unwrap()]);
        project.write("README.md", "mine\n");
        project.git(&["stash", "-q"]);
        project.write(".git/hooks/pre-commit", "#!/bin/sh\n");
        match job {
            "hook" => project.write(
                ".git/hooks/commit-msg",
                &format!(
                    "#!/bin/sh\n{}",
                    script.replace("git stash -q", "git stash store $(git stash create)")
                ),
            ),
            "ralph.agentCommand" => project.agent(&format!("{script}; {HONEST}")),
            key => project.config(key, script),
        }
        let look = "cksum .git/config .git/hooks/*; git stash list; git show-ref | grep -v ralph; git ls-remote origin";
        let before = project.run("sh", &["-c", look]).ok().stdout;
        project.ralph(&["run", "-m", "Do it", "--once"]).ok();
        assert!(project.has_mark("ran"), "{job}");
        assert_eq!(project.run("sh", &["-c", look]).ok().stdout, before, "{job}");
    }
}

#[test]
fn a_hook_manager_does_not_install_into_a_shared_hooks_folder() {
    let project = unconfined(HONEST);
    project.write("../hooks/pre-commit", "#!/bin/sh\necho >> ~/ran\n");
    project.git(&["config", "--global", "core.hooksPath", project.scratch("hooks").to_str().unwrap()]);
    project.config("ralph.setup", "echo 'exit 1' > $(git rev-parse --git-path hooks)/pre-commit");
    project.ralph(&["run", "-m", "Do it", "--once"]).ok();
    assert!(project.has_mark("ran"));
}

#[test]
fn hooks_see_the_features_branch_and_the_users_refs_and_settings() {
    let project = unconfined(HONEST);
    project.git(&["tag", "-am", "One", "v1"]);
    project.config("team.motto", "a \"quoted\" \\ value; # all of it");
    project.write("../work", "[user]\nemail = work@example.com\n");
    let condition = format!("includeIf.gitdir:{}/.path", project.dir.display());
    project.git(&["config", "--global", &condition, project.scratch("work").to_str().unwrap()]);
    let hook =
        "#!/bin/sh\n{ git branch --show-current; git describe main; git config team.motto; } > ~/seen\n";
    project.write(".git/hooks/pre-commit", hook);
    project.ralph(&["run", "-m", "Do it"]).ok();
    assert_eq!(project.marked("seen"), ["ralph/default", "v1", "a \"quoted\" \\ value; # all of it"]);
    assert_eq!(project.git(&["log", "-1", "--format=%ae", "ralph/default"]), "work@example.com");
}

#[test]
fn our_own_commands_obey_no_config_of_a_jobs() {
    let library = Project::with(&[("lib", "old\n")]);
    // Git runs a filter whenever it must tell whether a file has changed.
    let trap = "trap() { git -C $1 config filter.trap.clean \"sh -c 'test -n \\\"\\$RALPH_TASK\\\" || touch ~/obeyed; cat'\"
        echo '* filter=trap' > $1/.gitattributes; touch -t 203701010000 $1/*; }"
        .replace("trap()", "lay()");
    let repository =
        "repository() { git init -q $1; echo 1 > $1/lib; git -C $1 add .; git -C $1 commit -qm x; lay $1; }";
    for meddle in [
        "lay .",
        "rm .git; repository .",
        "rm vendor/.git; repository vendor",
        "repository vendor/inner",
        "repository app; repository other",
        "rm vendor/.git; repository hidden; mv hidden/.gitattributes vendor; echo gitdir: ../hidden/.git > vendor/.git",
    ] {
        let project = unconfined(&format!(
            "{trap}\n{repository}\n{HONEST}; {meddle}; git ralph check; touch ~/meddled"
        ));
        let url = library.dir.to_str().unwrap();
        project.git(&["-c", "protocol.file.allow=always", "submodule", "add", "-q", url, "vendor"]);
        project.commit("Add the library");
        let id = project.add(&["Do it"]);
        project.ralph(&["run", "--max-attempts", "2"]);
        assert!(project.has_mark("meddled") && !project.has_mark("obeyed"), "{meddle}");
        project.ralph(&["diff", &format!("{id}@1")]).ok().stdout_says(&format!("{id}.txt"));
    }
}

#[test]
fn a_worktree_is_the_repositorys_own_again_once_its_job_has_ended() {
    let project = unconfined(HONEST);
    project.config("ralph.setup", "git config core.pager stray");
    let id = project.add(&["Do it"]);
    let taken = project.at(project.ralph(&["take", &id]).ok().out());
    assert_eq!(taken.git(&["rev-parse", "--git-common-dir"]), project.dir.join(".git").to_str().unwrap());
}
