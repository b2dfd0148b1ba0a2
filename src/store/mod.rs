//! `refs/ralph`: records, their index, transactions, merging and sync.

pub mod record;
