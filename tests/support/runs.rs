//! Watching and questioning runs.

use std::{
    fs,
    process::{Child, Stdio},
};

use serde_json::Value;
use tempfile::NamedTempFile;

use super::{BINARY, Project, Ran, eventually, wait::poll};

/// An agent that does any task by writing a file named after it.
pub const HONEST: &str = "echo $RALPH_ATTEMPT > $RALPH_TASK.txt";

/// Shell that waits until the test makes this mark.
pub fn until(mark: &str) -> String {
    poll(&format!("test -e \"$HOME/{mark}\""))
}

impl Project {
    /// Marks are files in HOME, which `RALPH_ALLOW_WRITE` opens to scripts.
    pub fn mark(&self, name: &str) {
        fs::write(self.scratch("home").join(name), "").unwrap();
    }

    pub fn has_mark(&self, name: &str) -> bool {
        self.scratch("home").join(name).exists()
    }

    #[track_caller]
    pub fn await_mark(&self, name: &str) {
        eventually(&format!("there is a mark '{name}'"), || self.has_mark(name));
    }

    /// The lines that scripts have written to a mark.
    pub fn marked(&self, name: &str) -> Vec<String> {
        fs::read_to_string(self.scratch("home").join(name))
            .unwrap_or_default()
            .lines()
            .map(Into::into)
            .collect()
    }

    /// The project with a `git` that runs this script first.
    pub fn before_git(&self, script: &str) -> Self {
        let git = self.run("sh", &["-c", "command -v git"]).ok().out();
        self.write(self.scratch("bin/git"), &format!("#!/bin/sh\n{script}\nexec {git} \"$@\"\n"));
        self.with_env("PATH", format!("{}:{}", self.scratch("bin").display(), self.env["PATH"].display()))
    }

    /// The project with a `git` that kills its caller at this call, counted from 1.
    pub fn killed_at_git_call(&self, call: usize) -> Self {
        // Calls overlap, so each takes its number by making a file that is not there yet.
        let kill = format!(
            "set -C; n=1; until true 2>/dev/null > $HOME/call-$n; do n=$((n + 1)); done
             test $n != {call} || {{ kill -9 $PPID; exit 1; }}"
        );
        self.before_git(&kill).with_env("RALPH_SANDBOX", "off")
    }

    pub fn spawn(&self, args: &[&str]) -> Running {
        let [stdout, stderr] = [(); 2].map(|()| NamedTempFile::new_in(self.scratch("")).unwrap());
        let output = |log: &NamedTempFile| Stdio::from(log.as_file().try_clone().unwrap());
        let child =
            self.command(BINARY, args).stdout(output(&stdout)).stderr(output(&stderr)).spawn().unwrap();
        Running { child, stdout, stderr }
    }

    /// The values of a trailer on a branch, oldest first.
    pub fn trailers(&self, branch: &str, name: &str) -> Vec<String> {
        let format = format!("--format=%(trailers:key={name},valueonly)");
        self.git(&["log", "--reverse", &format, branch]).split_whitespace().map(Into::into).collect()
    }

    /// The tasks that have landed on the default feature, in order.
    pub fn landed(&self) -> Vec<String> {
        self.trailers("ralph/default", "Ralph-Task")
    }

    pub fn files_on(&self, commit: &str) -> Vec<String> {
        self.git(&["ls-tree", "-r", "--name-only", commit]).lines().map(Into::into).collect()
    }

    /// A task's attempts, oldest first.
    pub fn attempts(&self, id: &str) -> Vec<git_ralph::store::record::Attempt> {
        let store = git_ralph::store::Store::open(&git_ralph::git::Repo::open(&self.dir).unwrap());
        store.read().unwrap().attempts(id.parse().unwrap()).unwrap()
    }

    pub fn outcomes(&self, id: &str) -> Vec<String> {
        self.attempts(id).iter().map(|attempt| attempt.outcome.to_string()).collect()
    }
}

impl Ran {
    /// The events of one kind that a run printed as JSON.
    pub fn events(&self, kind: &str) -> Vec<Value> {
        let all = self.stdout.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
        all.filter(|event| event["event"] == kind).collect()
    }
}

/// A command in the background, which does not outlive its test.
pub struct Running {
    pub child: Child,
    stdout: NamedTempFile,
    stderr: NamedTempFile,
}

impl Running {
    /// What it has printed so far.
    pub fn stdout(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.stdout).unwrap()).into_owned()
    }

    pub fn stderr(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.stderr).unwrap()).into_owned()
    }

    pub fn signal(&self, signal: git_ralph::process::Signal) {
        assert!(git_ralph::process::signal(self.child.id(), signal));
    }

    pub fn has_ended(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
    }

    #[track_caller]
    pub fn wait(mut self) -> Ran {
        eventually("the command ends", || self.has_ended());
        Ran { code: self.child.wait().unwrap().code(), stdout: self.stdout(), stderr: self.stderr() }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
