//! The commands that put work through the loop's stages outside a run.

mod close;
mod crashed;
mod decide;
mod finish;
mod head;
mod learn;
mod open;
mod reject;
mod replay;
mod revert;
mod squash;
mod take;

pub use close::{close, force};
pub use crashed::recover_crashed;
pub use decide::{add_note, answer, approve, approve_without_settling};
pub use finish::prove_feature;
pub use learn::{Learned, learn};
pub use open::{Bench, gate_runner_for};
pub use reject::{Rejected, Rejection, reject, reject_without_replay};
pub use replay::replay;
pub use take::take;
