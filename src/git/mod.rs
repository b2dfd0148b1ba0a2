//! The repository, its worktrees and its commits; the only place that starts `git`.

mod batch;
mod branches;
mod checkouts;
mod commit;
mod committer;
mod durable;
mod index;
mod loose;
mod notes;
mod objects;
mod pack;
mod refs;
mod replay;
mod repo;
mod shadow;
mod submodules;
mod trailers;
mod tree;
mod worktree;

pub use batch::Batch;
pub use checkouts::TAKEN;
pub use commit::Committed;
pub use notes::NOTES_REF;
pub use repo::Repo;
pub use shadow::Shadow;
pub use trailers::Trailers;
pub use tree::{Change, Entry};
pub use worktree::Worktree;
