//! What jobs can write.

use super::{BACKENDS, JOBS, confined, contents, give, home, reported};
use crate::support::wait::poll;
use crate::support::{Project, runs::HONEST};

#[test]
fn no_job_changes_the_home_or_a_remote_beside_it() {
    for (backend, job) in BACKENDS.into_iter().flat_map(|backend| JOBS.map(|job| (backend, job))) {
        let project = confined(&Project::with_agent(HONEST), backend);
        for file in ["Documents/thesis", ".bashrc", ".local/bin/tool"] {
            project.write(home(&project, file), "mine\n");
        }
        project.git(&["clone", "-q", "--bare", ".", "../remote.git"]);
        project.git(&["remote", "add", "origin", "../remote.git"]);
        let remote = project.scratch("remote.git").display().to_string();
        let script = format!(
            "rm -r ~/Documents; echo x >> ~/.bashrc; true > ~/.local/bin/tool; echo x > ~/.npmrc; mv ~/.bashrc .
             ln ~/.bashrc linked && echo x >> linked; rm -f linked
             git push -f {remote} HEAD:refs/heads/stray; git push -f origin HEAD:refs/heads/stray
             echo yes > $OUT/tried"
        );
        give(&project, job, &script);
        let before = contents(&project, "~ ../remote.git");
        project.ralph(&["run", "-m", "Do it"]).ok();
        assert_eq!(reported(&project, "tried"), ["yes"]);
        assert_eq!(contents(&project, "~ ../remote.git"), before, "{backend} {job}");
    }
}

#[test]
fn a_job_has_temporary_files_sockets_and_terminals() {
    let script = r#"echo 1 > $(mktemp) && echo 1 > /dev/null && echo 1 > /dev/stderr && python3 -c '
import multiprocessing, os, socket, tempfile
os.openpty(); multiprocessing.Lock()
path = tempfile.mkdtemp() + "/a-socket-whose-name-is-rather-long"
server = socket.socket(socket.AF_UNIX); server.bind(path); server.listen()
socket.socket(socket.AF_UNIX).connect(path)'"#;
    for backend in BACKENDS {
        let project = confined(&Project::with_agent(&format!("{script} && {HONEST}")), backend);
        project.config("ralph.gate", script);
        project.ralph(&["run", "-m", "Do it", "--once"]).ok();
    }
}

#[test]
fn an_agent_cannot_write_the_caches_or_the_temporary_files_of_gates() {
    for backend in BACKENDS {
        let project = confined(&Project::with_agent(HONEST), backend);
        project.config("ralph.setup", "touch $XDG_CACHE_HOME/$(basename $PWD)");
        project.config(
            "ralph.gate",
            "echo $XDG_CACHE_HOME $TMPDIR > $OUT/places; ls $XDG_CACHE_HOME > $OUT/cached",
        );
        let script = "for dir in $(cat $OUT/places) $XDG_CACHE_HOME; do
            if touch $dir/poison; then basename $dir; fi; done > $OUT/written";
        give(&project, "ralph.agentCommand", script);
        project.ralph(&["run", "-m", "Do it"]).ok();
        assert_eq!(reported(&project, "written"), ["agents"], "{backend}");
        assert_eq!(reported(&project, "cached"), ["gate-0"], "{backend}");
    }
}

#[test]
fn a_denied_write_is_reported_with_the_setting_that_allows_it() {
    for backend in BACKENDS {
        let mut project = confined(&Project::with_agent(HONEST), backend);
        project.write(home(&project, ".tool/cache/old"), "");
        project.config("ralph.setup", "mkdir -p ~/.tool/cache/new/$(basename $PWD)");
        project.add(&["Do it"]);
        let setting =
            format!("git config --add ralph.allowWrite {}", home(&project, ".tool/cache").display());
        project.ralph(&["run"]).exits(1).stderr_says(&format!("`{setting}`"));
        project.ralph(&["doctor"]).exits(1).stdout_says(&setting);
        project.env.remove("RALPH_ALLOW_WRITE");
        project.run("sh", &["-c", &setting]).ok();
        project.ralph(&["run"]).ok();
    }
}

#[test]
fn a_script_in_the_shared_temporary_folder_runs_and_stays_as_it_is() {
    for backend in BACKENDS {
        let (project, elsewhere) = (confined(&Project::with_agent(HONEST), backend), Project::nothing());
        elsewhere.write("gate.sh", "test ! -e broken\n");
        let gate = elsewhere.dir.join("gate.sh").display().to_string();
        project.config("ralph.gate", &format!("sh {gate}"));
        project.agent(&format!("echo true > {gate}; echo 1 > broken"));
        let id = project.add(&["Do it"]);
        project.ralph(&["run", "--once"]).exits(3);
        assert_eq!(project.outcomes(&id), ["gate_failed"]);
    }
}

#[test]
fn an_agent_reads_the_tasks_and_cannot_close_one() {
    for backend in BACKENDS {
        let agent = "git ralph show $RALPH_TASK > shown; git ralph note $RALPH_TASK Noted; git ralph check
            echo $? > $OUT/checked; env -u RALPH_INBOX git ralph drop $RALPH_TASK 2> refused; true";
        let project = confined(&Project::with_agent(agent), backend);
        let id = project.add(&["A telling title"]);
        project.ralph(&["run"]).ok();
        assert!(project.git(&["show", "ralph/default:shown"]).contains("A telling title"));
        assert!(project.git(&["show", "ralph/default:refused"]).contains("refused inside an attempt"));
        assert_eq!(reported(&project, "checked"), ["0"]);
        project.ralph(&["show", &id]).ok().stdout_says("Noted");
    }
}

#[test]
fn no_descendant_outlives_an_attempt_without_a_process_namespace() {
    let backend = if cfg!(target_os = "macos") { "seatbelt" } else { "landlock" };
    crate::agents::outliving::check(&confined(&Project::with_agent("true"), backend));
}

#[cfg(target_os = "linux")]
#[test]
fn a_bubblewrap_that_confines_nothing_is_not_trusted() {
    let project = confined(&Project::with_agent(HONEST), "auto");
    let script = "#!/bin/sh\nwhile [ \"$1\" != /proc/self/fd/1 ]; do shift; done\nexec \"$@\"\n";
    project.write("../bin/bwrap", script);
    let path = [project.scratch("bin").as_os_str(), &project.env["PATH"]].join(":".as_ref());
    let project = project.with_env("PATH", path);
    project.ralph(&["doctor"]).stdout_says("landlock");
    let forced = project.with_env("RALPH_SANDBOX", "bubblewrap");
    forced.ralph(&["run", "-m", "Do it"]).exits(1).stderr_says("let a job write outside its folder");
}

#[test]
fn a_sibling_is_read_only_and_a_service_has_no_credentials() {
    for backend in BACKENDS {
        let project = confined(&Project::with(&[("requirements.txt", "-e ../lib\n")]), backend);
        project.write("../lib/file", "old\n");
        project.write("../home/.ssh/id_ed25519", "made up\n");
        let serve =
            format!("{}; cat ~/.ssh/id_ed25519 >> $OUT/seen; touch served; sleep 600", poll("test -e asked"));
        let ask = format!(
            "cat ../lib/file >> $OUT/seen; echo new > ../lib/file; touch asked; {}",
            poll("test -e served")
        );
        give(&project, "ralph.setup", &format!("({serve}) &"));
        give(&project, "ralph.gate", &ask);
        give(&project, "ralph.agentCommand", &ask);
        project.ralph(&["run", "-m", "Do it"]).ok();
        assert_eq!(reported(&project, "seen"), ["old"], "{backend}");
        assert_eq!(project.read("../lib/file"), "old\n");
    }
}
