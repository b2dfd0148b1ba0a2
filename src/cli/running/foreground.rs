//! A run in the foreground: its display, the notify command, and questions asked at the terminal.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use anyhow::Result;

use crate::{
    config::Settings,
    error::Exit,
    git::Repo,
    process::Cancel,
    run::{self, Event, Events, Notifier, Presence, RunOptions, Runner},
    threads::Locked,
    ui::{Ui, process_log, run::Display, text},
};

/// Run, and run again for as long as questions are answered at the terminal.
pub fn run_in_foreground(
    ui: &Ui,
    repo: &Repo,
    options: &RunOptions,
    settings: &Settings,
    mut first: Option<Event>,
) -> Result<Exit> {
    let cancel = Cancel::on_signals()?;
    loop {
        let exit = run_once(ui, repo, options, settings, &cancel, first.take())?;
        if exit != Exit::Waiting || !interview(ui, repo, options, &cancel)? {
            return Ok(exit);
        }
    }
}

fn run_once(
    ui: &Ui,
    repo: &Repo,
    options: &RunOptions,
    settings: &Settings,
    cancel: &Cancel,
    first: Option<Event>,
) -> Result<Exit> {
    let presence = Arc::new(Presence::announce(repo)?);
    let _logged = process_log::write_to(&presence.info.events.with_extension("log"))?;
    let log = run::events_dir(repo)?.join("notify.log");
    let notifier = settings
        .notify
        .clone()
        .map(|command| Notifier::start(command, settings.notify_on.clone(), log.clone()))
        .transpose()?;
    let listeners = Arc::new(Mutex::new((Display::new(ui), notifier)));
    let events = Events::new({
        let (presence, listeners) = (presence.clone(), listeners.clone());
        move |event| {
            let (display, notifier) = &mut *listeners.locked();
            let stamped = presence.record(event);
            notifier.iter().for_each(|notifier| notifier.hear(&stamped));
            // The run goes on even if its output cannot be written.
            let _ = display.show(&stamped);
        }
    });
    first.into_iter().for_each(|event| events.emit(event));
    let runner = Runner::new(repo, events, cancel.clone());
    let began_at = runner.store.tip().unwrap_or_default();
    let exit = run::run(&runner, &presence, options, settings);
    presence.leave();
    if let Err(error) = runner.store.tidy(began_at) {
        ui.detail(format_args!("the store was not packed: {error:#}"));
    }
    let notifier = listeners.locked().1.take();
    let undelivered = notifier.map(|notifier| notifier.finish(cancel)).unwrap_or_default();
    if undelivered.failed > 0 {
        let events = text::count(undelivered.failed, "event");
        ui.warn(format_args!(
            "ralph.notify failed on {events}; its last such output is in '{}'",
            log.display()
        ));
    }
    if undelivered.skipped > 0 {
        let events = text::count(undelivered.skipped, "event");
        ui.warn(format_args!(
            "ralph.notify fell behind, and missed {events}; `git ralph tail --json` has them all"
        ));
    }
    exit
}

/// Ask the roles' questions at the terminal. Returns whether any was answered.
fn interview(ui: &Ui, repo: &Repo, options: &RunOptions, cancel: &Cancel) -> Result<bool> {
    // Ctrl-C now only sets a flag, which a blocking read of stdin would not notice, so a thread watches
    // it.
    let over = cancel.child();
    std::thread::spawn({
        let over = over.clone();
        move || {
            over.sleep(Duration::MAX);
            over.signal().map(|signal| std::process::exit(Exit::Signal(signal).code().into()))
        }
    });
    let answered = super::interview::interview(ui, repo, options.feature.as_slice());
    over.cancel();
    answered
}
