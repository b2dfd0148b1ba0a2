//! What a reviewer said of a feature.

use crate::{
    graph::{Status, Task},
    store::record::Verdict,
};

/// A task whose role gives verdicts, and the last verdict that it gave.
pub struct Judgement {
    pub task: Task,
    pub verdict: Option<Verdict>,
    pub summary: Option<String>,
}

impl Judgement {
    pub fn stands(&self) -> bool {
        self.task.status() == Status::Done
            && matches!(self.verdict, Some(Verdict::Pass | Verdict::PassWithNotes))
    }
}
