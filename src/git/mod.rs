//! The repository, its worktrees and its commits; the only place that starts `git`.

mod notes;
mod refs;
mod repo;
mod trailers;
mod tree;

pub use notes::NOTES_REF;
pub use repo::Repo;
pub use trailers::Trailers;
pub use tree::{Change, Entry};
