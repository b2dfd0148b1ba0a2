//! The trail, rebuilt from git history.
