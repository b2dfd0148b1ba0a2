use crate::support::{Project, runs::HONEST};

#[test]
fn a_pre_commit_rejection_is_fed_back() {
    let project = Project::with_agent(
        "if grep -q 'no tabs please'; then echo fine > work; else printf '\\tx\\n' > work; fi",
    );
    project
        .write(".git/hooks/pre-commit", "#!/bin/sh\ngrep -q fine work || { echo no tabs please; exit 1; }\n");
    let id = project.add(&["Do it"]);
    project.ralph(&["run"]).ok();
    assert_eq!(project.outcomes(&id), ["hook_rejected", "proven"]);
}

#[test]
fn the_gates_judge_what_a_hook_made_of_the_commit() {
    let project = Project::with_agent(HONEST);
    project.write(".git/hooks/pre-commit", "#!/bin/sh\necho 1 > broken; git add broken\n");
    let id = project.add(&["Do it"]);
    project.ralph(&["run", "--once"]).exits(3);
    assert_eq!(project.outcomes(&id), ["gate_failed"]);
}

#[test]
fn a_hook_may_stash_without_touching_the_users_stash() {
    let project = Project::with_agent(HONEST);
    project.write(
        ".git/hooks/pre-commit",
        "#!/bin/sh\nset -e\ngit stash store $(git stash create)\ngit stash drop\n",
    );
    project.write("README.md", "mine\n");
    project.git(&["stash", "-q"]);
    let stash = project.git(&["stash", "list", "--format=%H"]);
    project.ralph(&["run", "-m", "Do it"]).ok();
    assert_eq!(project.git(&["stash", "list", "--format=%H"]), stash);
    project.git(&["fsck", "--no-dangling"]);
}

#[test]
fn a_rejected_message_stops_the_run_and_the_work_lands_later_unpaid() {
    let project = Project::with_agent(&format!("echo >> $HOME/calls; {HONEST}"));
    project.write(".git/hooks/commit-msg", "#!/bin/sh\necho needs a ticket; exit 1\n");
    project.add(&["Do it"]);
    project.ralph(&["run"]).exits(1).stderr_says("needs a ticket").stderr_says("the work is kept");
    project.write(".git/hooks/commit-msg", "#!/bin/sh\necho 'Ticket: 7' >> $1\n");
    project.ralph(&["run"]).ok();
    assert_eq!(project.trailers("ralph/default", "Ticket"), ["7"]);
    assert_eq!(project.marked("calls").len(), 1);
}

#[test]
fn an_agent_cannot_switch_off_hooks_that_set_up_installed() {
    let project = Project::with(&[(".gitignore", ".hooks\n")]);
    project.config("ralph.gate", "true");
    project.config("core.hooksPath", ".hooks");
    project.agent(&format!("touch $HOME/called; rm -r .hooks; {HONEST}"));
    let id = project.add(&["Do it"]);
    project.ralph(&["run"]).exits(1).stderr_says("core.hooksPath is '.hooks'");
    assert!(!project.has_mark("called"));

    project.config(
        "ralph.setup",
        "mkdir .hooks && printf '#!/bin/sh\\nexit 1\\n' > .hooks/pre-commit && chmod +x .hooks/*",
    );
    project.ralph(&["run", "--once"]).exits(3);
    assert_eq!(project.outcomes(&id), ["hook_rejected"]);
}

#[test]
fn commits_are_signed_where_the_user_signs_rebased_ones_too() {
    let project = Project::with_agent(HONEST);
    let signer = project.scratch("sign");
    let script =
        "#!/bin/sh\ncat > /dev/null\nprintf '\\n[GNUPG:] SIG_CREATED \\n' >&2\necho made-up signature\n";
    project.write(&signer, script);
    project.config("gpg.program", signer.to_str().unwrap());
    project.config("commit.gpgSign", "true");
    project.add(&["A"]);
    project.add(&["B"]);
    project.ralph(&["run", "-j", "2"]).ok();
    for commit in ["ralph/default", "ralph/default^"] {
        assert!(project.git(&["cat-file", "commit", commit]).contains("made-up signature"));
    }
}

#[test]
fn no_identity_costs_no_agent_call() {
    let project = Project::with_agent("touch $HOME/called");
    project.write(project.scratch("home/.gitconfig"), "[user]\nuseConfigOnly = true\n");
    project.ralph(&["run", "-m", "Do it"]).exits(1).stderr_says("git config --global user.email");
    assert!(!project.has_mark("called"));
}

#[test]
fn a_formatter_that_mends_the_files_and_fails_costs_no_attempt() {
    let project = Project::with_agent("echo untidy > work");
    let hook = "#!/bin/sh\ngrep -qx tidy work || { echo tidy > work; touch report; exit 1; }\n";
    project.write(".git/hooks/pre-commit", hook);
    let id = project.add(&["Do it"]);
    project.ralph(&["run"]).ok();
    assert_eq!(project.outcomes(&id), ["proven"]);
    assert_eq!(project.git(&["show", "ralph/default:work"]), "tidy");
    assert_eq!(project.files_on("ralph/default"), ["README.md", "work"]);
}

#[test]
fn a_hook_that_fails_with_the_work_put_aside_loses_none() {
    let project = Project::with_agent("echo new > work; echo edited > README.md");
    project.write(".git/hooks/pre-commit", "#!/bin/sh\ngit reset -q --hard; exit 1\n");
    let id = project.add(&["Do it"]);
    project.ralph(&["run", "--once"]).exits(3);
    project.ralph(&["diff", &id]).ok().stdout_says("+new").stdout_says("+edited");
}

#[test]
fn hooks_and_signing_that_only_the_command_line_asks_for_apply() {
    let project = Project::with_agent(HONEST);
    project.write("../hooks/pre-commit", "#!/bin/sh\nexit 1\n");
    let id = project.add(&["Do it"]);
    let hooks = format!("core.hooksPath={}", project.scratch("hooks").display());
    project.run("git", &["-c", &hooks, "ralph", "run", "--once"]).exits(3);
    assert_eq!(project.outcomes(&id), ["hook_rejected"]);

    project.config("gpg.program", "false");
    project.run("git", &["-c", "commit.gpgSign", "ralph", "run"]).exits(1).stderr_says("gpg");
}

#[test]
fn a_signature_that_never_comes_stops_the_run_with_the_work_kept() {
    let project = Project::with_agent(&format!("echo >> $HOME/calls; {HONEST}"));
    let signer = project.scratch("sign");
    project.write(&signer, "#!/bin/sh\nexec sleep 600\n");
    project.config("gpg.program", signer.to_str().unwrap());
    project.ralph(&["run", "-m", "First"]).ok();
    project.config("commit.gpgSign", "true");
    // The tip has its proof, so no gate runs under this limit.
    project
        .with_env("RALPH_GATE_TIMEOUT", "1s")
        .ralph(&["run", "-m", "Second"])
        .exits(1)
        .stderr_says("not signed in time");
    project.config("commit.gpgSign", "false");
    project.ralph(&["run"]).ok();
    assert_eq!((project.landed().len(), project.marked("calls").len()), (2, 2));
}
