//! The loop under strace, and for a long time.

mod kills;
mod soak;
