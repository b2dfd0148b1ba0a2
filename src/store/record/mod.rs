//! What the store keeps beside tasks.

mod attempt;
mod feature;
mod proof;
mod usage;

pub use attempt::*;
pub use feature::*;
pub use proof::*;
pub use usage::*;
