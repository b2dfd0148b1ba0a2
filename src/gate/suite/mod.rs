//! A project's tests, and what a change does to them.

pub mod paths;
