//! Runs and features as they look from outside: for `status`, `tail`, notifications and the web page.

mod feed;
mod live;
mod notify;
mod overview;
mod recap;
mod standing;

pub use feed::Feed;
pub use live::{Presence, RunInfo, event_files, events_dir, last_stops, lock_feature};
pub use notify::Notifier;
pub use overview::{Overview, RunState, RunStatus, overview, runs};
pub use standing::{empty_standing, standing};
