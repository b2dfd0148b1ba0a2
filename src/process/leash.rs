//! The runner's end of a [watchdog](super::watchdog), and keeping one from job to job.
//!
//! Making a sandbox takes longer than many a job does, so a slot keeps its watchdog.

use std::{
    fmt,
    io::{self, Read},
    net::Shutdown,
    os::{
        fd::{BorrowedFd, OwnedFd},
        unix::net::UnixStream,
    },
    process::{Child, Stdio},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    thread,
};

use anyhow::{Context, Result};
use rustix::process::{Pid, kill_process, kill_process_group};

use super::{
    Scope, Signal,
    family::Family,
    job::{Job, send_interrupt},
    launcher::Launched,
    myself,
};
use crate::error::Problem;

/// Where a watchdog waits for its next job. It ends when the last clone is dropped.
#[derive(Clone, Default)]
pub struct Kennel(Arc<Mutex<Option<Leash>>>);

impl Kennel {
    /// The waiting watchdog, if it is still right for the scope, or else a new one.
    pub(super) fn take(&self, scope: &Scope) -> Result<Leash> {
        let mut waiting = self.waiting().take();
        let fit = waiting.take_if(|leash| leash.is_fit_for(scope));
        fit.map_or_else(|| Leash::new(scope).context("cannot start a watchdog"), Ok)
    }

    pub(super) fn put_back(&self, leash: Leash) {
        *self.waiting() = Some(leash).filter(|leash| !leash.is_cut);
    }

    fn waiting(&self) -> MutexGuard<'_, Option<Leash>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl fmt::Debug for Kennel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Kennel")
    }
}

/// Dropping it kills the job, if there is one, and waits until that is done.
pub(super) struct Leash {
    /// `None` once it has ended.
    child: Option<Child>,
    socket: UnixStream,
    /// The name of a variable that its jobs have.
    mark: String,
    /// `None` outside a sandbox.
    sandbox: Option<Launched>,
    has_job: bool,
    /// It takes no further order.
    is_cut: bool,
}

impl Leash {
    fn new(scope: &Scope) -> io::Result<Self> {
        let mark = format!("RALPH_JOB_{:016X}", fastrand::u64(..));
        let sandbox = Launched::record(&scope.launcher);
        let (socket, far_end) = UnixStream::pair()?;
        let mut command = myself::as_watchdog(scope, &mark)?;
        let child = command.stdin(OwnedFd::from(far_end)).stderr(Stdio::piped()).spawn()?;
        Ok(Self { child: Some(child), socket, mark, sandbox, has_job: false, is_cut: false })
    }

    fn is_fit_for(&mut self, scope: &Scope) -> bool {
        let is_same_sandbox = match (&self.sandbox, Launched::record(&scope.launcher)) {
            (Some(made), Some(wanted)) => made.is_same_as(&wanted),
            (made, wanted) => made.is_none() && wanted.is_none(),
        };
        is_same_sandbox && self.child.as_mut().is_some_and(|child| matches!(child.try_wait(), Ok(None)))
    }

    /// `files` are the job's three streams, and then the locks to hold for it.
    pub fn start(&mut self, mut job: Job, files: &[BorrowedFd]) -> Result<()> {
        job.env.push((self.mark.as_str().into(), "1".into()));
        job.send(&self.socket, files)?;
        self.has_job = true;
        Ok(())
    }

    /// Becomes readable when the job has ended.
    pub fn socket(&self) -> &UnixStream {
        &self.socket
    }

    /// Do as Ctrl-C would.
    pub fn interrupt(&self) {
        let _ = send_interrupt(&self.socket);
    }

    pub fn kill_job(&mut self) {
        self.is_cut = true;
        let _ = self.socket.shutdown(Shutdown::Write);
        let _ = self.child.as_ref().map(Pid::from_child).map(|child| match self.sandbox {
            // Bubblewrap may be stuck. A watchdog that has started has left its group.
            Some(_) => kill_process_group(child, Signal::KILL),
            // The job may have stopped it.
            None => kill_process(child, Signal::CONT),
        });
    }

    /// The job's exit code, or `None` if the watchdog was killed, which leaves its work to us.
    pub fn wait(&mut self) -> Result<Option<i32>> {
        let mut code = [0];
        self.has_job = false;
        if self.socket.read_exact(&mut code).is_ok() {
            return Ok(Some(u8::from_le_bytes(code).into()));
        }
        self.is_cut = true;
        let output = self.child.take().map(Child::wait_with_output).transpose();
        Family::Marked(self.mark.clone()).kill(|| false);
        let said = output?.map(|output| output.stderr).unwrap_or_default();
        match String::from_utf8_lossy(&said).trim() {
            "" => Ok(None),
            said => Err(Problem::new(format!("the watchdog failed: {said}"))
                .hint("`git ralph doctor` checks the sandbox")
                .into()),
        }
    }
}

impl Drop for Leash {
    fn drop(&mut self) {
        if self.has_job {
            self.kill_job();
            let _ = self.wait();
        }
        // It holds nothing now, and taking a sandbox down is slow.
        if let Some(mut child) = self.child.take() {
            let _ = thread::Builder::new().spawn(move || child.wait());
        }
    }
}
