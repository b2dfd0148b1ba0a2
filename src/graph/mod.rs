//! Tasks, their dependencies and their readiness. No I/O.

mod id;
mod name;
mod task;

pub use id::TaskId;
pub use name::{FeatureName, RoleName};
pub use task::*;
