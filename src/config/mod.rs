//! Settings, resolved once.
