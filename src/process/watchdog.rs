//! The process between the runner and a job, which outlives both to kill whatever the job started.
//!
//! Its stdin is a socket to the runner, on which it gets the job's input, then the locks to hold,
//! and perhaps an interrupt. When the socket closes, on purpose or because the runner was killed,
//! or when the job ends, it kills the job's family. Then it exits as the job did.

use std::{
    ffi::OsString,
    io::{self, Read, Write},
    net::Shutdown,
    os::{
        fd::{AsFd, AsRawFd, OwnedFd, RawFd},
        unix::{net::UnixStream, process::CommandExt},
    },
    process::{Child, ExitCode, Stdio},
    sync::{
        Arc,
        mpsc::{self, Receiver, RecvTimeoutError, Sender},
    },
    thread,
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use rustix::{
    io::Errno,
    process::{Pid, WaitOptions, kill_process_group, wait, waitpid},
};
use sendfd::{RecvWithFd, SendWithFd};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use super::{Cmd, Confinement, Scope, Signal, confinement::confine, family::Family, myself};

const HOLD: u8 = b'h';
const INTERRUPT: u8 = b'i';
/// Bubblewrap would die of an interrupt, and take the job with it at once.
const INTERRUPT_BELOW_JOB: u8 = b'b';
const MOST_LOCKS: usize = 32;

/// The runner's end. Dropping it kills the job, and waits until that is done.
pub(super) struct Watchdog {
    child: Child,
    socket: UnixStream,
    mark: String,
    interrupt: u8,
}

impl Watchdog {
    /// Start a job. Also returns its stdout and stderr.
    pub fn start(cmd: &Cmd, scope: &Scope) -> Result<(Self, [OwnedFd; 2])> {
        ensure!(scope.locks.len() <= MOST_LOCKS, "a watchdog cannot hold {} locks", scope.locks.len());
        let mark = format!("RALPH_JOB_{:016X}", fastrand::u64(..));
        let (socket, far_end) = UnixStream::pair()?;
        let ((stdout, stdout_end), (stderr, stderr_end)) = (io::pipe()?, io::pipe()?);
        let job = confine(cmd, scope)?.env(&mark, "1");
        let child = myself::around(&job, [myself::badge(&scope.owner), mark.clone().into()])?
            .stdin(OwnedFd::from(far_end))
            .stdout(stdout_end)
            .stderr(stderr_end)
            .spawn();
        let dir = job.dir.unwrap_or_default();
        let child = child.with_context(|| format!("{} in '{}'", cmd.cannot_start(), dir.display()))?;
        let in_bubblewrap = scope.confinement == Confinement::Bubblewrap;
        let interrupt = if in_bubblewrap { INTERRUPT_BELOW_JOB } else { INTERRUPT };
        let mut watchdog = Self { child, socket, mark, interrupt };
        // If it has gone already, its exit code says why.
        let _ = watchdog.brief(cmd.input.as_deref().unwrap_or_default(), scope);
        Ok((watchdog, [stdout.into(), stderr.into()]))
    }

    fn brief(&mut self, input: &[u8], scope: &Scope) -> io::Result<()> {
        self.socket.write_all(&[&(input.len() as u64).to_le_bytes(), input].concat())?;
        let locks: Vec<RawFd> = scope.locks.iter().map(|lock| lock.as_raw_fd()).collect();
        if !locks.is_empty() {
            self.socket.send_with_fd(&[HOLD], &locks)?;
        }
        Ok(())
    }

    /// Becomes readable when the watchdog has ended.
    pub fn socket(&self) -> &UnixStream {
        &self.socket
    }

    /// Do as Ctrl-C would.
    pub fn interrupt(&mut self) {
        let _ = self.socket.write_all(&[self.interrupt]);
    }

    pub fn kill_job(&mut self) {
        let _ = self.socket.shutdown(Shutdown::Write);
        // The job may have stopped it.
        let _ = rustix::process::kill_process(Pid::from_child(&self.child), Signal::CONT);
    }

    /// The job's exit code, or `None` if the watchdog was killed, which leaves its work to us.
    pub fn wait(&mut self) -> io::Result<Option<i32>> {
        let code = self.child.wait()?.code();
        if code.is_none() {
            kill_marked(&Family::Marked(self.mark.clone()));
        }
        Ok(code)
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        if let Ok(None) = self.child.try_wait() {
            self.kill_job();
            let _ = self.wait();
        }
    }
}

enum Event {
    JobEnded(u8),
    Interrupt { spare_job: bool },
    RunnerLeft,
    NoChildLeft,
}

/// Be the watchdog. The arguments are the mark, the program and its arguments.
pub(super) fn serve(mut args: impl Iterator<Item = OsString>) -> Result<ExitCode> {
    // A handler keeps us alive, and unlike an ignored signal it is not passed on to the job.
    for signal in [SIGINT, SIGTERM, SIGHUP] {
        signal_hook::flag::register(signal, Arc::default())?;
    }
    let family = Family::found(args.next().unwrap_or_default().to_string_lossy().into_owned());
    let socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let input = read_input(&socket)?;

    let mut command = myself::job(args)?;
    command.process_group(0).stdin(if input.is_empty() { Stdio::null() } else { Stdio::piped() });
    let mut job =
        command.spawn().with_context(|| format!("cannot start '{}'", command.get_program().display()))?;
    if let Some(mut pipe) = job.stdin.take() {
        thread::spawn(move || pipe.write_all(&input));
    }

    let (pid, adopts) = (Pid::from_child(&job), matches!(family, Family::Adopted));
    let (sender, events) = mpsc::channel();
    let reaper = sender.clone();
    thread::spawn(move || reap(pid, adopts, &reaper));
    // Only now are the locks received, so the job cannot have inherited them.
    thread::spawn(move || listen(&socket, &sender));

    let code = loop {
        match events.recv()? {
            Event::Interrupt { spare_job } => _ = family.signal(Signal::INT, spare_job.then(|| job.id())),
            Event::JobEnded(code) => break code,
            Event::RunnerLeft | Event::NoChildLeft => break 128 + 9,
        }
    };
    let _ = kill_process_group(pid, Signal::KILL);
    if adopts {
        kill_adopted(&family, &events)
    } else {
        kill_marked(&family)
    }
    Ok(code.into())
}

fn read_input(mut socket: &UnixStream) -> io::Result<Vec<u8>> {
    let mut length = [0; 8];
    socket.read_exact(&mut length)?;
    let mut input = Vec::new();
    socket.take(u64::from_le_bytes(length)).read_to_end(&mut input)?;
    Ok(input)
}

fn listen(socket: &UnixStream, events: &Sender<Event>) {
    loop {
        let mut order = [0];
        // The locks stay open until this process ends.
        match socket.recv_with_fd(&mut order, &mut [0; MOST_LOCKS]) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Ok((1, _)) if order == [HOLD] => {}
            Ok((1, _)) => _ = events.send(Event::Interrupt { spare_job: order == [INTERRUPT_BELOW_JOB] }),
            _ => break,
        }
    }
    _ = events.send(Event::RunnerLeft);
}

fn reap(job: Pid, adopts: bool, events: &Sender<Event>) {
    loop {
        match if adopts { wait(WaitOptions::empty()) } else { waitpid(Some(job), WaitOptions::empty()) } {
            Ok(Some((pid, status))) if pid == job => {
                let code = status.exit_status().or(status.terminating_signal().map(|signal| 128 + signal));
                _ = events
                    .send(Event::JobEnded(code.and_then(|code| code.try_into().ok()).unwrap_or(u8::MAX)));
            }
            Ok(_) | Err(Errno::INTR) => {}
            Err(_) => break,
        }
    }
    _ = events.send(Event::NoChildLeft);
}

/// How long to let the killed die before looking again.
const PAUSE: Duration = Duration::from_millis(5);

/// Usually no child is left, and the process table is never read.
fn kill_adopted(family: &Family, events: &Receiver<Event>) {
    while !matches!(events.recv_timeout(PAUSE), Ok(Event::NoChildLeft) | Err(RecvTimeoutError::Disconnected))
    {
        let reached = family.signal(Signal::KILL, None);
        if reached.living == 0 && reached.refused > 0 {
            return;
        }
    }
}

fn kill_marked(family: &Family) {
    while family.signal(Signal::KILL, None).living > 0 {
        thread::sleep(PAUSE);
    }
}
