//! Questions that are put to all the stacks at once.

pub mod tests;
