//! The questions of `git ralph review` at a terminal.

use std::io::{self, Write};

use anyhow::Result;
use console::{Key, Term, style};

use crate::{
    audit::review::{Review, ReviewEntry},
    cli::running,
    config::Flags,
    error::Problem,
    graph::TaskId,
    hash::Digest,
    process::Cancel,
    run::{self, Rejection, Runner},
    store::Store,
    ui::{self, Ui, audit::review, text},
};

const HELP: &str = "\
a - approve its concerns, or accept it if it has none
r - reject it: take the commit out, and send the task back with a comment
d - drop it: take the commit out, and end the task
s - skip it, to decide later
v - view all of its change
b - go back to the one before
q - quit, keeping what you have decided";

const DROPPED: &str = "dropped in review";

enum Answer {
    Decide(Decision),
    Skip,
    Back,
    Quit,
}

#[derive(Clone, PartialEq)]
enum Decision {
    Approve,
    SendBack { comment: String },
    Drop,
}

/// Each decision is recorded at once. The commits behind rejected ones are replayed once, at the end of
/// their feature, so that nobody waits for gates between two questions.
pub fn walk(ui: &Ui, store: &Store, reviews: &[Review]) -> Result<()> {
    store.refuse_in_attempt()?;
    // Signals are left alone, so that Ctrl-C ends a comment as well. Any step may be killed.
    let walk = Walk { ui, runner: running::runner_with(ui, store.repo(), Cancel::default()) };
    for one in reviews {
        review::write_overview(&mut io::stdout(), one)?;
        let (decisions, wants_more) = walk.through(one)?;
        if decisions.iter().flatten().any(|decision| *decision != Decision::Approve) {
            ui.say("\nproving again any commits after the work that was taken out");
        }
        run::replay(&walk.runner, &one.feature, &Flags::default())?;
        ui.say(tally(&decisions));
        review::write_needs(&mut io::stdout(), one)?;
        ui::run::hint_next_step(ui, &store.read()?, &one.feature)?;
        if !wants_more {
            break;
        }
    }
    Ok(())
}

struct Walk<'a> {
    ui: &'a Ui,
    runner: Runner,
}

impl Walk<'_> {
    /// Returns what was decided on each entry, and false if the person quit.
    fn through(&self, review: &Review) -> Result<(Vec<Option<Decision>>, bool)> {
        let entries: Vec<_> = review.undecided().filter_map(|it| Some((it, it.task?, it.shown?))).collect();
        let (mut decisions, mut at, mut drawn) = (vec![None; entries.len()], 0, None);
        while let Some(&(entry, task, shown)) = entries.get(at) {
            // Drawing it again would scroll an error away.
            if drawn.replace(at) != Some(at) {
                review::write_entry(&mut io::stdout().lock(), entry, at + 1, entries.len())?;
            }
            match self.ask(entry, task)? {
                Answer::Quit => break,
                Answer::Skip => at += 1,
                Answer::Back => {
                    let is_there = |&at: &usize| matches!(decisions[at], None | Some(Decision::Approve));
                    at = (0..at).rfind(is_there).unwrap_or(at);
                }
                Answer::Decide(decision) if decisions[at].as_ref() == Some(&decision) => at += 1,
                Answer::Decide(decision) => match self.carry_out(&decision, task, shown) {
                    Ok(()) => (decisions[at], at) = (Some(decision), at + 1),
                    // The others can still be decided, and so can this one in another way.
                    Err(error) => self.ui.error(&Problem::of(&error)),
                },
            }
        }
        Ok((decisions, at == entries.len()))
    }

    fn carry_out(&self, decision: &Decision, task: TaskId, shown: Digest) -> Result<()> {
        let rejection = match decision {
            Decision::Approve => return run::approve(&self.runner.store, task, shown).map(drop),
            Decision::SendBack { comment } => Rejection::SendBack(comment),
            Decision::Drop => Rejection::Drop(DROPPED),
        };
        let rejected = run::reject_without_replay(&self.runner, task, rejection)?;
        self.ui.say(ui::tasks::describe_rejected(&rejected));
        Ok(())
    }

    fn ask(&self, entry: &ReviewEntry, task: TaskId) -> Result<Answer> {
        let first = if entry.concerns.is_empty() { "[a]ccept" } else { "[a]pprove" };
        let choices = format!("{first} [r]eject [d]rop [s]kip [v]iew [b]ack [q]uit [?]");
        loop {
            // A long change has scrolled the heading away.
            let room = text::columns(&Term::stdout()).unwrap_or(80).saturating_sub(10);
            let (task, title) = (style(task).yellow(), text::clip(&entry.title, room));
            show(&format!("\n{task}  {title}\n{} ", style(&choices).blue().bold()))?;
            return Ok(match read_key()? {
                'a' | 'y' => Answer::Decide(Decision::Approve),
                'r' => match read_comment()? {
                    Some(comment) => Answer::Decide(Decision::SendBack { comment }),
                    None => continue,
                },
                'd' => Answer::Decide(Decision::Drop),
                's' | 'n' => Answer::Skip,
                'b' => Answer::Back,
                'q' => Answer::Quit,
                'v' => {
                    // Leaving the pager early closes its pipe, which is no error.
                    let _ = ui::audit::page(&self.runner.repo, |out| review::write_change(out, entry));
                    continue;
                }
                _ => {
                    show(&format!("{HELP}\n"))?;
                    continue;
                }
            });
        }
    }
}

fn tally(decisions: &[Option<Decision>]) -> String {
    const WORDS: [&str; 4] = ["approved", "sent back", "dropped", "left for later"];
    let mut counts = [0; WORDS.len()];
    for decision in decisions {
        counts[match decision {
            Some(Decision::Approve) => 0,
            Some(Decision::SendBack { .. }) => 1,
            Some(Decision::Drop) => 2,
            None => 3,
        }] += 1;
    }
    let told = counts.iter().zip(WORDS).filter(|(count, _)| **count > 0);
    match told.map(|(count, word)| format!("{count} {word}")).collect::<Vec<_>>().join(", ") {
        told if told.is_empty() => "there is nothing left to decide".into(),
        told => format!("\n{told}"),
    }
}

fn show(text: &str) -> io::Result<()> {
    let mut out = io::stdout().lock();
    out.write_all(text.as_bytes()).and_then(|()| out.flush())
}

/// One letter, which is echoed. Enter is passed over, since other programs want one after the letter.
fn read_key() -> Result<char> {
    let letter = loop {
        match Term::stdout().read_key_raw()? {
            Key::CtrlC | Key::Char('\u{4}') => break 'q',
            Key::Char(letter) if letter.is_ascii_graphic() => break letter.to_ascii_lowercase(),
            _ => {}
        }
    };
    show(&format!("{letter}\n"))?;
    Ok(letter)
}

/// It takes two empty lines to give none. The first may be an Enter after the key, and the comment that
/// follows must not be read as keys.
fn read_comment() -> Result<Option<String>> {
    for prompt in ["What should change? ", "What should change? (Nothing goes back.) "] {
        show(prompt)?;
        let line = read_line()?;
        if !line.trim().is_empty() {
            return Ok(Some(line.trim().into()));
        }
    }
    Ok(None)
}

/// What was typed ahead of the question ends with a carriage return, and may have keys after it, which a
/// buffered read would take away.
fn read_line() -> io::Result<String> {
    let (mut line, mut byte) = (Vec::new(), [0]);
    while rustix::io::read(io::stdin(), &mut byte)? == 1 && !matches!(byte[0], b'\r' | b'\n') {
        line.push(byte[0]);
    }
    Ok(String::from_utf8_lossy(&line).into_owned())
}
