//! Judging a commit: commands, test reports, rules on the diff, and proofs.
//!
//! [`inspect`] holds a change to the rules that need nothing run. [`Bench::judge`] then asks one
//! question of several trees, "what do these gates say here?": of the commit, of its parent for a
//! baseline, of the commit with earlier tests put back, and of the parent with the new tests.

mod access;
mod baseline;
mod bench;
mod case;
mod evidence;
mod excerpt;
mod harness;
mod inspect;
mod judge;
mod lines;
mod memo;
mod pinned;
mod placeholders;
mod red;
mod regression;
pub mod report;
mod review;
mod run;
mod substance;
mod suite;
mod title;
mod ui;
mod uptake;

pub use access::Access;
pub use bench::{Bench, Checkouts, GateEvent, Purpose};
pub use case::{Case, Expect, Objection};
pub use excerpt::excerpt;
pub use inspect::inspect;
pub use judge::verdict;
pub use lines::CONFLICT_MARKER;
pub use review::{is_empty_project, pins_after};
pub use run::GateRun;
pub use ui::{is_ui, lacks_ui_gate};
