//! One adapter an agent, behind one trait.
