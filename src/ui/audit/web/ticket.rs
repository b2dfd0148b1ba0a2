//! What a browser is started with in place of the token.
//!
//! Every user of a machine can read a process's arguments. So a ticket is exchanged for the token only once,
//! only soon, and only over a connection of our own user. A private file that redirects would be simpler, but
//! a browser from Snap or Flatpak, or on the other side of WSL, cannot read one.

use std::time::{Duration, Instant};

use crate::hash::Digest;

const LIFETIME: Duration = Duration::from_secs(120);

pub struct Ticket {
    digest: Digest,
    issued: Instant,
}

impl Ticket {
    pub fn new(secret: &str) -> Self {
        Self { digest: Digest::of(secret), issued: Instant::now() }
    }

    pub fn accepts(&self, shown: &str) -> bool {
        self.digest == Digest::of(shown) && self.issued.elapsed() < LIFETIME
    }
}
