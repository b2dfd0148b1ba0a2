//! Tasks, their dependencies and their readiness. No I/O.

pub mod edges;
mod id;
mod name;
mod node;
mod order;
mod readiness;
mod task;
mod transition;

pub use id::{IdMap, TaskId};
pub use name::{FeatureName, RoleName};
pub use node::Node;
pub use readiness::{Blocker, Graph, MAX_NESTING};
pub use task::*;
pub use transition::Transition;
