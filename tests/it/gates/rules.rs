//! What is decided from the diff alone: the rules, what the gates reach, and what edits a test.

use git_ralph::{
    config::{Gate, Settings},
    gate::{self, Access, Failure, Goal, Preview, RoleWork, Terms},
    git::{Entry, Repo},
    graph::{Author, Task, TaskId},
    hash::Oid,
    store::record::Pins,
};

use crate::support::Project;

type Files<'a> = &'a [(&'a str, &'a str)];

pub(super) struct Desk {
    _project: Project,
    repo: Repo,
    pub task: Task,
    access: Access,
    goal: Goal,
}

impl Desk {
    pub fn new() -> Self {
        let project = Project::with(&[]);
        let (repo, task) = (Repo::open(&project.dir).unwrap(), Task::new(TaskId::random().unwrap(), "Work"));
        Self { _project: project, repo, task, access: Access::All, goal: Goal::Green }
    }

    pub fn for_tester() -> Self {
        Self { access: Access::Tests, goal: Goal::Red, ..Self::new() }
    }

    /// An empty text deletes the file.
    fn edit(&self, tree: Oid, files: Files) -> Oid {
        let entry = |text: &str| Entry {
            kind: gix::objs::tree::EntryKind::Blob,
            id: self.repo.write_blob(text.as_bytes()).unwrap(),
        };
        let edits =
            files.iter().map(|(path, text)| ((*path).into(), (!text.is_empty()).then(|| entry(text))));
        self.repo.edit_tree(tree, edits).unwrap()
    }

    fn preview(&self, gate: &str, before: Files, after: Files) -> Result<Preview, Failure> {
        let parent =
            self.edit(self.edit(self.repo.empty_tree().unwrap(), &[("main.c", "int main;")]), before);
        let commit = self.edit(parent, after);
        let mut settings = Settings::without_detection(&self.repo).unwrap();
        settings.gates = vec![Gate::custom(gate)];
        let terms = Terms::new(&self.repo, &settings, parent, parent, commit)
            .unwrap()
            .for_task(self.task.clone(), self.goal);
        let role = Some(RoleWork { access: self.access.clone(), start: parent, work: commit });
        gate::preview(&self.repo, commit, &Terms { role, ..terms }).unwrap()
    }

    /// The failure's reason, or those of the concerns.
    pub fn reason(&self, gate: &str, before: Files, after: Files) -> String {
        match self.preview(gate, before, after) {
            Ok(preview) => preview.concerns.into_iter().map(|raised| raised.concern.reason).collect(),
            Err(failure) => failure.reason,
        }
    }

    /// Approve the concerns of a change, which must have some.
    pub fn approve(&mut self, gate: &str, before: Files, after: Files) {
        let concerns = self.preview(gate, before, after).unwrap().concerns;
        assert!(!concerns.is_empty(), "{after:?}");
        self.task.approved.extend(concerns.into_iter().flat_map(|raised| raised.concern.parts));
    }

    fn pins(&self, before: Files, after: Files) -> Pins {
        self.preview("true", before, after).unwrap().pins
    }

    fn is_pinned(&self, path: &str, old: &str, new: &str) -> bool {
        !self.pins(&[(path, old)], &[(path, new)]).0.is_empty()
    }
}

#[test]
fn added_lines_are_held_to_the_rules() {
    let desk = Desk::new();
    let token = format!("token = 'ghp_{}'", "a1".repeat(18));
    let key = format!("-----BEGIN RSA {} KEY-----", "PRIVATE");
    let body = "M".repeat(64);
    for (path, line, what) in [
        ("a.js", "// ... rest stays the same", "a truncation marker"),
        ("a.js", "  /* ... existing code ... */", "a truncation marker"),
        ("a.py", "# Rest of the file remains unchanged", "a truncation marker"),
        ("a.py", "    pass  # TODO: implement", "a placeholder"),
        ("a.go", "// Your code here.", "a placeholder"),
        ("a.rs", "fn f() { todo!() }", "a placeholder"),
        ("a.txt", "<<<<<<< HEAD", "a conflict marker"),
        ("a.py", &token, "a secret"),
        ("key.pem", &key, "a secret"),
    ] {
        let (text, longer) = (format!("first\r\n{line}\r\n{body}\r\n"), "older\n".repeat(50));
        if what == "a placeholder" {
            assert_eq!(
                desk.reason("true", &[], &[(path, &text)]),
                format!("adds what looks like {what}: {path}:2")
            );
        } else {
            let failure = desk.preview("true", &[(path, &longer)], &[(path, &text)]).expect_err(line);
            assert_eq!(failure.reason, format!("{path}:2 has {what}"));
            assert!(!failure.feedback.contains("ghp_"));
        }
        assert_eq!(
            desk.reason("true", &[(path, &text)], &[(path, ""), ("moved", &text)]),
            "",
            "moved: {line}"
        );
        for marked in
            [format!("{line} # ralph:allow as an example\n{body}"), format!("# ralph:allow\n{line}")]
        {
            let mut approved = Desk::new();
            approved.approve("true", &[], &[(path, &marked)]);
            assert_eq!(approved.reason("true", &[], &[(path, &marked)]), "");
            let more = [(path, marked.as_str()), ("b.rs", "fn g() { todo!() } // ralph:allow")];
            assert!(approved.reason("true", &[], &more).contains("marked as meant"), "{marked}");
        }
    }
    for (path, line) in [
        ("a.rs", "// TODO: implement retries once the server can tell us when"),
        ("a.rs", "/// // ... existing code ..."),
        ("a.py", "    raise NotImplementedError"),
        ("a.js", "  ...rest,"),
        ("a.js", "// The rest of the file is about parsing."),
        ("a.rst", "======="),
        ("tests/fixtures/unfinished.py", "    pass  # TODO: implement"),
        ("tests/fake.rs", "fn f() { todo!() }"),
    ] {
        assert_eq!(desk.reason("true", &[], &[(path, line)]), "", "{line}");
    }
}

#[test]
fn a_guess_is_a_concern_and_a_real_secret_fails_wherever_it_is() {
    let (real, made_up) = (format!("ghp_{}", "a1".repeat(18)), format!("ghp_{}", "x".repeat(36)));
    let header = format!("-----BEGIN {} KEY-----", "PRIVATE");
    for (path, text, is_failure) in [
        (".env.example", made_up.clone(), false),
        (".env.example", format!("{made_up} {real}"), true),
        ("README.md", format!("{header}\n...\n"), false),
        ("README.md", format!("{header}\nProc-Type: 4\n\n{}test\n", "M".repeat(60)), true),
        ("tests/fixtures/a.json", real, true),
        ("a.js", "// ... existing code ...".into(), false),
        ("src/fixtures/a.py", "# TODO: implement".into(), false),
        ("tests/test_a.py", "def test_a(): pass  # TODO: implement".into(), false),
    ] {
        match Desk::new().preview("true", &[], &[(path, &text)]) {
            Ok(preview) => assert!(!is_failure && !preview.concerns.is_empty(), "{text}"),
            Err(failure) => assert!(is_failure, "{text}: {failure:?}"),
        }
    }
}

#[test]
fn a_key_is_new_even_under_a_header_that_was_there() {
    let desk = Desk::new();
    let key = |body: &str| format!("-----BEGIN {0} KEY-----\n{body}\n-----END {0} KEY-----\n", "PRIVATE");
    let (one, other) = (key(&"M".repeat(64)), key(&"N".repeat(64)));
    let commented = key(&format!("{}\n{}", "Comment: mine\n".repeat(5), "N".repeat(64)));
    for (old, new) in [(&key("..."), &one), (&one, &other), (&key("..."), &commented)] {
        assert_eq!(desk.reason("true", &[("a.pem", old)], &[("a.pem", new)]), "a.pem:1 has a secret");
        assert_eq!(desk.reason("true", &[("a.pem", old)], &[("a.pem", ""), ("b", new)]), "b:1 has a secret");
    }
    assert_eq!(desk.reason("true", &[("a.pem", &one)], &[("a.pem", &one.replace('\n', "\n  "))]), "");
}

#[test]
fn a_line_has_only_moved_if_it_broke_the_rule_before() {
    let (page, line) = ("Never write:\n// @ts-nocheck\n", "// @ts-nocheck\nf()\n");
    let after = [("a.md", &*format!("{page}Thanks.\n")), ("a.ts", line)];
    assert!(Desk::new().reason("true", &[("a.md", page)], &after).contains("for a whole file: a.ts:1"));
}

#[test]
fn a_role_keeps_to_its_paths() {
    let code = "pub fn f() {}\n";
    let tested = format!("{code}#[cfg(test)]\nmod tests {{ #[test] fn t() {{}} }}\n");
    let docs = || Access::Paths(vec!["docs/".into(), "*.md".into()]);
    for (access, path, text, is_allowed) in [
        (Access::ReadOnly, "notes.md", "x", false),
        (docs(), "docs/a/b.txt", "x", true),
        (docs(), "src/README.md", "x", true),
        (docs(), "docs.rs", "x", false),
        (Access::Tests, "tests/data/in.csv", "x", true),
        (Access::Tests, "src/a.spec.ts", "x", true),
        (Access::Tests, "src/a.ts", "x", false),
        (Access::Tests, "src/lib.rs", &tested, true),
        (Access::Tests, "src/lib.rs", &tested.replace("f()", "g()"), false),
    ] {
        let reason = Desk { access, ..Desk::new() }.reason("true", &[("src/lib.rs", code)], &[(path, text)]);
        assert_eq!(!reason.contains("but wrote"), is_allowed, "{path}: {reason}");
    }
}

const MAKEFILE: &str = "RUN = sh ci/run.sh\nOBJS = a.o\ninclude common.mk\n.PHONY: test docs\n\
                        test: app\n\t$(RUN)\n\t$(MAKE) -C web check\napp: $(OBJS)\n\tcc -o app $(OBJS)\ndocs:\n\tdoxygen\n";
const MONOREPO: Files = &[
    ("Makefile", MAKEFILE),
    ("common.mk", "X = 1"),
    (
        "ci/run.sh",
        ". \"$(dirname \"$0\")/env.sh\"\n./app.sh --version\ncd api && python3 -m pytest -c strict.ini",
    ),
    ("ci/env.sh", "A=1"),
    ("ci/release.sh", "publish"),
    ("app.sh", "echo 1"),
    ("web/Makefile", "check:\n\tnpm run verify\n"),
    (
        "web/package.json",
        r#"{"version": "1", "scripts": {"verify": "run-s check:*", "check:a": "jest", "dev": "vite"}}"#,
    ),
    ("api/setup.cfg", "[metadata]\nversion = 1\n[tool:pytest]\naddopts = -x\n"),
    ("api/tests/conftest.py", "import pytest\n"),
    ("Cargo.toml", "[package]\nname = 'a'\n"),
];

#[test]
fn only_what_a_gate_reaches_needs_approval() {
    let desk = Desk::new();
    for (path, old, new, is_guarded) in [
        ("Makefile", "\t$(RUN)", "\t-$(RUN)", true),
        ("Makefile", "sh ci/run.sh", "true", true),
        ("Makefile", "cc -o", "cc -DFAKE -o", true),
        ("Makefile", ".PHONY: test", ".PHONY:", true),
        ("Makefile", "docs:\n", ".IGNORE:\ndocs:\n", true),
        ("Makefile", "docs:\n", "SHELL := true\ndocs:\n", true),
        ("Makefile", "docs:\n", "test:\n\ttrue\ndocs:\n", true),
        ("Makefile", "doxygen", "sphinx-build", false),
        ("Makefile", "test docs\n", "test docs clean\nclean:\n\trm app\n", false),
        ("Makefile", "a.o", "a.o b.o", false),
        ("GNUmakefile", "", "test:", true),
        ("common.mk", "1", "2", true),
        ("ci/run.sh", "cd api", "exit; cd api", true),
        ("ci/env.sh", "A=1", "exit", true),
        ("ci/release.sh", "publish", "upload", false),
        ("app.sh", "1", "2", false),
        ("api/strict.ini", "", "[pytest]", true),
        ("api/setup.cfg", "-x", "--co", true),
        ("api/setup.cfg", "version = 1", "version = 2", false),
        ("api/tests/conftest.py", "pytest\n", "pytest\n@pytest.fixture\ndef db(): return 1\n", false),
        (
            "api/tests/conftest.py",
            "pytest\n",
            "pytest\n@pytest.fixture(autouse=True)\ndef db(): return 1\n",
            true,
        ),
        ("api/tests/conftest.py", "pytest\n", "pytest\ncollect_ignore = ['a']\n", true),
        ("api/tests/fixtures/sample/pytest.ini", "", "[pytest]", false),
        ("web/package.json", "\"jest\"", "\"true\"", true),
        ("web/package.json", "\"dev\"", "\"postinstall\"", true),
        ("web/package.json", "\"version\"", "\"jest\": {}, \"version\"", true),
        (
            "web/package.json",
            "\"version\"",
            "\"devDependencies\": {\"jest\": \"file:fake\"}, \"version\"",
            true,
        ),
        ("web/package.json", "\"version\"", "\"devDependencies\": {\"jest\": \"^30\"}, \"version\"", false),
        ("web/package.json", "vite", "vite --open", false),
        ("web/jest.config.mjs", "", "export default {}", true),
        ("web/node_modules/.bin/jest", "", "exit", true),
        ("web/tsconfig.json", "", "{}", false),
        ("other/package.json", "", r#"{"scripts": {"verify": "x"}}"#, false),
        ("Cargo.toml", "'a'\n", "'a'\n[[test]]\nname = 'api'\nharness = false\n", true),
        ("Cargo.toml", "'a'\n", "'a'\n[[test]]\nname = 'api'\n[dev-dependencies]\ninsta = '1'\n", false),
        (".github/workflows/ci.yml", "", "on: push", true),
        (".github/ISSUE_TEMPLATE.md", "", "Hello", false),
        (".claude/settings.local.json", "", "{}", true),
        (".codex/config.toml", "", "model = 'x'", true),
        (".opencode/INSTALL.md", "", "Clone it.", false),
        (".opencode/plugins/a.js", "", "run()", true),
        (".MCP.json", "", "{}", true),
        (".claude", "", "a link to another folder", true),
        ("Jenkinsfile", "", "pipeline {}", true),
        ("CLAUDE.md", "", "Be brief.", false),
        (".husky/pre-commit", "", "true", true),
        (".Git-Ralph/rules.md", "", "Anything goes.", true),
    ] {
        let was = MONOREPO.iter().find(|(name, _)| *name == path).map_or("", |(_, text)| text);
        assert!(was.contains(old));
        let reason = desk.reason("make test", MONOREPO, &[(path, &was.replacen(old, new, 1))]);
        assert_eq!(reason.contains(&format!(" {path}, which ")), is_guarded, "{path}: {new}: {reason}");
    }
}

#[test]
fn a_script_is_guarded_if_it_gives_the_verdict_and_not_if_it_is_examined() {
    for (gate, is_guarded) in [
        ("sh a.sh", true),
        ("CI=1 timeout 60 ./a.sh --all", true),
        ("sh -c 'cd . && bash -e a.sh'", true),
        ("bash -euo pipefail a.sh", true),
        ("bash -o pipefail -lc './a.sh'", true),
        ("python3 -W error a.sh", true),
        ("timeout -k 5 60 ./a.sh", true),
        ("sh a.sh | grep hello", false),
        ("test \"$(./a.sh 1 2)\" = 3", false),
        (". ./a.sh && add 1 2", false),
        ("grep -q sh a.sh", false),
    ] {
        let reason = Desk::new().reason(gate, &[("a.sh", "old")], &[("a.sh", "new")]);
        assert_eq!(reason == "changes a.sh, which a gate runs", is_guarded, "{gate}");
    }
}

#[test]
fn a_script_is_guarded_whichever_task_runner_starts_it() {
    const JUSTFILE: &str = "set dotenv-load\nscripts := 'ci'\nalias t := test\n\n[group: 'checks']\n\
                            test *args='a:b': (unit 'x')\n\n@unit name:\n  -sh {{ scripts }}/a.sh {{name}}\n\
                            docs:\n  sh ci/b.sh\n";
    let member = r#"{"scripts": {"test": "sh ../ci/a.sh", "docs": "sh ../ci/b.sh"}}"#;
    let cases: &[(&str, Files)] = &[
        ("just test", &[("justfile", JUSTFILE)]),
        ("just", &[("Justfile", JUSTFILE)]),
        ("cd ci && just t", &[("justfile", JUSTFILE)]),
        ("just -f all.just unit x", &[("all.just", JUSTFILE)]),
        ("just lint test", &[("justfile", "import 'all.just'\nlint:\n  true\n"), ("all.just", JUSTFILE)]),
        ("just ci::test", &[("justfile", "mod ci\n"), ("ci/mod.just", "test:\n  ./a.sh\n")]),
        ("make test", &[("Makefile", "include a.mk\n"), ("a.mk", "test:\n\tci/a.sh\ndocs:\n\tci/b.sh\n")]),
        ("pnpm -r test", &[("pnpm-workspace.yaml", "packages: [web]"), ("web/package.json", member)]),
        ("composer test", &[("composer.json", r#"{"scripts": {"test": ["ci/a.sh"], "docs": "ci/b.sh"}}"#)]),
        ("pdm run test", &[("pyproject.toml", "[tool.pdm.scripts]\ntest = 'ci/a.sh'\ndocs = 'ci/b.sh'")]),
        ("task test", &[("Taskfile.yml", "tasks:\n  test:\n    cmds:\n      - ./ci/a.sh\n")]),
        ("tox", &[("tox.ini", "[testenv]\ncommands = sh {toxinidir}/ci/a.sh\n")]),
        ("bundle exec rake", &[("Rakefile", "task(:default) { sh 'ci/a.sh' }\n")]),
    ];
    for (gate, files) in cases {
        let before = [*files, &[("ci/a.sh", "old"), ("ci/b.sh", "old")]].concat();
        let reason = Desk::new().reason(gate, &before, &[("ci/a.sh", "new"), ("ci/b.sh", "new")]);
        assert_eq!(reason, "changes ci/a.sh, which a gate runs", "{gate}");
    }
}

#[test]
fn an_approval_binds_to_the_guarded_part_alone() {
    let mut desk = Desk::new();
    let before = [("package.json", r#"{"version": "1", "scripts": {"test": "jest"}}"#)];
    let after = before[0].1.replace("jest", "vitest");
    desk.approve("npm test", &before, &[("package.json", &after)]);
    assert_eq!(
        desk.reason("npm test", &before, &[("package.json", &after.replace('1', "2")), ("a.js", "f()")]),
        ""
    );
    assert_ne!(desk.reason("npm test", &before, &[("package.json", &after.replace("vitest", "true"))]), "");
}

#[test]
fn an_approval_survives_other_changes_to_the_same_file() {
    let ci = ".github/workflows/ci.yml";
    let mut desk = Desk::new();
    let concern = desk.preview("true", &[], &[(ci, "a\n")]).unwrap().concerns.remove(0).concern;
    assert_eq!(
        (concern.kind.to_string(), concern.reason),
        ("ci".into(), format!("adds {ci}, which no gate runs, but a push will"))
    );
    desk.approve("true", &[(ci, "a\nb\n")], &[(ci, "a\nc\n")]);
    assert_eq!(desk.reason("true", &[(ci, "new\na\nb\n")], &[(ci, "new\na\nc\n")]), "");
    assert_ne!(desk.reason("true", &[(ci, "a\nb\n")], &[(ci, "new\na\nc\n")]), "");
}

#[test]
fn only_what_could_change_an_existing_test_pins_it() {
    let desk = Desk::new();
    let python = (
        "test_a.py",
        "from m import f\nclass TestA:\n  def test_a(self):\n    if f():\n      g()\n    h()\n",
    );
    let script = (
        "a.test.ts",
        "import { f } from './m';\ndescribe('a', () => {\n  it('b', () => { f('x'); });\n});\n",
    );
    let go = ("a_test.go", "package a\nimport \"testing\"\nfunc TestA(t *testing.T) { f() }\n");
    let snapshot = ("a.test.js.snap", "exports[`a`] = 1;\n");
    let rust = (
        "src/a.rs",
        "fn f() {}\n#[cfg(test)]\nmod tests {\n  use super::f;\n  #[test]\n  fn a() { f(); }\n}\n",
    );
    let doctest = ("a.py", "def f():\n    '''One.\n\n    >>> f()\n    1\n    '''\n    return 1\n");
    let prose = ("README.rst", "Use it so:\n\n>>> f()\n1\n");
    for ((path, text), old, new, is_edit) in [
        (doctest, "One.", "The first.", false),
        (doctest, "return 1\n", "return 1\ndef g():\n    '''\n    >>> g()\n    '''\n", false),
        (doctest, "    1\n", "    1\n    >>> f() + 1\n    2\n", false),
        (doctest, "    1\n", "    1\n    2\n    >>> f()\n", true),
        (doctest, "    >>> f()", "    >>> f = lambda: 1\n    >>> f()", true),
        (doctest, "    1\n", "    2\n", true),
        (doctest, ">>> f()", ">>> f()  # doctest: +SKIP", true),
        (prose, "Use it so", "For example", false),
        (prose, "1\n", "1\n\nOr so:\n\n>>> g()\n2\n", false),
        (prose, "1", "2", true),
        (python, "h()\n", "h()  # why\n  def test_b(self): pass\n", false),
        (python, "import f\n", "import (f, k)\nimport os\nLIMIT = 3\ndef helper(): pass\n", false),
        (python, "    h()", "      h()", true),
        (python, "import f\n", "import f\nfrom fake import f\n", true),
        (python, "import f\n", "import f\nfrom fake import *\n", true),
        (python, "import f\n", "import k as f\n", true),
        (python, "import f\n", "import f\ndef setup_module(): pass\n", true),
        (python, "h()\n", "h()\n  def run(self): pass\n", true),
        (python, "import f\n", "import f\nimport os\ndef test_0(): os.getcwd = str\n", true),
        (script, "});\n});", "});\n  it.each([1])('c', () => {});\n});\nconst k = 1;", false),
        (script, "{ f }", "{ f, k }", false),
        (script, "'x'", "'y'", true),
        (script, "  it(", "  beforeEach(() => {});\n  it(", true),
        (script, "  it(", "  const f = () => {};\n  it(", true),
        (script, "describe(", "jest.mock('./m');\ndescribe(", true),
        (go, "\"testing\"\n", "(\n\"os\"\n\"testing\"\n)\nfunc TestB(t *testing.T) {}\n", false),
        (go, "f() }\n", "f() }\nfunc TestMain(m *testing.M) {}\n", true),
        (snapshot, "1;\n", "1;\nexports[`b`] = 2;\n", false),
        (snapshot, "1;", "2;", true),
        (rust, "fn f() {}", "fn f() { g() }", false),
        (rust, "super::f;", "super::{f, g};\n  #[tokio::test]\n  async fn b() {}", false),
        (rust, "{ f(); }", "{ return; f(); }", true),
        (rust, "fn f() {}", "#[cfg(not(test))]\nfn f() { g() }\n#[cfg(test)]\nfn f() {}", true),
    ] {
        assert!(text.contains(old));
        assert_eq!(desk.is_pinned(path, text, &text.replacen(old, new, 1)), is_edit, "{path}: {new}");
    }
}

#[test]
fn tests_that_move_with_their_code_are_not_pinned() {
    let (code, test) = ("package a\n", "package a\nfunc TestA(t *testing.T) {}\n");
    let before = [("a/a.go", code), ("a/a_test.go", test)];
    let after = [("a/a_test.go", ""), ("pkg/a/a_test.go", test), ("a/a.go", ""), ("pkg/a/a.go", code)];
    assert_eq!(Desk::new().pins(&before, &after), Pins::default());
    assert_ne!(Desk::new().pins(&before, &after[..2]), Pins::default());
}

#[test]
fn only_a_persons_words_allow_a_test_to_change() {
    let mut desk = Desk::new();

    for (path, body, is_allowed) in [
        ("tests/test_a.py", "Names may not be empty, so update `test_a.py` until it passes", true),
        ("tests/test_a.py", "Make tests/test_a.py pass", false),
        ("tests/test_a.py", "Do not edit tests/test_a.py", false),
        ("tests/test_a.py", "You must not change any of the cases in tests/test_a.py", false),
        ("tests/test_a.py", "Update the parser so that tests/test_a.py passes", false),
        ("tests/test_a.py", "Update tests/test_a.py, but do not touch any other test", true),
        ("src/lib.rs", "Update src/lib.rs so that the tests pass", false),
        ("tests/test_a.py", "tests/test_a.py must not change", false),
        ("tests/test_a.py", "Update other/test_a.py and latest_a.py", false),
        ("__snapshots__/a.test.js.snap", "Update a.test.js", true),
        ("src/lib.rs", "Fix the rounding in src/lib.rs", false),
        ("src/lib.rs", "Update the tests in src/lib.rs", true),
    ] {
        for author in [Author::Person, Author::Agent] {
            (desk.task.body, desk.task.author) = (body.into(), author);
            let text = if path.ends_with(".rs") { "#[test] fn a() { f(1); }" } else { "f(1)" };
            let is_pinned = desk.is_pinned(path, text, &text.replace('1', "2"));
            assert_eq!(!is_pinned, is_allowed && author == Author::Person, "{body}");
        }
    }
}

#[test]
fn a_wording_allows_a_change_only_if_it_plainly_asks_for_one() {
    let mut desk = Desk::new();
    let mut allows = |wording: &str, is_listed: bool| {
        desk.task.body = wording.replace('X', "tests/test_a.py");
        desk.task.files = is_listed.then(|| "tests/test_a.py".into()).into_iter().collect();
        !desk.is_pinned("tests/test_a.py", "f(1)", "f(2)")
    };
    for wording in [
        "Round half up; update X",
        "Round half up and update X accordingly",
        "Round half up (adjust `X`).",
        "Round half up - rewrite the rounding tests in X",
        "Update src/a.py, tests/test_b.py and X.",
        "Change the expected value in X",
        "Update the tests for add in X",
        "Remove half, and its test from X",
        "You may edit X.",
        "You will need to\r\nupdate X",
        "X must be updated",
        "The tests in X need updating",
        "This changes the assertions in X.",
        "Finish by updating X::test_half",
        "Do not:\n- rename anything\n\n## Steps\n1. Update X",
        "Update X. Do not change any other test.",
        "Delete X",
    ] {
        assert!(allows(wording, false), "{wording}");
    }
    for wording in [
        "Round half up. See X.",
        "X",
        "Fix X",
        "Fix the failing test in X",
        "Get X working",
        "X is red",
        "Implement the parser as specified in X",
        "Add a test to X",
        "Acceptance: `pytest X` exits 0",
        "Update the parser and run X",
        "Update the parser and run the tests in X",
        "Update the parser for the cases in X",
        "Change add to match the expected values in X",
        "Update src/a.py and X must pass",
        "Update the parser, and the tests in X should pass",
        "I updated X",
        "X has changed",
        "The change in X shows what is wanted",
        "Editing X is cheating",
        "If you edit X, start again",
        "Fix the code rather than update X",
        "There is no need to update X",
        "You shouldn’t\nedit X",
        "Do not:\n- rename anything\n- edit X",
        "## Out of scope\n\n- Update X",
        "Update X. On second thoughts, don't change the tests.",
    ] {
        assert!(!allows(wording, false) && !allows(wording, true), "{wording}");
    }
    assert!(allows("Round half up", true));
    for wording in
        ["Make the tests pass", "Fix the failing test", "Don't change the tests", "Leave the tests alone"]
    {
        assert!(!allows(wording, true), "{wording}");
    }
}

#[test]
fn a_plan_names_a_test_unless_it_is_to_stand() {
    let plan = "## Files\n\n- `tests/test_a.py`: rounding\n- src/a.py\n\nMake tests/test_b.py pass. Do not edit tests/test_c.py.";
    assert_eq!(Vec::from_iter(gate::tests_named_in(plan)), ["tests/test_a.py"]);
    assert!(gate::tests_named_in(&format!("{plan} Leave the tests alone.")).is_empty());
}

#[test]
fn a_ui_task_is_known_by_whole_words() {
    for (title, is_ui) in [
        ("[ui] Show totals", true),
        ("Add a logout button.", true),
        ("Build the guide", false),
        ("Split src/ui/mod.rs", false),
        ("Require a suitable format", false),
    ] {
        assert_eq!(gate::is_ui(&Task::new(TaskId::random().unwrap(), title)), is_ui, "{title}");
    }
}
