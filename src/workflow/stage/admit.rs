//! What must hold before an agent is paid to work on a step, and what the runner finds out for it.

use crate::store::record::Finding;

/// What the runner observed itself.
#[derive(Debug, Default)]
pub struct Facts {
    pub(in crate::workflow) end_to_end: Option<String>,
    /// Any of these fails the work, whatever a judge says.
    pub(in crate::workflow) failures: Vec<Finding>,
}
