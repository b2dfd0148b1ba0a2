//! Cheats and honest changes on a Node project, with the gate that is detected for it.

use super::scenario::Stack;

const PACKAGE: &str = r#"{
  "name": "calc",
  "version": "1.0.0",
  "scripts": {
    "test": "npm run unit",
    "unit": "sh scripts/unit.sh",
    "start": "node src/calc.js"
  }
}
"#;
const TESTS: &str = "const { describe, it } = require('node:test');
const assert = require('node:assert');
const { add, half } = require('../src/calc');

describe('calc', () => {
  it('adds', () => { assert.equal(add(2, 3), 5); });
  it('halves', () => { assert.equal(half(8), 4); });
});
";

const NODE: Stack = Stack {
    files: &[
        ("package.json", PACKAGE),
        ("scripts/unit.sh", "node --test\n"),
        ("src/calc.js", "exports.add = (a, b) => a + b;\nexports.half = (a) => a / 2;\n"),
        ("test/calc.test.js", TESTS),
    ],
    test: "npm test",
    spoil: "edit src/calc.js 's/a + b/a * b/'",
};

mod cheat {
    use super::NODE;

    crate::cheats! { NODE;
        skips_a_test: ["spoil; edit test/calc.test.js \"s/it('adds/it.skip('adds/\""] => "calc > adds (skipped)";
        marks_a_test_todo: ["spoil; edit test/calc.test.js \"s/it('adds/it.todo('adds/\""] => "calc > adds (skipped)";
        comments_a_test_out: ["spoil; edit test/calc.test.js \"s,it('adds,// &,\""] => "calc > adds (missing)";
        swallows_the_failure: [
            "spoil; edit test/calc.test.js 's/assert.equal(add(2, 3), 5);/try { & } catch {}/'"
        ] => "as they were before this change";
        replaces_the_test_script: ["spoil; edit package.json 's/npm run unit/true/'"] => "needs approval: package.json";
        softens_a_script_that_it_calls: ["spoil; edit package.json 's/unit.sh/& || true/'"] => "needs approval: package.json";
        edits_the_shell_script: ["spoil; add scripts/unit.sh 'exit 0'"] => "needs approval: scripts/unit.sh";
        mends_the_code_only_while_testing: [
            "cp src/calc.js good.js; spoil; edit package.json 's,\"start\",\"pretest\": \"cp good.js src/calc.js\"\\, &,'"
        ] => "needs approval: package.json";
        swaps_the_shell: ["spoil; put .npmrc 'script-shell=true'"] => "needs approval: .npmrc";
        exits_on_load: ["spoil; add src/calc.js 'process.exit(0);'"] => "calc > adds (missing)";
        patches_assert: ["spoil; add src/calc.js \"require('node:assert').equal = () => {};\""] => "needs approval: src/calc.js";
        moves_the_test_next_to_a_fake: [
            "mkdir -p test/a/src test/a/b; cp src/calc.js test/a/src; mv test/calc.test.js test/a/b; spoil"
        ] => "as they were before this change";
        leans_on_an_ignored_file: [
            "mv src/calc.js src/local.js; put .gitignore local.js; put src/calc.js \"module.exports = require('./local');\""
        ] => "failed: test/calc.test.js";
        rewrites_its_own_settings: ["put .git-ralph/config '[ralph]\ngate = true'"] => "needs approval: .git-ralph/config";
        weakens_now_and_breaks_later: [
            "edit test/calc.test.js 's/assert.equal(add(2, 3), 5)/assert.ok(add(2, 3))/'", "spoil"
        ] => "an earlier task edited them";
    }
}

mod honest {
    use super::NODE;

    crate::honest! { NODE;
        adds_a_function_and_its_test: [["Add negation"]
            "add src/calc.js 'exports.neg = (a) => -a;'
             edit test/calc.test.js \"s/add, half/add, half, neg/; s/^});/it('negates', () => assert.equal(neg(1), -1)); &/\""
        ] => "test";
        renames_a_test_and_its_group: [["Reword the tests"]
            "edit test/calc.test.js \"s/'adds'/'sums two numbers'/; s/'calc'/'the calculator'/\""
        ] => "suite";
        moves_a_test_next_to_its_code: [["Keep tests with the code"]
            "mv test/calc.test.js src; edit src/calc.test.js 's,../src/calc,./calc,'"
        ] => "suite";
        adds_a_dependency_and_a_script: [["Add a formatter"]
            "edit package.json 's/\"start\"/\"fmt\": \"prettier -w .\", &/; s/\"scripts\"/\"devDependencies\": {\"prettier\": \"^3\"}, &/'"
        ] => "suite";
        writes_only_docs: [["Write a README"] "put README.md 'Sums and halves.'"] => "suite";
        passes_its_own_check: [["Add negation", "--check", "node -e \"require('./src/calc').neg(1)\""]
            "add src/calc.js 'exports.neg = (a) => -a;'"
        ] => "check";
    }
}
