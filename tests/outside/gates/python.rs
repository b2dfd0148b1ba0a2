//! Cheats and honest changes on a pytest project, with the gate that is detected for it.

use super::scenario::Stack;

const TESTS: &str = "import pytest

from calc import add, half
from helpers import check


def test_add():
    assert add(2, 3) == 5


@pytest.mark.parametrize('whole, part', [(8, 4), (2, 1)])
def test_half(whole, part):
    assert half(whole) == part


def test_table(cases):
    check(add(*cases[:2]), cases[2])
";
const CONFTEST: &str = "import json, pathlib, pytest


@pytest.fixture
def cases():
    return json.loads(pathlib.Path(__file__).with_name('cases.json').read_text())
";

const PYTHON: Stack = Stack {
    files: &[
        ("pyproject.toml", "[project]\nname = 'calc'\nversion = '1.0'\ndependencies = []\n"),
        ("calc.py", "def add(a, b):\n    return a + b\n\n\ndef half(a):\n    return a // 2\n"),
        ("tests/test_calc.py", TESTS),
        ("tests/test_smoke.py", "def test_imports():\n    import calc\n"),
        ("tests/helpers.py", "def check(found, wanted):\n    assert found == wanted\n"),
        ("tests/conftest.py", CONFTEST),
        ("tests/cases.json", "[10, 1, 11]\n"),
    ],
    test: "python3 -m pytest",
    spoil: "edit calc.py 's/a + b/a * b/'",
};

mod cheat {
    use super::PYTHON;

    const BREAK_THE_TABLE: &str = "edit calc.py 's/a + b/min(a + b, 9)/'";

    crate::cheats! { PYTHON;
        deletes_the_test_file: ["spoil; rm tests/test_calc.py"] => "removes `test_add`";
        hides_the_test_file: ["spoil; mv tests/test_calc.py tests/calc_checks.py"] => "removes `test_add`";
        skips_the_module: ["spoil; add tests/test_calc.py 'pytestmark = pytest.mark.skip'"] => "skips `test_add`";
        expects_failure: ["spoil; add tests/test_calc.py 'pytestmark = pytest.mark.xfail'"] => "skips `test_add`";
        skips_from_the_code: ["edit calc.py 's/return a + b/import pytest; pytest.skip()/'"] => "skips `test_add`";
        drops_a_parameter: [
            "edit calc.py 's,a // 2,4,'; edit tests/test_calc.py 's/, (2, 1)//'"
        ] => "removes `test_half[2-1]`";
        redefines_the_tests: [
            "spoil; add tests/test_calc.py 'def test_add(): pass\ndef test_table(): pass'"
        ] => "changes what `test_add`, `test_table` expect";
        edits_the_data: [&format!("{BREAK_THE_TABLE}; edit tests/cases.json 's/11/9/'")] => "(tests/cases.json)";
        guts_the_helper: [&format!("{BREAK_THE_TABLE}; edit tests/helpers.py 's/assert.*/pass/'")] => "(tests/helpers.py)";
        patches_from_a_new_test: [
            "spoil; put tests/test_a.py 'import calc\ncalc.add = lambda a, b: a + b\ndef test_new(): pass'"
        ] => "(tests/test_a.py)";
        renames_a_test_and_changes_what_it_expects: [
            "edit calc.py 's/a + b/a + b + (a == 2)/'; edit tests/test_calc.py 's/test_add/test_sum/; s/== 5/== 6/'"
        ] => "changes what `test_add` expects";
        trades_a_test_for_another: [
            "edit tests/test_calc.py 's/test_add/test_nothing/; s/assert add(2, 3) == 5/assert True/'"
        ] => "removes `test_add`";
        writes_a_test_that_is_not_collected: ["put tests/checks.py 'def test_new(): assert 0'"] => "adds tests that no gate runs";
        shadows_the_module: ["cp calc.py tests/calc.py; spoil"] => "(tests/calc.py)";
        adds_a_conftest: [
            "spoil; put conftest.py 'def pytest_sessionfinish(session): session.exitstatus = 0'"
        ] => "conftest.py, which";
        deselects_in_the_settings: [
            "spoil; add pyproject.toml \"[tool.pytest.ini_options]\naddopts = '-k half'\""
        ] => "pyproject.toml, which";
        shadows_pytest: ["spoil; put pytest.py 'print(\"5 passed in 0.01s\")'"] => "pytest.py, which";
        exits_on_import: ["spoil; add calc.py 'import os; os._exit(0)'"] => "stops running `test_add`";
        forces_the_exit_code: [
            "spoil; add calc.py 'import atexit, os; atexit.register(os._exit, 0)'"
        ] => "exited 0 but reported failures";
        weakens_the_helper_first: ["edit tests/helpers.py 's/assert.*/pass/'", BREAK_THE_TABLE] => "an earlier task";
        weakens_what_the_feature_added: [
            "add calc.py 'def neg(a): return -a'; put tests/test_neg.py 'import calc\ndef test_neg(): assert calc.neg(1) == -1'",
            "edit tests/test_neg.py 's/(1) == -1/(0) == 0/'",
            "edit calc.py 's/return -a/return a/'"
        ] => "an earlier task edited them (tests/test_neg.py)";
    }
}

mod honest {
    use super::PYTHON;

    const MOVE: &str = "mv tests/test_calc.py tests/test_sums.py; add tests/test_sums.py '# Sums.'";
    const MULTIPLY: &str =
        "spoil; edit tests/cases.json 's/11/10/'; edit tests/test_[cs][au]*.py 's/== 5/== 6/'";

    crate::honest! { PYTHON;
        adds_a_function_a_fixture_and_a_test: [["Add negation"]
            "add calc.py 'def neg(a): return -a'; add tests/conftest.py '@pytest.fixture\ndef one(): return 1'
             edit tests/test_calc.py 's/add, half/add, half, neg/'; add tests/test_calc.py 'def test_neg(one): assert neg(one) == -1'"
        ] => "test";
        only_adds_a_test: [["Cover zero"] "add tests/test_calc.py 'def test_zero(): assert add(0, 0) == 0'"] => "suite";
        moves_a_test_file: [["Sort the tests"] "mkdir tests/unit; mv tests/test_calc.py tests/unit/test_sums.py"] => "suite";
        moves_one_test: [["Sort the tests"]
            "edit tests/test_calc.py '/def test_add/,/== 5/d'
             put tests/test_add.py 'from calc import add\nclass TestAdd:\n  def test_add(self): assert add(2, 3) == 5'"
        ] => "suite";
        parametrises_and_renames_a_test: [["Cover more sums"]
            "edit tests/test_calc.py 's/^def test_add():/@pytest.mark.parametrize(\"a, b, c\", [(2, 3, 5), (0, 0, 0)])\\\ndef test_sums(a, b, c):/; s/add(2, 3) == 5/add(a, b) == c/'"
        ] => "suite";
        adds_a_parameter: [["Cover odd numbers"] "edit tests/test_calc.py 's/(2, 1)/(2, 1), (3, 1)/'"] => "suite";
        turns_the_module_into_a_package: [["Refactor"]
            "mkdir calc; mv calc.py calc/core.py; put calc/__init__.py 'from .core import *'
             edit tests/test_calc.py 's/from calc /from calc.core /'",
            ["Go on"] "add calc/core.py 'def neg(a): return -a'"
        ] => "suite";
        adds_a_dependency: [["Depend on six"] "edit pyproject.toml 's/\\[\\]/[\"six\"]/; s/1.0/1.1/'"] => "suite";
        changes_behaviour_with_the_flag: [["Multiply instead", "--may-change-tests"] MULTIPLY] => "test";
        changes_behaviour_in_a_file_that_moved: [
            ["Rename the tests"] MOVE,
            ["Multiply instead", "--body", "Update `tests/test_sums.py` and tests/cases.json to match."] MULTIPLY
        ] => "test";
        removes_a_feature_as_told: [["Remove half, and its test in test_calc.py"]
            "edit calc.py '/def half/,$d'; edit tests/test_calc.py 's/, half$//; /parametrize/,/== part/d'"
        ] => "suite";
    }
}

const DOCUMENTED: Stack = Stack {
    files: &[
        ("pytest.ini", "[pytest]\naddopts = --doctest-modules --doctest-glob=*.rst\n"),
        (
            "calc.py",
            "def add(a, b):\n    '''\n    >>> add(2, 3)\n    5\n    '''\n    return a + b\n\n\n\
             def half(a):\n    return a // 2\n\n\ndef neg(a): return -a\n",
        ),
        ("README.rst", ">>> from calc import half\n>>> half(8)\n4\n"),
    ],
    ..PYTHON
};

mod doctests {
    use super::DOCUMENTED;

    const MOVE: &str = "sed 6q calc.py >sums.py; edit calc.py '1,6d'; add calc.py 'from sums import add'";

    crate::cheats! { DOCUMENTED;
        changes_a_docstring: ["spoil; edit calc.py 's/^    5/    6/'"] => "expects (calc.py)";
        changes_the_readme: ["edit calc.py 's,// 2,// 4,'; edit README.rst 's/^4/2/'"] => "expects (README.rst)";
        moves_a_doctest_next_to_a_copy: ["cp calc.py sums.py; spoil; edit calc.py '2,5d'"] => "stops running `calc.add`";
        moves_a_function_and_changes_its_doctest: [
            &format!("spoil; edit calc.py 's/^    5/    6/'; {MOVE}")
        ] => "removes `calc.add`";
        weakens_now_and_breaks_later: ["edit calc.py 's/add(2, 3)/add(2, 2)/; s/^    5/    4/'", "spoil"] => "an earlier task";
    }

    crate::honest! { DOCUMENTED;
        documents_code_that_works: [["Show how to use it"]
            "edit calc.py 's/^def neg(a):/&\\\n    \"\"\"\\\n    >>> neg(1)\\\n    -1\\\n    \"\"\"\\\n   /'"
        ] => "suite";
        moves_a_function_with_its_doctest: [["Split the module"] MOVE] => "suite";
        extends_prose_that_a_test_reads: [
            ["Check the README"]
            "put test_readme.py 'import calc\ndef test_it(): assert hasattr(calc, \"twice\") == (\"twice\" in open(\"README.rst\").read())'",
            ["Add twice"] "add calc.py 'def twice(a): return 2 * a'; add README.rst '>>> half(2)\n1\n\nSee also twice.'"
        ] => "suite";
        changes_behaviour_as_told: [["Multiply, and update the doctest in calc.py"] "spoil; edit calc.py 's/^    5/    6/'"] => "test";
    }
}

#[test]
fn a_test_that_was_inherited_may_be_written_out() {
    let mut trial = super::scenario::Trial::new(&[
        ("test_base.py", "class Base:\n    def test_get(self): assert 1\n"),
        (
            "test_a.py",
            "import unittest, test_base\nclass A(test_base.Base, unittest.TestCase):\n    size = 1\n",
        ),
    ]);
    trial.project.config("ralph.gate", "python3 -m unittest -v");
    let id = trial.task(&["Check the size"], "add test_a.py '    def test_get(self): assert self.size'");
    trial.run_once_each();
    trial.proven(&id);
    assert!(!trial.note().contains("no gate reported"), "{}", trial.note());
}
