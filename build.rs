//! Link the program at a fixed address on Linux.
//!
//! Otherwise the loader rewrites some 26,000 pointers at each start, which takes a fifth of a short
//! command's time. The stack, the heap and the libraries still get random addresses.

use std::env;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let has = |name: &str, value: &str| env::var(name).is_ok_and(|all| all.split(',').any(|it| it == value));
    let is_glibc = has("CARGO_CFG_TARGET_OS", "linux") && has("CARGO_CFG_TARGET_ENV", "gnu");
    if is_glibc && !has("CARGO_CFG_TARGET_FEATURE", "crt-static") {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}
