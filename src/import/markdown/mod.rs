//! What the Markdown formats share. Each says which lines are tasks, and the rest is read here.

mod criteria;
mod field;
mod gates;
mod headline;
mod node;
mod outline;
mod reader;
mod task;

pub use criteria::{Criterion, is_heading as announces_criteria};
pub use field::Field;
pub use gates::looks_like_command;
pub use headline::{Family, Headline};
pub use node::{Block, Node, walk};
pub use outline::Outline;
pub use reader::{Boxes, Reader, Shape};
pub use task::paths;
