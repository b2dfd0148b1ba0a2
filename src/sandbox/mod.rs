//! Keeping an agent, and the code that it wrote, to its own worktree and away from the user's credentials.
//!
//! A [`Confinement`] says what kind of job is to run, and where. From it comes a [`Policy`] of paths, which
//! a [`Backend`] enforces. The policy asks nothing that Landlock, the weakest of them, cannot do: no path
//! is remapped, and nothing relies on a read-only file inside a writable folder.

mod allowed;
mod backend;
mod bubblewrap;
mod confinement;
mod credentials;
mod denials;
mod landlock;
mod open_sockets;
mod policy;
mod seatbelt;
mod srt;
mod stand_ins;
mod temp_folder;
mod trial;
mod variables;
mod wrapper;

pub use allowed::{Allowed, Job};
pub use backend::Backend;
pub use confinement::Confinement;
pub use credentials::{holds_credentials, is_among_credentials};
pub use open_sockets::refuse_open_sockets;
pub use policy::Policy;
pub use temp_folder::TempFolder;
pub use trial::{first_that_works, native_backends};
pub use variables::{MODEL_KEYS, model_keys, variables_starting_with, withheld_values};
