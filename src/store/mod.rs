//! `refs/ralph`: records, their index, transactions, merging and sync.
//!
//! The state is the tree of one ref, and a transaction is one commit on it. A [`View`] reads one such
//! commit and takes no lock; a [`Txn`] is a view with changes laid over it.

mod check;
mod document;
mod files;
mod handle;
pub mod inbox;
mod index;
mod invariants;
mod landed;
mod local;
mod logs;
mod merge;
mod merged;
mod order;
mod proposal;
mod publish;
pub mod record;
mod recover;
mod remote;
mod row;
pub mod secrets;
mod sync;
mod tasks;
mod txn;
mod upkeep;
mod view;

pub use handle::{STATE_REF, Store};
pub use landed::Series;
pub use logs::{FEEDBACK_FILE, LoggedCommand, PROMPT_FILE, TRANSCRIPT_FILE};
pub use proposal::Proposal;
pub use record::{Heading, Lesson, Note, NoteKind, Record, Remembered};
pub use recover::recovery_notice;
pub use remote::{Remote, Unanswered};
pub use secrets::redact;
pub use sync::{Synced, SyncedLogs};
pub use txn::Txn;
pub use view::View;
