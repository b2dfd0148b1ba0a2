//! How an agent changes the graph: it leaves messages in a file, and the runner applies them.

mod apply;
mod discoveries;
mod message;

pub use apply::{Applied, SpawnLimits, apply};
pub use message::*;
