//! Commands that we read from, or write to, while they run.

use std::{
    env,
    fs::File,
    io::{self, BufRead, BufReader, Read, Seek, Write},
    process::{ChildStdout, Stdio},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use anyhow::{Context, Result, bail};
use signal_hook::consts::SIGINT;

use super::{command::Cmd, spawn::SpawnedProcess};

/// The stdout of a running command, which is killed if this is dropped before its end.
pub struct Streamed {
    line: String,
    spawned: SpawnedProcess,
    stdout: BufReader<ChildStdout>,
    stderr: File,
}

impl Cmd {
    /// Start it, to read what it prints as it comes.
    pub fn stream(&self) -> Result<Streamed> {
        let stderr = tempfile::tempfile()?;
        let mut spawned = self.spawn_with_input(stderr.try_clone()?.into())?;
        let stdout =
            BufReader::with_capacity(1 << 16, spawned.child.stdout.take().context("no pipe to read")?);
        Ok(Streamed { line: self.to_string(), spawned, stdout, stderr })
    }
}

impl Streamed {
    /// Wait for its end, and fail with what it said unless it exits 0.
    pub fn finish(mut self) -> Result<()> {
        io::copy(&mut self.stdout, &mut io::sink())?;
        if !self.spawned.wait()?.success() {
            let mut said = Vec::new();
            self.stderr.rewind()?;
            self.stderr.read_to_end(&mut said)?;
            bail!("'{}' failed: {}", self.line, String::from_utf8_lossy(&said).trim_end());
        }
        Ok(())
    }
}

impl Read for Streamed {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.stdout.read(buffer)
    }
}

impl BufRead for Streamed {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        self.stdout.fill_buf()
    }

    fn consume(&mut self, amount: usize) {
        self.stdout.consume(amount);
    }
}

impl Drop for Streamed {
    fn drop(&mut self) {
        let _ = self.spawned.child.kill().and_then(|()| self.spawned.wait());
    }
}

/// The stdin of a pager. Dropping it waits until the person has quit.
pub struct Pager {
    spawned: SpawnedProcess,
    interrupted: Arc<AtomicBool>,
}

/// Start a pager's command line, with the defaults that git gives it.
pub fn pager(line: &str) -> Result<Pager> {
    let unset = [("LESS", "FRX"), ("LV", "-c")].into_iter().filter(|(name, _)| env::var_os(name).is_none());
    let cmd = unset.fold(Cmd::shell(line), |cmd, (name, value)| cmd.env(name, value));
    let spawned = cmd.spawn(Stdio::piped(), Stdio::inherit(), Stdio::inherit())?;
    // A pager outlives Ctrl-C, and would be left fighting the shell for the terminal if we did not.
    let interrupted = Arc::default();
    signal_hook::flag::register(SIGINT, Arc::clone(&interrupted))?;
    Ok(Pager { spawned, interrupted })
}

impl Write for Pager {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.spawned.child.stdin.as_mut().ok_or(io::ErrorKind::BrokenPipe)?.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Drop for Pager {
    fn drop(&mut self) {
        let _ = self.spawned.wait();
        if self.interrupted.load(Ordering::Relaxed) {
            let _ = signal_hook::low_level::emulate_default_handler(SIGINT);
        }
    }
}
