//! The real `gh`, against a mock of GitHub on loopback.

mod forge;
