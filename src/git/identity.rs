//! What git says about who commits, and how.

use gix::actor::Signature;

pub(super) struct Committer {
    pub author: Signature,
    pub committer: Signature,
    /// `commit.gpgSign` is on.
    pub signs: bool,
    /// `i18n.commitEncoding` is set.
    pub names_encoding: bool,
    /// The configuration names hooks, or a folder of them.
    pub names_hooks: bool,
}
