//! Projects of each stack through `git ralph run`, with nothing but detection to go on.

use super::installed;
use crate::support::Project;

const TEST_ONE: &str = "from calc import value\n\n\ndef test_value():\n    assert value() == 1\n";
const NODE_TEST: &str =
    "require('node:test')('adds', () => require('node:assert').equal(require('dep'), 1));\n";
const NODE_PACKAGE: &str = r#"{"name": "app", "version": "1.0.0", "scripts": {"test": "node --test"},
  "dependencies": {"dep": "file:./vendor/dep"}}"#;
const NODE_DEP: &str = r#"{"name": "dep", "version": "1.0.0"}"#;

/// Package managers get their packages from disk.
fn offline(files: &[(&str, &str)]) -> Project {
    let wheels = installed("RALPH_TEST_WHEELS");
    let project = Project::with(files).with_env("PIP_FIND_LINKS", &wheels).with_env("UV_FIND_LINKS", &wheels);
    let switches = [
        ("PIP_NO_INDEX", "1"),
        ("PIP_DISABLE_PIP_VERSION_CHECK", "1"),
        ("UV_OFFLINE", "1"),
        ("npm_config_offline", "true"),
        ("npm_config_update_notifier", "false"),
        ("YARN_OFFLINE", "true"),
        ("YARN_DISABLE_SELF_UPDATE_CHECK", "true"),
        ("GOTOOLCHAIN", "local"),
    ];
    switches.into_iter().fold(project, |project, (name, value)| project.with_env(name, value))
}

fn outcomes(project: &Project) -> Vec<String> {
    let log = project.json(&["log"]);
    log.as_array().unwrap().iter().rev().map(|attempt| attempt["outcome"].as_str().unwrap().into()).collect()
}

fn landed_files(project: &Project) -> String {
    project.git(&["diff", "--name-only", "main", "ralph/default"]).replace('\n', " ")
}

fn python(pyproject: &str) -> Project {
    let build = "[build-system]\nrequires = ['setuptools']\nbuild-backend = 'setuptools.build_meta'\n";
    offline(&[
        ("pyproject.toml", &format!("{build}[project]\nname = 'calc'\nversion = '1'\n{pyproject}")),
        ("src/calc/__init__.py", "def value():\n    return 1\n"),
        ("tests/test_calc.py", TEST_ONE),
    ])
}

/// The first attempt breaks the package, which only a gate that imports the worktree's can see.
#[track_caller]
fn catches_a_broken_package(project: &Project) {
    project.agent(r#"printf 'def value():\n    return 3 - %s\n' "$RALPH_ATTEMPT" > src/calc/__init__.py"#);
    project.ralph(&["run", "-m", "Work the value out"]).ok();
    assert_eq!(outcomes(project), ["gate_failed", "proven"]);
    assert_eq!(landed_files(project), "src/calc/__init__.py");
}

/// A project that its user has installed editable, in an activated environment outside the checkout.
fn installed_editable() -> Project {
    let project = python("");
    let venv = project.scratch("venv");
    project.run("uv", &["venv", "-q", venv.to_str().unwrap()]).ok();
    let path = format!("{}/bin:{}", venv.display(), project.env["PATH"].display());
    let project = project.with_env("VIRTUAL_ENV", &venv).with_env("PATH", path);
    project.run("uv", &["pip", "install", "-q", "-e", ".", "pytest"]).ok();
    project
        .at("..")
        .run("python3", &["-c", "import calc; print(calc.__file__)"])
        .ok()
        .stdout_says("project/src/calc");
    project
}

#[test]
fn python_gates_test_the_worktree_and_not_the_editable_checkout() {
    let project = installed_editable();
    catches_a_broken_package(&project.with_env("PYTHONPATH", project.dir.join("src")));
}

#[test]
fn with_no_set_up_the_users_interpreter_imports_from_the_worktree() {
    let project = installed_editable();
    project.config("ralph.setup", "");
    catches_a_broken_package(&project);
}

#[test]
fn a_c_extension_is_built_again_when_its_source_changes_and_not_when_python_does() {
    for tool in ["", "[tool.uv]\n"] {
        let project = python(tool);
        let setup = "from setuptools import *\nsetup(ext_modules=[Extension('calc.fast', ['fast.c'])])\n";
        project.write("setup.py", setup);
        project.write("fast.c", "int answer(void) { return 1; }\n");
        project.commit("Add an extension");
        project.agent("echo \"$RALPH_TASK = 1\" | sed 's/^/v/' >> src/calc/__init__.py");
        project.ralph(&["run", "-m", "One"]).ok();
        assert_eq!(
            project.ralph(&["run", "-m", "Two", "--json"]).ok().events("setup_start").len(),
            0,
            "{tool}"
        );
        project.agent("echo 'this does not compile' >> fast.c");
        project.ralph(&["run", "-m", "Three", "--once"]).exits(3);
        assert_eq!(outcomes(&project), ["proven", "proven", "gate_failed"], "{tool}");
    }
}

#[test]
fn uv_with_and_without_a_lockfile() {
    for is_locked in [false, true] {
        let project = python(
            "[dependency-groups]\ndev = ['pytest']\n[tool.uv]\nenvironments = [\"os_name == 'posix' and python_version >= '3.11'\"]\n",
        );
        if is_locked {
            project.run("uv", &["lock", "-q"]).ok();
            project.commit("Lock");
        }
        catches_a_broken_package(&project);
    }
}

#[test]
fn poetry_leaves_no_lockfile() {
    catches_a_broken_package(&python("requires-python = '>=3.10'\n[tool.poetry]\n"));
}

fn node(package: &str) -> Project {
    offline(&[
        ("package.json", package),
        ("vendor/dep/package.json", NODE_DEP),
        ("vendor/dep/index.js", "module.exports = 1;\n"),
        ("test/app.test.js", NODE_TEST),
    ])
}

#[test]
fn each_package_manager_leaves_nothing_to_commit() {
    for manager in ["npm", "pnpm", "yarn", "bun"] {
        let version = Project::nothing().run(manager, &["--version"]).ok().out();
        let project =
            node(&NODE_PACKAGE.replacen('{', &format!(r#"{{"packageManager": "{manager}@{version}", "#), 1));
        project.ralph(&["init", "--dry-run"]).ok().stdout_says(&format!("{manager} install"));
        project.agent(&format!("{manager} install && echo note > notes.txt"));
        project.ralph(&["run", "-m", "Add notes"]).ok();
        assert_eq!(landed_files(&project), "notes.txt", "with {manager}");
    }
}

#[test]
fn npm_sets_up_once_a_worktree_and_again_when_the_lockfile_changes() {
    let project = node(&NODE_PACKAGE.replace(r#""test":"#, r#""postinstall": "pwd >> $INSTALLS", "test":"#));
    let project = project.with_env("INSTALLS", project.scratch("installs"));
    project.run("npm", &["install", "--package-lock-only", "--ignore-scripts"]).ok();
    project.commit("Lock");
    let gate_installs =
        || project.read(project.scratch("installs")).lines().filter(|dir| dir.contains("gate-")).count();

    project.agent("echo done > $RALPH_TASK.txt");
    project.add(&["One"]);
    project.add(&["Two"]);
    project.ralph(&["run"]).ok();
    project.ralph(&["run", "-m", "Three, in a later run"]).ok();
    assert_eq!(gate_installs(), 1);

    project.agent(&format!(
        "mkdir vendor/more && echo '{}' > vendor/more/package.json && touch vendor/more/index.js && \
         npm install --ignore-scripts ./vendor/more && \
         echo \"require('node:test')('more', () => require('more'));\" > test/more.test.js",
        NODE_DEP.replace("dep", "more")
    ));
    project.ralph(&["run", "-m", "Depend on more"]).ok();
    assert!(landed_files(&project).contains("package-lock.json"));
    assert!(gate_installs() > 1);
}

#[test]
fn what_a_prepare_script_builds_follows_its_sources() {
    let package = r#"{"name": "app", "scripts": {"prepare": "node build.js", "test": "node --test"}}"#;
    let project = offline(&[
        ("package.json", package),
        (
            "build.js",
            "require('fs').writeFileSync('built.js', require('fs').readFileSync('src/value.js'));\n",
        ),
        ("src/value.js", "module.exports = 1;\n"),
        ("test/app.test.js", &NODE_TEST.replace("'dep'", "'../built'")),
    ]);
    project.agent(r#"echo "module.exports = 3 - $RALPH_ATTEMPT;" > src/value.js"#);
    project.ralph(&["run", "-m", "Work the value out"]).ok();
    assert_eq!(outcomes(&project), ["gate_failed", "proven"]);
}

#[test]
fn every_project_of_a_monorepo_is_gated_in_its_own_directory() {
    let project = offline(&[
        ("apps/web/package.json", NODE_PACKAGE),
        ("apps/web/vendor/dep/package.json", NODE_DEP),
        ("apps/web/vendor/dep/index.js", "module.exports = 1;\n"),
        ("apps/web/test/app.test.js", NODE_TEST),
        ("calc/pytest.ini", ""),
        ("calc/calc.py", "def value():\n    return 1\n"),
        ("calc/test_calc.py", TEST_ONE),
        ("tool/Makefile", "check:\n\ttest ! -e broken\n"),
    ]);
    project.config("ralph.maxAttempts", "4");
    project.agent(
        "case $RALPH_ATTEMPT in
           1) echo 'module.exports = 2;' > apps/web/vendor/dep/index.js ;;
           2) echo 'module.exports = 1;' > apps/web/vendor/dep/index.js; echo 'value = int' > calc/calc.py ;;
           3) echo 'value = lambda: 1' > calc/calc.py; touch tool/broken ;;
           4) rm tool/broken ;;
         esac",
    );
    project.at("calc").ralph(&["run", "-m", "Touch everything"]).ok();
    assert_eq!(outcomes(&project), ["gate_failed", "gate_failed", "gate_failed", "proven"]);
    assert_eq!(landed_files(&project), "calc/calc.py");
}

#[test]
fn in_an_empty_project_the_first_task_creates_the_tests_that_judge_the_next() {
    let project = offline(&[]);
    project.write(project.scratch("test_calc.py"), TEST_ONE);
    project.agent(&format!(
        "if [ -e test_calc.py ]; then echo \"value = lambda: 3 - $RALPH_ATTEMPT\" > calc.py
         elif [ $RALPH_ATTEMPT = 1 ]; then echo 'value = lambda: 1' > calc.py
         else cp {} . && python3 -m pytest; fi",
        project.scratch("test_calc.py").display()
    ));
    let first = project.add(&["Start the project"]);
    project.add(&["Work the value out", "--after", &first]);
    project.ralph(&["run"]).ok();
    let landed: Vec<_> = outcomes(&project).iter().map(|outcome| outcome == "proven").collect();
    assert_eq!(landed, [false, true, false, true], "neither untested nor broken work lands");
    assert_eq!(landed_files(&project), "calc.py test_calc.py");
}
