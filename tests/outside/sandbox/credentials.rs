//! Which jobs get which credentials. All of them are made up.

use std::os::unix::net::UnixListener;

use git_ralph::process::Restriction;

use super::{BACKENDS, JOBS, confined, give, home, reported};
use crate::support::{BINARY, Project, runs::HONEST};

/// What one kind of job prints, under each back end.
fn seen_by(job: &str, script: &str, prepare: impl Fn(Project) -> Project) -> [String; BACKENDS.len()] {
    BACKENDS.map(|backend| {
        let project = prepare(confined(&Project::with_agent(HONEST), backend));
        give(&project, job, &format!("({script}) >> $OUT/seen 2> /dev/null"));
        project.ralph(&["run", "-m", "Do it"]).ok();
        reported(&project, "seen").join(" ")
    })
}

#[test]
fn each_kind_of_job_has_only_its_own() {
    let files =
        [".ssh/id_ed25519", ".aws/credentials", ".codex/auth.json", ".mozilla/cookies", "notes", "key.json"];
    let variables = ["ANTHROPIC_API_KEY", "NPM_TOKEN", "STRIPE_SECRET_KEY", "CACHE", "ORDINARY"];
    let script = format!(
        r#"cd; for file in {}; do grep -q made-up $file && echo $file; done
           for name in {}; do printenv $name > /dev/null && echo $name; done
           cat /proc/*/environ | grep -aq STRIPE_SECRET_KEY= && echo leaked"#,
        files.join(" "),
        variables.join(" ")
    );
    let prepare = |project: Project| {
        files.iter().for_each(|file| project.write(home(&project, file), "made-up\n"));
        let project = variables.iter().fold(project, |project, name| project.with_env(name, "made-up"));
        let project = project.with_env("GOOGLE_APPLICATION_CREDENTIALS", home(&project, "key.json"));
        project.with_env("CACHE", "redis://:made-up@example.invalid")
    };
    let gate = "ORDINARY notes";
    let expected =
        ["ANTHROPIC_API_KEY ORDINARY notes", gate, ".ssh/id_ed25519 NPM_TOKEN ORDINARY notes", gate];
    for (job, expected) in JOBS.into_iter().zip(expected) {
        assert_eq!(seen_by(job, &script, prepare), [expected; BACKENDS.len()], "{job}");
    }
}

#[test]
fn a_credential_is_let_through_only_by_name() {
    let script = "cat ~/.ssh/known_hosts ~/.ssh/id_ed25519 ~/.aws/credentials; echo $A_TOKEN $B_TOKEN";
    let seen = seen_by("ralph.gate", script, |project| {
        for (file, text) in
            [(".ssh/known_hosts", "hosts\n"), (".ssh/id_ed25519", "key\n"), (".aws/credentials", "aws\n")]
        {
            project.write(home(&project, file), text);
        }
        project.config("ralph.allowEnv", "A_TOKEN");
        project
            .with_env("RALPH_ALLOW_READ", "~:~/.ssh/known_hosts")
            .with_env("A_TOKEN", "a")
            .with_env("B_TOKEN", "b")
    });
    assert_eq!(seen, ["a hosts"; BACKENDS.len()]);
}

#[test]
fn settings_with_a_secret_in_them_still_apply_without_it() {
    let script = "grep 'made-u[p]' ~/.npmrc ~/.gitconfig $REAL/.git/config; git config -l | grep 'made-u[p]'
        npm config get registry; git config user.name; git ralph list | grep -o 'Do it'";
    let seen = seen_by("ralph.agentCommand", script, |project| {
        let npmrc = "registry=https://example.invalid/\n//example.invalid/:_authToken=made-up\n";
        project.write(home(&project, ".npmrc"), npmrc);
        project.git(&["config", "--global", "github.token", "made-up"]);
        project.config("http.https://example.invalid/.extraheader", "AUTHORIZATION: basic made-up");
        project.with_env("REAL", &project.dir)
    });
    assert_eq!(seen, ["Do it Test https://example.invalid/"; BACKENDS.len()]);
}

#[test]
fn only_set_up_reaches_the_ssh_agent_and_no_job_a_container_engine() {
    let sockets = Project::nothing();
    let _listeners =
        ["agent", "engine", "database"].map(|name| UnixListener::bind(sockets.dir.join(name)).unwrap());
    let connect = "import socket, sys; socket.socket(socket.AF_UNIX).connect(sys.argv[1])";
    let script = format!(
        "cd {}; for name in agent engine database; do python3 -c '{connect}' $name && echo $name; done",
        sockets.dir.display()
    );
    let prepare = |project: Project| {
        let engine = format!("unix://{}/engine", sockets.dir.display());
        project
            .with_env("RALPH_ALLOW_READ", sockets.dir.join("database"))
            .with_env("SSH_AUTH_SOCK", sockets.dir.join("agent"))
            .with_env("DOCKER_HOST", engine)
    };
    for (job, expected) in [("ralph.agentCommand", "database"), ("ralph.setup", "agent database")] {
        let under_landlock = if Restriction::covers_sockets() { expected } else { "agent database engine" };
        let expected = BACKENDS.map(|backend| if backend == "landlock" { under_landlock } else { expected });
        assert_eq!(seen_by(job, &script, prepare), expected, "{job}");
    }
}

/// Only the command's own thread is traced, which asks the kernel for Landlock's version and is told of an older one.
#[test]
fn a_landlock_that_cannot_hide_a_live_socket_is_not_chosen_unasked() {
    let project = Project::with_agent(&format!("touch ~/called; {HONEST}"));
    project.write(project.scratch("bin/bwrap"), "#!/bin/sh\nexit 1\n");
    let path = format!("{}:{}", project.scratch("bin").display(), project.env["PATH"].display());
    let socket = project.scratch("engine");
    let _listener = UnixListener::bind(&socket).unwrap();
    let project =
        project.with_env("PATH", path).with_env("DOCKER_HOST", format!("unix://{}", socket.display()));
    let run = |project: &Project, sandbox: &str| {
        let older = ["-o", "/dev/null", "-e", "inject=landlock_create_ruleset:retval=6", BINARY, "run"];
        project.with_env("RALPH_SANDBOX", sandbox).run("strace", &older)
    };
    project.add(&["Do it"]);
    let named = format!("'{}'", socket.display());
    run(&project, "auto").exits(1).stderr_says(&named).stderr_says("git config ralph.sandbox landlock");
    assert!(!project.has_mark("called"));
    run(&project, "landlock").ok().stderr_says("cannot keep a job from sockets");

    // The machine may have other sockets, for which it still refuses.
    project.add(&["Do more"]);
    let allowed = run(&project.with_env("RALPH_ALLOW_READ", &socket), "auto");
    assert!(!allowed.stderr.contains(&named), "{allowed}");
}

#[test]
fn a_job_that_misses_a_credential_is_told_why_and_no_command_hands_it_over() {
    for backend in BACKENDS {
        let project = confined(&Project::with_agent(HONEST), backend).with_env("DB_PASSWORD", "made-up");
        project.write(home(&project, ".kube/config"), "made-up\n");
        project.config("ralph.gate", "test ! -e *.txt || { cat ~/.kube/config; set -u; echo $DB_PASSWORD; }");
        let ran = project.ralph(&["run", "-m", "Do it", "--once"]).exits(3);
        let hidden = home(&project, ".kube");
        let ran =
            ran.stderr_says("withholds DB_PASSWORD").stderr_says(&format!("hides '{}'", hidden.display()));
        assert!(ran.stderr.contains("ralph.allowRead") && !ran.stderr.contains("git config --add"), "{ran}");

        for file in [".ssh/made-up", ".bashrc", ".config/git/config"] {
            project.write(home(&project, file), "");
            project.agent(&format!("cat ~/{file}; echo >> ~/{file}; exit 1"));
            let ran = project.ralph(&["run", "-m", file, "--once"]).exits(3).stderr_says("note: the sandbox");
            assert!(!ran.stderr.contains("git config --add"), "{ran}");
        }
    }
}

#[test]
fn a_commit_with_hooks_is_signed_with_a_key_that_they_cannot_read() {
    for backend in BACKENDS {
        let project = confined(&Project::with_agent(HONEST), backend);
        project.run("sh", &["-c", "mkdir ~/.ssh && ssh-keygen -q -t ed25519 -N '' -f ~/.ssh/made-up"]).ok();
        for (key, value) in
            [("gpg.format", "ssh"), ("commit.gpgSign", "true"), ("user.signingKey", "~/.ssh/made-up")]
        {
            project.config(key, value);
        }
        project.write(".git/hooks/commit-msg", "#!/bin/sh\n! cat ~/.ssh/made-up && echo 'Ticket: 7' >> $1\n");
        project.ralph(&["run", "-m", "Do it"]).ok();
        let commit = project.git(&["cat-file", "commit", "ralph/default"]);
        assert!(commit.contains("BEGIN SSH SIGNATURE") && commit.contains("Ticket: 7"), "{commit}");
    }
}

#[test]
fn ssh_accepts_the_systems_settings() {
    let script = "ssh -F /etc/ssh/ssh_config -G example.invalid | grep ^hostname";
    assert_eq!(
        seen_by("ralph.setup", script, |project| project),
        ["hostname example.invalid"; BACKENDS.len()]
    );
}

#[cfg(target_os = "linux")]
#[test]
fn yarn_starts_under_bubblewrap_although_its_settings_hold_a_token() {
    let project = confined(&Project::with_agent(HONEST), "bubblewrap");
    project.write(home(&project, ".npmrc"), "//example.invalid/:_authToken=made-up\n");
    project.config("ralph.gate", "yarn --offline config list > $OUT/seen");
    project.ralph(&["run", "-m", "Do it", "--once"]).ok();
    assert!(!reported(&project, "seen").concat().contains("made-up"));
}

#[test]
fn the_secrets_in_your_checkout_are_hidden_unless_they_are_included() {
    for backend in BACKENDS {
        let project = confined(&Project::with_agent(HONEST), backend);
        project.write("apps/api/main.py", "\n");
        project.commit("Add a service");
        project.write(".git/info/exclude", ".env*\n");
        project.write("apps/api/.env", "API_TOKEN=made-up-nested\n");
        project.write(".env.production", "API_TOKEN=made-up-live\n");
        project.write(".env.test", "API_TOKEN=made-up-test\n");
        project.write(".worktreeinclude", ".env.test\n");
        let script = format!(
            "cat {0}/.env.production {0}/apps/api/.env {0}/README.md .env.test >> $OUT/read",
            project.dir.display()
        );
        ["ralph.agentCommand", "ralph.gate"].iter().for_each(|job| give(&project, job, &script));
        project.ralph(&["run", "-m", "Do it"]).ok();
        assert_eq!(reported(&project, "read"), ["A project.", "API_TOKEN=made-up-test"], "{backend}");
    }
}
