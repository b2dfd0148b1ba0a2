//! The loop under bubblewrap, under strace, and for a long time.

mod confinement;
mod kills;
mod soak;
