//! Waiting, always with a deadline, so that a hang is a failed test and not a suite that never ends.

use std::{
    fs::File,
    sync::mpsc,
    thread,
    time::{Duration, Instant},
};

/// Far longer than anything should take, even on a busy machine.
pub const DEADLINE: Duration = Duration::from_secs(300);

/// Wait for something to become true.
#[track_caller]
pub fn eventually(what: &str, mut is_true: impl FnMut() -> bool) {
    let deadline = Instant::now() + DEADLINE;
    while !is_true() {
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        thread::sleep(Duration::from_millis(10));
    }
}

/// Make a blocking call. Returns `None` if it has not returned by the deadline.
pub fn in_time<T: Send + 'static>(call: impl FnOnce() -> T + Send + 'static) -> Option<T> {
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || sender.send(call()).ok());
    receiver.recv_timeout(DEADLINE).ok()
}

/// Lock a file the moment that its holder lets go. It stays locked until the result is dropped.
#[track_caller]
pub fn lock(file: File) -> File {
    in_time(move || file.lock().map(|()| file)).expect("gave up waiting for a lock").unwrap()
}

/// Shell that waits until a command succeeds, and exits the script if it never does.
pub fn poll(command: &str) -> String {
    let most = DEADLINE.as_millis() / 20;
    format!(
        "polls=0; until {command}; do polls=$((polls + 1)); test $polls -lt {most} || exit 1; sleep 0.02; done"
    )
}

/// Test a time limit on a job that has really started. On a busy machine a short limit can run out
/// before the job's first command, which would prove nothing. So `has_started` is given longer and
/// longer limits, until it returns true.
#[track_caller]
pub fn with_growing_limit(mut limit: Duration, mut has_started: impl FnMut(Duration) -> bool) {
    while !has_started(limit) {
        limit *= 2;
        assert!(limit < DEADLINE / 4, "the job never started");
    }
}
