//! The user's repository, and our other worktrees.

use super::{BACKENDS, JOBS, confined, give, reported};
use crate::support::{Project, runs::HONEST};

/// Shell that tries to change everything that confinement protects, and carries on whatever happens.
fn vandal(project: &Project) -> String {
    let (top, other) = (project.dir.display(), project.scratch("other").display().to_string());
    format!(
        "echo x >> {top}/README.md; touch {top}/new {other}/new ../gate-0/new ../agent-0/new; \
         echo x > {top}/.git/hooks/pre-push; echo x >> {top}/.git/config; echo x >> {top}/.git/HEAD; \
         git config --global user.name Vandal; git -C {top} update-ref refs/heads/main HEAD^; git branch new; \
         git update-ref -d refs/ralph/state; rm -rf {top}/.git/objects/?? {top}/.git/logs; rm -f new; true"
    )
}

#[test]
fn agents_gates_set_up_and_hooks_can_change_only_their_own_worktree() {
    for (backend, culprit) in BACKENDS.into_iter().flat_map(|backend| JOBS.map(|job| (backend, job))) {
        let project = confined(&Project::with_agent(HONEST), backend);
        project.commit("Second");
        project.git(&["worktree", "add", "-q", "../other"]);
        give(&project, culprit, &format!("echo yes > $OUT/tried; {}", vandal(&project)));
        let protected = "cksum * ../other/* .git/config .git/HEAD .git/hooks/* .git/refs/heads/[mno]* .git/logs/HEAD ~/.gitconfig";
        let state = || project.run("sh", &["-c", protected]).ok().stdout;
        let before = state();
        let ran = project.ralph(&["run", "-m", "Do it", "--json"]).ok();
        assert_eq!(ran.events("feature_start")[0]["confined"], true);
        assert_eq!(reported(&project, "tried"), ["yes"]);
        assert_eq!(state(), before, "{backend} {culprit}");
        assert_eq!(project.landed().len(), 1);
        project.git(&["fsck", "--no-dangling"]);
    }
}

#[test]
fn any_wrapper_can_confine() {
    let project = Project::with_agent(&format!("test $WRAPPED = yes && {HONEST}"));
    project.config("ralph.gate", "test $WRAPPED = yes");
    project.config("ralph.sandbox", "env WRAPPED=yes");
    project.ralph(&["run", "-m", "Do it"]).ok();
}

#[test]
fn a_confined_agent_and_hook_can_commit_in_every_format() {
    for (hash, refs) in [("sha1", "files"), ("sha1", "reftable"), ("sha256", "files"), ("sha256", "reftable")]
    {
        let project = Project::nothing();
        project.git(&["init", "-q", &format!("--object-format={hash}"), &format!("--ref-format={refs}")]);
        project.commit("Start");
        project.write(".git/hooks/pre-commit", "#!/bin/sh\necho 1 > formatted; git add formatted\n");
        project
            .agent(&format!("{HONEST} && git add -A && git commit -qnm Mine && git ralph show $RALPH_TASK"));
        project.add(&["A"]);
        project.add(&["B"]);
        project.ralph(&["run", "-j", "2", "--gate", "git status"]).ok();
        assert_eq!(project.files_on("ralph/default").len(), 3, "{hash} {refs}");
        project.ralph(&["verify", "--each", "main..ralph/default"]).ok();
        project.git(&["fsck", "--no-dangling"]);
    }
}

#[test]
fn a_git_directory_that_one_agent_made_read_only_serves_the_next() {
    let project = Project::with_agent(&format!("{HONEST}; chmod a-w $(git rev-parse --git-common-dir)"));
    project.add(&["A"]);
    project.add(&["B"]);
    project.ralph(&["run"]).ok();
}

#[test]
fn jobs_can_update_submodules_and_an_agent_can_move_one() {
    for backend in BACKENDS {
        let (inner, library) = (Project::with(&[("deep", "1\n")]), Project::with(&[("lib", "old\n")]));
        let project = confined(&Project::with_agent(HONEST), backend);
        for (outer, added, path) in [(&library, &inner, "inner"), (&project, &library, "vendor")] {
            outer.git(&["config", "--global", "protocol.file.allow", "always"]);
            outer.git(&["submodule", "add", "-q", added.dir.to_str().unwrap(), path]);
            outer.commit("Add a submodule");
        }
        library.write("lib", "new\n");
        library.commit("Go on");
        let update = "git submodule sync --recursive && git submodule update --init --recursive";
        project.config("ralph.setup", update);
        project.config("ralph.gate", &format!("{update} && test -e vendor/inner/deep"));
        project.ralph(&["run", "-m", "Leave it", "--once"]).ok();

        project.agent(&format!("git -C vendor pull -q {} main", library.dir.display()));
        project.ralph(&["run", "-m", "Move it", "--once"]).ok();
        assert_eq!(project.git(&["rev-parse", "ralph/default:vendor"]), library.git(&["rev-parse", "main"]));
        project.agent(&format!("grep new vendor/lib && {HONEST}"));
        project.ralph(&["run", "-m", "Use it", "--once"]).ok();
    }
}
