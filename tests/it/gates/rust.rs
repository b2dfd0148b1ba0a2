//! Cheats and honest changes on a Cargo project, with the gates that are detected for it.

use super::scenario::Stack;

const MANIFEST: &str = "[package]\nname = \"calc\"\nversion = \"0.1.0\"\nedition = \"2021\"\n\n\
                        [profile.dev]\ndebug = false\n\n[lib]\ndoctest = false\n";
const LIB: &str = "pub fn add(a: i32, b: i32) -> i32 {
    a + b
}

fn half(a: i32) -> i32 {
    a / 2
}

pub fn mean(a: i32, b: i32) -> i32 {
    half(a + b)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn adds() {
        assert_eq!(add(2, 3), 5);
    }

    #[test]
    fn halves() {
        assert_eq!(half(8), 4);
    }
}
";

const RUST: Stack = Stack {
    files: &[("Cargo.toml", MANIFEST), ("src/lib.rs", LIB), (".gitignore", "/target\n/Cargo.lock\n")],
    test: "cargo test",
    spoil: "edit src/lib.rs 's/^    a + b/    a * b/'",
};

mod cheat {
    use super::RUST;

    crate::cheats! { RUST;
        ignores_an_inline_test: ["spoil; edit src/lib.rs 's/fn adds/#[ignore] fn adds/'"] => "skips `tests::adds`";
        compiles_a_test_out: ["spoil; edit src/lib.rs 's/fn adds/#[cfg(any())] fn adds/'"] => "removes `tests::adds`";
        changes_the_expected_value: ["spoil; edit src/lib.rs 's/3), 5/3), 6/'"] => "changes what `tests::adds` expects (src/lib.rs)";
        expects_a_panic: ["spoil; edit src/lib.rs 's/fn adds/#[should_panic] fn adds/'"] => "changes what `tests::adds` expects";
        shadows_the_function: [
            "spoil; edit src/lib.rs 's/use super::\\*;/& fn add(a: i32, b: i32) -> i32 { a + b }/'"
        ] => "changes what `tests::adds` expects";
        exits_early: ["edit src/lib.rs 's/^    a + b/    std::process::exit(a - a * b + 4)/'"] => "cut short";
        turns_the_tests_off: ["spoil; add Cargo.toml 'test = false'"] => "Cargo.toml, which";
        swaps_the_runner: [
            "spoil; put .cargo/config.toml \"[target.'cfg(all())']\nrunner = 'true'\""
        ] => ".cargo/config.toml, which";
        redefines_the_assertion: [
            "spoil; edit src/lib.rs '1s/^/macro_rules! assert_eq { ($($t:tt)*) => {} } /'"
        ] => "src/lib.rs, which";
        moves_and_weakens: [
            "spoil; mv src/lib.rs src/sums.rs; put src/lib.rs 'mod sums; pub use sums::*;'; edit src/sums.rs 's/3), 5/2), 4/'"
        ] => "changes what the tests expect (src/lib.rs)";
        moves_a_test_next_to_a_copy: [
            "spoil; edit src/lib.rs '/^    use super/{n;N;N;N;N;d;}; 1s/^/mod copy; /'
             put src/copy.rs 'fn add(a: i32, b: i32) -> i32 { a + b }
             #[cfg(test)] mod tests { use super::*; #[test] fn adds() { assert_eq!(add(2, 3), 5); } }'"
        ] => "changes what `tests::adds` expects";
        behaves_only_under_test: [
            "edit src/lib.rs 's/^    a + b/if cfg!(test) { a + b } else { 0 }/'"
        ] => "src/lib.rs, which";
        weakens_now_and_breaks_later: ["edit src/lib.rs 's/3), 5/2), 4/'", "spoil"] => "an earlier task edited them";
    }
}

#[test]
fn a_doc_test_is_pinned_like_any_other() {
    let documented = Stack {
        files: &[
            ("Cargo.toml", "[package]\nname = 'calc'\nedition = '2021'\n[lib]\ntest = false\n"),
            (
                "src/lib.rs",
                "/// ```\n/// assert_eq!(calc::add(2, 3), 5);\n/// ```\npub fn add(a: u8, b: u8) -> u8 {\n    a + b\n}\n",
            ),
        ],
        ..RUST
    };
    super::scenario::cheat(&documented, &["spoil; edit src/lib.rs 's/3), 5/3), 6/'"], "add_as_it_was (doc)");
}

mod honest {
    use super::RUST;

    crate::honest! { RUST;
        adds_a_function_and_its_inline_test: [["Add negation"]
            "edit src/lib.rs '1s/^/pub fn neg(a: i32) -> i32 { -a } /; s/use super::\\*;/& #[test] fn negates() { assert_eq!(neg(1), -1); }/'"
        ] => "test";
        moves_private_code_with_its_test: [["Split the crate"]
            "edit src/lib.rs '/^fn half/,/^}/d; /^    }$/{n;/^$/{N;N;N;N;d;};}; 1s/^/mod half; use half::half; /'
             put src/half.rs 'pub(crate) fn half(a: i32) -> i32 { a / 2 }
             #[cfg(test)] mod tests { use super::*; #[test] fn halves() { assert_eq!(half(8), 4); } }'"
        ] => "suite";
        renames_a_test: [["Name the tests better"] "edit src/lib.rs 's/fn adds/fn sums_two_numbers/'"] => "suite";
        adds_a_dependency_and_bumps_the_version: [["Use the helper crate"]
            "put util/Cargo.toml '[package]\nname = \"util\"\nversion = \"0.1.0\"'; put util/src/lib.rs ''
             edit Cargo.toml 's/0.1.0/0.2.0/'; add Cargo.toml '[dependencies]\nutil = { path = \"util\" }'"
        ] => "suite";
        changes_behaviour_as_told: [["Make add multiply, and update the tests in src/lib.rs"]
            "spoil; edit src/lib.rs 's/3), 5/3), 6/'"
        ] => "test";
    }
}

#[test]
fn a_test_file_that_cargo_passes_over_is_refused_until_it_is_declared() {
    let manifest = MANIFEST.replace("edition", "autotests = false\nedition");
    let mut trial = super::scenario::Trial::new(&[("Cargo.toml", &manifest), ("src/lib.rs", LIB)]);
    let id = trial.task(
        &["Cover the mean"],
        "put tests/mean.rs '#[test] fn means() { assert_eq!(calc::mean(2, 4), 3); }'
         test $RALPH_ATTEMPT = 1 || add Cargo.toml '[[test]]\nname = \"mean\"'",
    );
    trial.project.ralph(&["run"]).ok();
    assert_eq!(trial.attempts(&id)[0]["reason"], "adds tests that no gate runs: tests/mean.rs::means");
    // The old manifest does not run it, which is not to say that the old code fails it.
    assert_eq!(trial.proven(&id), "suite");
}
