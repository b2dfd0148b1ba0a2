//! Telling tests from code by their paths.

use crate::{
    paths::{extension, file_name},
    words::Words,
};

const TEST_FOLDERS: Words =
    Words("test tests __tests__ testdata test_data test-data __snapshots__ __mocks__ __fixtures__");
/// Inside a source folder these are as likely to name a part of the product.
const LIKELY_TEST_FOLDERS: Words = Words("spec specs e2e cypress fixtures snapshots testing golden expected");
const SOURCE_FOLDERS: Words = Words("src lib app pkg internal docs");
const SCRIPTS: Words = Words("js cjs mjs jsx ts cts mts tsx");
const OTHER_CODE: Words =
    Words("rs py go rb java kt scala cs swift php c cc cpp h ex exs lua dart zig pl sh bash");

/// Whether a file is a test, or a helper, snapshot or datum of one.
pub fn is_test_path(path: &str) -> bool {
    let folders = || path.split('/').rev().skip(1);
    let is_in =
        |names: Words| folders().any(|folder| names.iter().any(|name| folder.eq_ignore_ascii_case(name)));
    is_named_as_test(path)
        || is_snapshot(path)
        || is_in(TEST_FOLDERS) && !file_name(path).starts_with("README")
        || is_in(LIKELY_TEST_FOLDERS) && !is_in(SOURCE_FOLDERS) && extension(path) != "md"
}

/// Whether a runner would pick the file by its name.
pub fn is_named_as_test(path: &str) -> bool {
    let (stem, extension) = file_name(path).rsplit_once('.').unwrap_or_default();
    let is_script = SCRIPTS.has(extension);
    let ends = |endings: &[&str]| endings.iter().any(|ending| stem.ends_with(ending));
    matches!(extension, "bats" | "t")
        || is_script && ends(&[".spec", "-spec", ".cy", ".e2e", ".test-d"])
        || matches!(extension, "java" | "kt" | "scala" | "cs" | "swift" | "php") && ends(&["Test", "Tests"])
        || (is_script || extension == "rb") && ends(&["_spec"])
        || is_code(path)
            && (matches!(stem, "test" | "tests")
                || stem.starts_with("test_")
                || stem.starts_with("test-")
                || ends(&["_test", "_tests", "-test", ".test", ".tests"]))
}

pub fn is_snapshot(path: &str) -> bool {
    matches!(extension(path), "snap" | "ambr" | "golden")
}

/// JavaScript or TypeScript.
pub fn is_script(path: &str) -> bool {
    SCRIPTS.has(extension(path))
}

pub fn is_code(path: &str) -> bool {
    is_script(path) || OTHER_CODE.has(extension(path))
}

/// Whether a file is a test's input, such as a sample project, whatever its name says.
pub fn is_sample(path: &str) -> bool {
    path.split('/').rev().skip(1).any(|folder| matches!(folder, "fixtures" | "__fixtures__" | "testdata"))
}
