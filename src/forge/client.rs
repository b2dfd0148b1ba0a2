//! Calling a forge's API through `gh api` or `glab api`, which take the same arguments.

use std::{cell::RefCell, collections::HashMap};

use anyhow::{Context, Result, bail};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::{
    error::Problem,
    process::{Cmd, Output, Timeout},
    store::redact,
};

pub struct ApiClient {
    /// The client's `api` command, aimed at one host.
    command: Cmd,
    program: &'static str,
    timeout: Timeout,
    writers: RefCell<HashMap<String, bool>>,
}

impl ApiClient {
    pub fn new(program: &'static str, timeout: Timeout, aim: impl FnOnce(Cmd) -> Cmd) -> Self {
        Self { command: aim(Cmd::new(program).arg("api")), program, timeout, writers: RefCell::default() }
    }

    pub fn request(&self, path: &str) -> Cmd {
        self.command.clone().arg(path)
    }

    pub fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        self.parse(&self.run(&self.request(path))?)
    }

    /// Every page of an answer. The clients print one JSON value after another.
    pub fn pages<T: DeserializeOwned>(&self, request: Cmd) -> Result<Vec<T>> {
        let output = self.run(&request.arg("--paginate"))?;
        let pages = serde_json::Deserializer::from_slice(&output.stdout).into_iter();
        pages.collect::<Result<_, _>>().with_context(|| self.unreadable())
    }

    pub fn list<T: DeserializeOwned>(&self, path: &str) -> Result<Vec<T>> {
        Ok(self.pages::<Vec<T>>(self.request(path))?.into_iter().flatten().collect())
    }

    /// The body goes through stdin, where the client gives no meaning to a leading `@` or to `{owner}`.
    pub fn send(&self, method: &str, path: &str, body: &Value) -> Result<Output> {
        let options = ["--method", method, "--header", "Content-Type: application/json", "--input", "-"];
        self.run(&self.request(path).args(options).input(body.to_string()))
    }

    /// Whether the record of a user's access, at `path`, lets them write. One who has none is not found.
    pub fn can_write(&self, path: &str, allows: fn(&Value) -> bool) -> Result<bool> {
        if let Some(&known) = self.writers.borrow().get(path) {
            return Ok(known);
        }
        let output = self.output(&self.request(path))?;
        let can_write = !output.stderr.contains("HTTP 404") && allows(&self.parse(&self.checked(output)?)?);
        self.writers.borrow_mut().insert(path.into(), can_write);
        Ok(can_write)
    }

    pub fn run(&self, command: &Cmd) -> Result<Output> {
        self.checked(self.output(command)?)
    }

    pub fn parse<T: DeserializeOwned>(&self, output: &Output) -> Result<T> {
        serde_json::from_slice(&output.stdout).with_context(|| self.unreadable())
    }

    fn output(&self, command: &Cmd) -> Result<Output> {
        answer_of(self.program, command, &self.timeout)
    }

    fn checked(&self, output: Output) -> Result<Output> {
        if !output.succeeded() {
            let said = redact(&output.stderr).split_whitespace().collect::<Vec<_>>().join(" ");
            let (program, prefix) = (self.program, format!("{}: ", self.program));
            let failed = Problem::new(format!("{program} failed: {}", said.trim_start_matches(&prefix)));
            bail!(failed.hint(format!("check `{program} auth status`")));
        }
        Ok(output)
    }

    fn unreadable(&self) -> String {
        format!("cannot read what {} answered", self.program)
    }
}

/// What a client printed, however it ended, unless it has to be stopped.
pub fn answer_of(program: &str, command: &Cmd, timeout: &Timeout) -> Result<Output> {
    let stopped = || {
        Problem::new(format!("{program} did not answer in {}", humantime::format_duration(timeout.limit)))
            .hint("try again, or allow it longer with `git config ralph.remoteTimeout 15m`")
    };
    Ok(command.output_within(timeout)?.ok_or_else(stopped)?)
}
