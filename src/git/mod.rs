//! The repository, its worktrees and its commits; the only place that starts `git`.

mod branches;
mod commit;
mod durable;
mod index;
mod loose;
mod notes;
mod objects;
mod refs;
mod replay;
mod repo;
mod shadow;
mod trailers;
mod tree;
pub mod worktree;

pub use commit::Committed;
pub use durable::sync_if_there;
pub use notes::NOTES_REF;
pub use objects::own_commit;
pub use repo::Repo;
pub use shadow::Shadow;
pub use trailers::Trailers;
pub use tree::{Change, Entry};
pub use worktree::Worktree;
