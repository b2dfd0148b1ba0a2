//! Keeping the machine awake during a run, and deciding who needs to hear that it could not be.

use std::{env, fs, path::Path};

use anyhow::Result;

use crate::{
    process::WakeLock,
    run::{context::Runner, event::Event, status::events_dir},
};

pub fn keep_awake(runner: &Runner) -> Result<Option<WakeLock>> {
    let (events, told) = (runner.events.clone(), events_dir(&runner.repo)?.join("may-sleep"));
    Ok(WakeLock::request(move |granted| {
        let reason = granted.err().map(|error| format!("{error:#}"));
        let warn = reason.as_deref().is_some_and(|reason| should_warn(reason, &told));
        events.emit(Event::KeepAwake { held: reason.is_none(), reason, warn });
    }))
}

/// A laptop's user is warned in every run, and a CI job never. Any other machine may be a server, or a
/// container on a laptop, and there is no telling which. So it is warned once, and `told` keeps the reason.
fn should_warn(reason: &str, told: &Path) -> bool {
    if env::var("CI").is_ok_and(|value| !["", "0", "false"].contains(&value.as_str())) {
        return false;
    }
    let is_news = !fs::read_to_string(told).is_ok_and(|earlier| earlier == reason);
    let _ = fs::write(told, reason);
    is_news || may_be_laptop()
}

/// Any Mac sleeps unless it is set not to. On Linux the sign is a battery.
fn may_be_laptop() -> bool {
    let mut supplies = fs::read_dir("/sys/class/power_supply").into_iter().flatten().flatten();
    cfg!(target_os = "macos")
        || supplies
            .any(|it| fs::read_to_string(it.path().join("type")).is_ok_and(|it| it.trim() == "Battery"))
}
