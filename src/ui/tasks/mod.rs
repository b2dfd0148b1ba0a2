//! Tasks, as people read them.
