//! How large a plan may be. Each limit is far above real use, and past it a file is refused.

use anyhow::Result;

use crate::{error::Problem, graph::MAX_NESTING};

pub struct Limit {
    pub most: usize,
    unit: &'static str,
}

/// Only a Beads file, which is read a line at a time, may be this large.
pub const BYTES: Limit = Limit { most: 512 << 20, unit: "bytes" };
pub const DOCUMENT_BYTES: Limit = Limit { most: 16 << 20, unit: "bytes" };
pub const DOCUMENT_LINES: Limit = Limit { most: 500_000, unit: "lines" };
pub const VALUES: Limit = Limit { most: 1_000_000, unit: "values" };
pub const NESTING: Limit = Limit { most: 64, unit: "levels of nesting" };
pub const ANCESTORS: Limit = Limit { most: MAX_NESTING, unit: "parents above one task" };
pub const TASKS: Limit = Limit { most: 500_000, unit: "tasks" };
pub const EDGES: Limit = Limit { most: 2_000_000, unit: "dependencies" };
pub const GATES: Limit = Limit { most: 200, unit: "gates" };
pub const CYCLES: Limit = Limit { most: 500, unit: "dependency cycles" };
/// Text that the file has once and that several tasks each get, such as a criterion.
pub const COPIED_BYTES: Limit = Limit { most: 64 << 20, unit: "bytes of text that tasks share" };

impl Limit {
    pub fn check(&self, count: usize) -> Result<()> {
        if count > self.most {
            let problem = Problem::new(format!("the plan is past the limit of {} {}", self.most, self.unit));
            return Err(problem.hint("check that this is the right file, or import it in parts").into());
        }
        Ok(())
    }
}
