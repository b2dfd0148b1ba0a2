//! The repository, its worktrees and its commits; the only place that starts `git`.

mod batch;
mod branches;
mod checkouts;
mod commit;
mod committer;
mod config;
mod durable;
mod index;
mod loose;
mod notes;
mod objects;
mod pack;
mod patch;
mod private_dir;
mod refs;
mod remotes;
mod replay;
mod repo;
mod revisions;
mod submodules;
mod trailers;
mod tree;
mod working_copy;
mod worktree;

pub use batch::Batch;
pub use checkouts::TAKEN;
pub use commit::Committed;
pub use notes::NOTES_REF;
pub use private_dir::PrivateGitDir;
pub use repo::Repo;
pub use trailers::Trailers;
pub use tree::{Change, Entry};
pub use worktree::Worktree;
