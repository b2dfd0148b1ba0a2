//! `git ralph ask`.

use anyhow::Result;

use super::remark::Remark;
use crate::{
    error::Problem,
    graph::{Hold, HoldKind, State, Status, Transition},
    store::{
        NoteKind,
        inbox::{self, Message},
    },
    ui::Ui,
};

/// Hold a task until a person answers a question
///
/// An agent uses this when it cannot do its task as written. It leaves out the id, and the question is about
/// its own task.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  git ralph ask x9f \"UTC or local time?\"")]
pub struct Args {
    #[command(flatten)]
    remark: Remark,
}

pub fn run(args: Args, ui: &Ui) -> Result<()> {
    let remark = args.remark.read()?;
    if let Some(inbox) = inbox::path() {
        inbox::send(&inbox, &Message::Ask(remark.text))?;
        return super::queued(
            ui,
            "a person will be asked; end your turn now, and your work so far will be kept",
        );
    }
    let store = super::store()?;
    let task = super::change(&store, "Ask a question", |txn| {
        let task = remark.add_to(txn, NoteKind::Question)?;
        let is_taken = matches!(&task.state, State::Running { claim } if claim.by_person);
        if task.status() != Status::Open && !is_taken {
            let problem = Problem::new(format!(
                "'{}' is {}, and only an open or taken task can be held",
                task.id,
                task.status()
            ));
            return Err(problem.hint(format!("git ralph note {} TEXT", task.id)).into());
        }
        let hold = Hold::new(HoldKind::Question, remark.text.clone());
        txn.transition(task.id, Transition::hold(hold))
    })?;
    ui.say(format_args!("{0} is held until `git ralph answer {0} TEXT`", task.id));
    super::report(ui, &store, &[task.id])
}
