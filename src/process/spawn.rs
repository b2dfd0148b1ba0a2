//! Starting a child of this process. Every one starts here, so that every one is traced.

use std::{
    io,
    os::unix::process::ExitStatusExt,
    process::{self, Child, Command, ExitStatus},
};

use super::trace::Trace;

pub(super) struct SpawnedProcess {
    pub child: Child,
    /// `None` once its end has been reported.
    trace: Option<Trace>,
}

impl SpawnedProcess {
    pub fn start(command: &mut Command) -> io::Result<Self> {
        let trace = Trace::start(command.get_program(), command.get_args(), command.get_current_dir());
        match command.spawn() {
            Ok(child) => Ok(Self { child, trace: Some(trace) }),
            Err(error) => {
                trace.end("not started");
                Err(error)
            }
        }
    }

    pub fn wait(&mut self) -> io::Result<ExitStatus> {
        self.child.wait().inspect(|&status| report(self.trace.take(), status))
    }

    pub fn wait_with_output(self) -> io::Result<process::Output> {
        self.child.wait_with_output().inspect(|output| report(self.trace, output.status))
    }
}

fn report(trace: Option<Trace>, status: ExitStatus) {
    match (trace, status.code()) {
        (Some(trace), Some(code)) => trace.end(format_args!("exit {code}")),
        (Some(trace), None) => trace.end(format_args!("signal {}", status.signal().unwrap_or_default())),
        (None, _) => {}
    }
}
