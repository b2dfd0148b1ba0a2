//! Work that is proven, and waits for a person before it reaches its feature's branch.
//!
//! A feature has one line of commits. Its branch points as far along the line as there is no open
//! concern, and its waiting ref at the end:
//!
//! ```text
//! base - A - B - C! - D - E! - F
//!            ^ ralph/f         ^ refs/ralph/waiting/f
//! ```
//!
//! Approving and rejecting only change records. The refs and the tasks' states follow from those, so
//! whichever command comes next, in whichever clone, can bring them up to date after a crash.

mod exchange;
mod line;
mod lost;
mod settle;
mod withdraw;

pub use exchange::{exchange, may_be_pushed, supersedes};
pub use line::{Line, LineEntry, has_pending_work, pending_tasks};
pub use lost::hold_lost_work;
pub use settle::{closing_of, settle, waiting_state, write_notes};
pub use withdraw::{Withdrawal, record_reverts, reopen_lost, unwanted, withdraw, withdraw_attempts};
