//! The many ways in which people and agents write the same thing in Markdown.

use git_ralph::import::ItemStatus;

use super::{item, read, sketch};

#[track_caller]
fn reads_as(text: &str, expected: &str) {
    assert_eq!(sketch(&read(text)), expected);
}

#[test]
fn nesting_is_what_the_eye_sees() {
    for indent in [" ", "  ", "\t\t", "          "] {
        reads_as(&format!("1. [ ] a\n{indent}- [ ] b\n2. [ ] c\n"), "checklist\na\n  b\nc <- a");
    }
    reads_as("Soon:\n\n    - [ ] a\n    - [x] b\n", "checklist\na\nb (Done) <- a");
    reads_as("<details>\n- [ ] a\n</details>\n", "checklist\na");
    reads_as("Tasks:\n- [ ] a\n- [ ] b\n", "checklist\na\nb <- a");
}

#[test]
fn a_link_is_not_a_box_and_a_glob_is_not_bold() {
    reads_as(
        "- [x](http://localhost/x)\n- [ ] [Docs](docs.md) for src/**/*.rs and lib/**/__init__.py\n",
        "checklist\n[Docs](docs.md) for src/**/*.rs and lib/**/__init__.py",
    );
}

#[test]
fn a_wrapped_title_is_one_title() {
    let plan =
        read("- [ ] Reject a name that is empty, or that holds nothing but\n  spaces\n  - See the form\n");
    assert_eq!(
        item(&plan, "Reject a name that is empty, or that holds nothing but spaces").body,
        "- See the form"
    );
}

#[test]
fn other_scripts_read_alike() {
    reads_as(
        "# 计划\n\n- [x] 1. 初始化\n- [ ] 2. Вход\n- [ ] 2.1 تسجيل\n  - _需求：7.1_\n",
        "kiro\n1 初始化 (Done)\n2 Вход <- 1\n  2.1 تسجيل",
    );
}

#[test]
fn only_a_tick_makes_a_box_done() {
    let plan =
        read("- [ ] a ✅\n- [-] b\n- [~] c\n- [ ] d\n  - Status: done\n- [ ] ~~e~~\n- [!] f\n- [X] g\n");
    let marks: Vec<_> = plan.entries.iter().map(|entry| entry.item.mark).collect();
    assert_eq!(
        marks,
        [
            ItemStatus::Open,
            ItemStatus::Open,
            ItemStatus::Open,
            ItemStatus::Open,
            ItemStatus::Dropped,
            ItemStatus::Blocked,
            ItemStatus::Done
        ]
    );
}

#[test]
fn a_status_that_only_starts_like_done_is_not_done() {
    for status in ["Not done", "Incomplete", "Done? No", "Implemented partly", "Complete the form first"] {
        let plan = read(&format!("### US-1: a\nStatus: {status}\n"));
        assert_eq!(item(&plan, "US-1").mark, ItemStatus::Open, "{status}");
    }
    for status in ["Done", "✅ COMPLETED", "done (2026-03-01)", "Complete - 3 March"] {
        assert_eq!(
            item(&read(&format!("### US-1: a\nStatus: {status}\n")), "US-1").mark,
            ItemStatus::Done,
            "{status}"
        );
    }
}

#[test]
fn story_tasks_may_be_headings() {
    reads_as(
        "# Story 1.1: s\n## Tasks / Subtasks\n### Task 1: a ✅\n- x\n### Task 2: b\n- [x] y\n### Task 3: c\n- [ ] z\n",
        "bmad-story\n# Story 1.1: s\n  1.1/1 a (Done)\n  1.1/2 b (Done) <- 1.1/1\n  1.1/3 c <- 1.1/2",
    );
}

#[test]
fn stories_may_be_a_list_or_lines_in_bold() {
    let expected = "bmad-epics\n# Epic 3: e\n  3.1 a\n  3.2 b <- 3.1";
    reads_as("**Epic 3: e**\n- **Stories:**\n  1. **Story 3.1: a**\n  2. **Story 3.2:** b\n", expected);
    reads_as("## Epic 3: e\n**Story 3.1: a**\n\n- [ ] x\n\n---\n\n**Story 3.2: b**\nAs a member\n", expected);
}

#[test]
fn spec_kit_tasks_may_be_headings_or_bare_lines() {
    let expected = "spec-kit\nT001 a\nT002 b <- T001";
    reads_as(
        "# Tasks: x\n### T001: a\n- [ ] it works\n### T002 - b\n",
        &expected.replace("T001 a", "T001 a\n  it works"),
    );
    reads_as("# Tasks: x\n\nT001 a\n\n- how\n\nT002 b\n", expected);
    reads_as("- [ ] T001 [P] a\n- [ ] T002 [P] b\n\n## Dependencies\n- T001 blocks T002\n", expected);
}

#[test]
fn dependencies_are_read_from_prose() {
    let after = |phrase: &str| {
        let tasks: String =
            (1..=4).map(|n| format!("### Task {n}: step {n} of 5\n- ID: t-00{n}\n")).collect();
        let plan = read(&format!("{tasks}### Task 5: last\n- Dependencies: {phrase}\n"));
        (Vec::from_iter(plan.entries[4].after.iter().map(|at| at + 1)), plan.warnings.len())
    };
    assert_eq!(after("`t-001`, T-3"), (vec![1, 3], 0));
    assert_eq!(after("Tasks 1-3"), (vec![1, 2, 3], 0));
    assert_eq!(after("t-002 through t-004 (all 3 of them)"), (vec![2, 3, 4], 0));
    assert_eq!(after("Task 1 and 4"), (vec![1, 4], 0));
    assert_eq!(after("the schema (Task 2)"), (vec![2], 0));
    assert_eq!(after("None (beside Task 2)"), (vec![], 0));
    assert_eq!(after("Python 3"), (vec![], 1));
    assert_eq!(after("Tasks 1/9"), (vec![1], 1));
}

#[test]
fn a_section_of_gates_stays_in_the_tasks_text_only_if_it_says_more() {
    let body = |section: &str| {
        let plan = read(&format!("# Plan\n\n- [ ] a\n- [ ] b\n\n{section}\n"));
        assert_eq!((plan.entries.len(), plan.gates[0].as_str()), (2, "make test"), "{section}");
        plan.entries[0].item.body.clone()
    };
    for section in [
        "## Test Command\n\n```sh\nmake test\n```",
        "## Quality Gates\n\nThese must pass for every story:\n- `make test` - all pass\n- `make lint`",
        "## Notes\n\n**Test Command:** `make test`",
    ] {
        assert!(!body(section).contains("make test"), "{section}");
    }
    for (section, kept) in [
        ("## Test Command\n\n`make test`\n\nIt needs Postgres.", "Postgres"),
        ("## Test Command\n\nRun `make test` once the database has been started and seeded.", "seeded"),
        ("## Quality Gates\n\n- `make test`\n- Try it in a browser", "browser"),
        ("## Quality Gates\n\n- `make test`\n\nFor UI stories, also:\n- `make e2e`", "make e2e"),
    ] {
        assert!(body(section).contains(kept), "{section}");
    }
}

#[test]
fn gates_are_commands_and_nothing_else() {
    let gates = |section: &str| read(&format!("## Test Command\n{section}\n## Tasks\n- [ ] a\n")).gates;
    assert_eq!(gates("`bun test`"), ["bun test"]);
    assert_eq!(gates("- `tox` passes\n- `mypy` and `bin/lint.sh` - types"), ["tox", "mypy", "bin/lint.sh"]);
    assert_eq!(read("## Phase 2\n- [ ] a\n### Quality Gates\n- `make later`\n").gates, [""; 0]);
    assert_eq!(
        gates("```sh\ngrep -q ' # ' a # why\nmake \\\n  check\n```"),
        ["grep -q ' # ' a", "make check"]
    );
    assert_eq!(gates("```console\n$ make\nok 3 tests\n```"), ["make"]);
    assert_eq!(gates("```bash\ncd api\nexport A=1\nmake\n```"), ["cd api && export A=1 && make"]);
    assert_eq!(gates("```bash\nmake test\n# or, while editing\nmake test --watch\n```"), ["make test"]);
    for none in [
        "```bash\n# by hand\n```",
        "```python\nimport a\n```",
        "`{your command}`",
        "- `console.log` is banned",
        "- `any` is banned",
        "See: `docs/qa/1.1.yml`",
    ] {
        assert_eq!(gates(none), [""; 0], "{none}");
    }
}

#[test]
fn what_hides_tasks_is_named() {
    reads_as(
        "- [ ] a\n\n```\n- [ ] b\n",
        "checklist\na\nwarning: line 3: this code fence is never closed, so no task in it is read",
    );
    reads_as("- [ ] a\n- [ ]\n", "checklist\na\nwarning: line 2: a box with no text is not a task");
    reads_as(
        "> - [ ] b\n\n- [ ] a\n",
        "checklist\na\nwarning: line 1: this box is not a task here, and is kept only as text",
    );
}

#[test]
fn a_description_of_data_is_not_a_field_of_the_task() {
    let plan = read("### US-1: a\n- id: UUID\n- status: done\n- Sample reply\n  - Status: done\n");
    assert_eq!(sketch(&plan), "prd-markdown\nUS-1 a");
    assert!(item(&plan, "US-1").body.starts_with("- id: UUID\n"));
}

#[test]
fn criteria_do_not_swallow_the_subtasks_after_them() {
    reads_as("- [ ] a\n  Acceptance criteria:\n  - it works\n  - [ ] b\n", "checklist\na\n  b");
    reads_as("- [ ] a\n  > Acceptance criteria:\n  - [ ] b\n", "checklist\na\n  b");
    reads_as("- [ ] a\n  Acceptance criteria:\n  - [ ] it works\n", "checklist\na");
}

#[test]
fn story_tasks_may_be_lines_or_bullets_and_are_read_once() {
    let story = |tasks: &str| format!("# Story 1.1: s\n## Tasks\n{tasks}## Record\n### Tasks\n- [x] a\n");
    let expected = "bmad-story\n# Story 1.1: s\n  1.1/1 a\n  1.1/2 b <- 1.1/1";
    reads_as(&story("**Task 1: a**\n- [ ] x\n- [x] y\n\n**Task 2: b**\n- [ ] z\n"), expected);
    reads_as(&story("- Task 1: a\n  - x\n- Task 2: b\n"), expected);
    reads_as(&story("### - [ ] Task 1: a\n### [ ] Task 2: b\n"), expected);
}

#[test]
fn a_list_of_tasks_beats_the_stories_that_explain_it() {
    reads_as("## Stories\n### US-1: s\n## Tasks\n- [ ] [P] a\n- [ ] [P] b\n", "checklist\na\nb");
    reads_as("## Tasks\n### US-1: s\n- [ ] a\n", "prd-markdown\nUS-1 s");
}
