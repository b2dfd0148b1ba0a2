//! Each format's fixture, and the forms in which people save it.

use git_ralph::import::{self, ReadOptions};
use insta::assert_snapshot;

use super::{FIXTURES, fixture, item, path, read, sketch, text};

#[test]
fn rbp_spec() {
    let plan = fixture("rbp-spec.md");
    assert_snapshot!(sketch(&plan), @r"
    rbp-spec
    loan-001 Store loans
    loan-002 Loan form <- loan-001
      Draw the form
      Submit it <- Draw the form
    loan-003 Reminders <- loan-001
    gate: sh check.sh
    gate: cd web && npm test
    ");
    let first = item(&plan, "loan-001");
    assert_eq!(Vec::from_iter(&first.files), ["src/__init__.py", "src/loans.py"]);
    assert_eq!(first.acceptance[1], "A packet is lent once at a time [see src/stock.py:12-30]");
    assert!(first.body.contains("`tests/test_loans.py`") && first.body.contains("Members borrow packets"));
    assert!(item(&plan, "loan-002").labels.contains("ui"));
}

#[test]
fn bmad_story() {
    let plan = fixture("bmad-story.md");
    assert_snapshot!(sketch(&plan), @r"
    bmad-story
    # Story 2.1 : Return seeds
      2.1/1 Model returns (Done)
      2.1/2 Record a return <- 2.1/1
        Record a return (steps 1-5)
        Record a return (step 6) <- Record a return (steps 1-5)
      2.1/3 Document returns <- 2.1/2
    warning: line 13: this is marked done, which counts for its unticked subtasks too
    ");
    assert_eq!(item(&plan, "2.1/2").acceptance, ["A late return is noted", "The stock goes up"]);
    assert_eq!(item(&plan, "2.1/3").acceptance.len(), 3);
    assert!(item(&plan, "2.1").body.contains("Weights are in grams."));
    let phase = &item(&plan, "Record a return (steps 1-5)").body;
    assert!(
        phase.starts_with("- [x] Find the loan\n- [ ] Close it\n  - [ ] Even if it is late\n"),
        "{phase}"
    );
}

#[test]
fn phases_of_one_make_every_subtask_a_task() {
    let options = ReadOptions { phase_size: 1.try_into().ok(), ..ReadOptions::default() };
    let plan = import::read(&text("bmad-story.md"), &options).unwrap();
    assert!(sketch(&plan).contains("    Close it <- Find the loan\n      Even if it is late\n"));
}

#[test]
fn bmad_epics() {
    let plan = fixture("bmad-epics.md");
    assert_snapshot!(sketch(&plan), @r"
    bmad-epics
    # Epic 4: Lending
      4.1 Lend a packet
      4.2 Renew a loan <- 4.1
    # Epic 5: Reports <- epic-4
      5.1 Count loans <- 4.1
    ");
    let story = item(&plan, "4.1");
    assert_eq!(story.acceptance.len(), 2);
    assert_eq!(story.body, "**Technical Notes:** Lock the row.");
}

#[test]
fn bmad_sprint_status() {
    let plan = fixture("sprint/sprint-status.yaml");
    assert_snapshot!(sketch(&plan), @r"
    bmad-sprint-status
    # Epic 1
      1-1-list-packets List packets (Done)
      1-2-print-labels Print labels (Dropped) <- 1-1-list-packets
      1-3-search Search by plant <- 1-1-list-packets
        Index the names
        Add the search box <- Index the names
    # Epic 2 <- epic-1
      2-1-lend-packets Lend packets (InReview)
    warning: line 7: left out a retrospective, which is a meeting and not a task
    ");
    assert_eq!(item(&plan, "Index the names").acceptance, ["\"bean\" finds runner beans"]);
}

#[test]
fn checklist() {
    let plan = fixture("checklist.md");
    assert_snapshot!(sketch(&plan), @r"
    checklist
    Read the thermometer
    Log the readings (Done) <- Read the thermometer
    Open the vents <- Read the thermometer, Log the readings
      Drive the motor
      Stop at the end <- Drive the motor
    Frost alarm <- Open the vents
      Frost alarm fires
    ");
    let body = "It is on the second bus.\n\n```md\n- [ ] An example, not a task\n```";
    assert_eq!(item(&plan, "Read the thermometer").body, body);
    assert!(item(&plan, "Frost alarm fires").tdd && item(&plan, "Frost alarm fires").labels.contains("test"));
}

#[test]
fn prd_json() {
    let plan = fixture("prd.json");
    assert_snapshot!(sketch(&plan), @r"
    prd-json
    US-001 Add a wish (Done)
    US-002 Remove a wish <- US-001
    US-003 Share wishes <- US-002
    ");
    assert_eq!(plan.name.as_deref(), Some("wish-list"));
    assert_eq!(item(&plan, "US-001").acceptance, ["It is listed", "It is listed once"]);
    assert_eq!(item(&plan, "US-002").body, "hint: Keep the history");
    assert!(item(&plan, "US-003").files.contains("src/wish.py"));
}

#[test]
fn prd_markdown() {
    let plan = fixture("prd.md");
    assert_snapshot!(sketch(&plan), @r"
    prd-markdown
    US-001 Announce a day (Done)
    US-002 Sign up <- US-001
    US-003 Cancel a day <- US-001
    gate: make lint
    gate: make test
    warning: line 8: not a gate, since 'Look at it on a phone' is no command
    warning: line 11: not a gate, since it is only for some tasks
    ");
    assert_eq!(item(&plan, "US-002").acceptance, ["A member signs up once", "The list can fill up"]);
    assert_eq!(item(&plan, "US-003").priority, Some(1));
}

#[test]
fn beads() {
    let plan = fixture("issues.jsonl");
    assert_snapshot!(sketch(&plan), @r"
    beads
    sl-1 Catalogue
      sl-1.1 List packets (Done)
      sl-3 Latin names sort wrongly <- sl-1.1
    sl-4 Photographs (Deferred) <- sl-1
    warning: line 3: left out a deleted issue
    ");
    assert_eq!(plan.entries[2].links, [("discovered-from".to_owned(), 3)]);
    assert_eq!(item(&plan, "sl-1.1").body, "One a line.\n\n## Design\n\nSort by name.");
    assert_eq!(item(&plan, "sl-1.1").acceptance, ["Sorted", "Paged"]);
}

#[test]
fn spec_kit() {
    let plan = fixture("spec-kit.md");
    assert_snapshot!(sketch(&plan), @r"
    spec-kit
    # Phase 1: Setup
      T001 Make the package (Done)
      T002 Read the probe in src/probe.py <- T001
      T003 Drive the valve in `src/valve.py` <- T001
      T003a Log both (depends on T002) <- T001, T002
      T004 Wire them up <- T002, T003, T003a
    # Phase 2: Polish <- phase-1
      T005 Write the manual
    warning: line 21: this box is not a task here, and is kept only as text
    ");
    assert_eq!(Vec::from_iter(&item(&plan, "T003").labels), ["us1"]);
    assert_eq!(Vec::from_iter(&item(&plan, "T003").files), ["src/valve.py"]);
    assert!(item(&plan, "phase-1").body.starts_with("**Checkpoint**"));
}

#[test]
fn kiro() {
    let plan = fixture("kiro/tasks.md");
    assert_snapshot!(sketch(&plan), @r"
    kiro
    1 Set up the project (Done)
    3 Compost log <- 1
      3.1 Record a turn
      3.2 Property tests <- 3.1
      3.3 Show the last turn <- 3.1
      3.4 Show the next turn <- 3.1
    ");
    assert_eq!(item(&plan, "3.1").acceptance, ["WHEN a heap is turned THE log SHALL date it"]);
    assert!(item(&plan, "3.2").labels.contains("optional"));
}

#[test]
fn task_master() {
    let plan = fixture("task-master.json");
    assert_snapshot!(sketch(&plan), @r"
    task-master
    1 Map the beds (Done)
    2 Rotate crops <- 1
      2.1 Group the plants (Done)
      2.2 Plan a year (InReview) <- 2.1
      2.3 Draw the plan <- 2.1
    3 Order seed (Deferred)
    warning: line 13: the tag 'winter' is left out; --tag imports it as its own feature
    ");
    assert_eq!(
        (item(&plan, "2").body.as_str(), &*item(&plan, "2").acceptance[0]),
        ("Four years.", "No bed repeats")
    );
    let winter = import::read(
        &text("task-master.json"),
        &ReadOptions { tag: Some("winter"), ..ReadOptions::default() },
    );
    assert_eq!(sketch(&winter.unwrap()), "task-master\n1 Oil the tools");
}

#[test]
fn ralphy() {
    let plan = fixture("ralphy.yaml");
    assert_snapshot!(sketch(&plan), @r"
    ralphy
    Measure the plot (Done)
    Dig the north bed <- Measure the plot
    Dig the south bed <- Measure the plot
    Lay the path <- Dig the north bed, Dig the south bed
    ");
    assert_eq!(
        (item(&plan, "Lay the path").body.as_str(), item(&plan, "Lay the path").line),
        ("Gravel, not bark.", 6)
    );
}

#[test]
fn yaml_ids_are_kept_as_written() {
    let plan = read(
        "tasks:\n- {id: 1.1, title: é}\n- {id: 1.10, title: b}\n- {id: 007, title: no, depends_on: 1.10}\n",
    );
    assert_eq!(sketch(&plan), "ralphy\n1.1 é\n1.10 b\n007 no <- 1.10");
}

#[test]
fn github() {
    let plan = fixture("github.json");
    assert_snapshot!(sketch(&plan), @r"
    github
    #9 Make a rota (Done)
    #10 Fax the rota (Dropped)
    #12 Print the rota <- #9
    ");
    let issue = item(&plan, "#12");
    assert_eq!(Vec::from_iter(&issue.labels), ["ui"]);
    assert_eq!(
        (issue.body.as_str(), issue.comments[0].text.as_str()),
        ("On one page.\n\nBlocked by #9", "A4, please.")
    );
}

#[test]
fn a_strangers_comment_on_an_issue_reaches_no_agent() {
    let by = |login, association| serde_json::json!({ "author": { "login": login }, "authorAssociation": association, "body": login });
    let comments = [by("ash", "MEMBER"), by("eve", "NONE"), by("kim", "NONE"), by("mal", "CONTRIBUTOR")];
    let issue = serde_json::json!({ "number": 1, "title": "Print", "author": { "login": "kim" }, "comments": comments });
    let plan = read(&format!("[{issue}]"));
    assert_eq!(Vec::from_iter(item(&plan, "#1").comments.iter().map(|it| it.text.as_str())), ["ash", "kim"]);
    assert!(plan.warnings[0].message.contains("not a member"), "{:?}", plan.warnings);
}

#[test]
fn outline() {
    let plan = fixture("outline.md");
    assert_snapshot!(sketch(&plan), @r"
    outline
    1 Count the tips (Done)
    2 Sum a day <- 1
    3 Test on a real phone (Manual) <- 2
    4 Draw a month <- 3
    gate: make check
    warning: line 33: this box is not a task here, and is kept only as text
    ");
    let day = item(&plan, "2");
    assert!(
        day.tdd && day.body.contains("- [ ] **Step 2: Add up the tips**") && day.files.contains("src/day.py")
    );
    assert_eq!(day.acceptance, ["A dry day is zero"]);
}

#[test]
fn cursor() {
    let plan = fixture("cursor.plan.md");
    assert_snapshot!(sketch(&plan), @r"
    cursor
    scale Read the scale (Done)
    alert Send an alert <- scale
    camera Add a camera (Dropped) <- alert
    ");
    assert!(item(&plan, "alert").body.contains("It reports grams."));
    let without_todos = read("---\nname: a\ntodos: []\n---\n## Implementation\n### 1. Scale\n### 2. Alert\n");
    assert_eq!(sketch(&without_todos), "outline\n1 Scale\n2 Alert <- 1");
}

#[test]
fn gsd() {
    let plan = fixture("gsd-PLAN.md");
    assert_snapshot!(sketch(&plan), @r"
    gsd
    1 Read the float
    Check: The level on the display (Manual) <- 1
    Decide: Mains or rain water (Manual) <- Check: The level on the display
    2 Open the valve <- Decide: Mains or rain water
    ");
    let first = item(&plan, "1");
    assert!(
        first.tdd
            && first.body.contains("Promise<Level> if level < 3")
            && first.body.contains("The suite is green")
    );
    assert_eq!(first.acceptance, ["A low pond is reported"]);
    assert!(!plan.entries[2].only_order.is_empty() && plan.entries[3].only_order.is_empty());
    assert_eq!(
        super::refusal("<task>\n<name>a</name>\n<task>\n</task>\n"),
        "the <task> on line 1 is never closed"
    );
}

#[test]
fn backlog_md() {
    for folder in ["backlog", "backlog/tasks"] {
        let plan = import::read_folder(&path(folder), &ReadOptions::default()).unwrap();
        assert_eq!(
            sketch(&plan),
            "backlog-md\nHEN-2 Count the eggs\nHEN-10 Sell the eggs (InProgress) <- HEN-2"
        );
        assert_eq!(item(&plan, "HEN-2").acceptance, ["A day has one count", "No count is negative"]);
        assert_eq!(item(&plan, "HEN-2").body, "## Description\n\nOnce a day.");
    }
    assert_eq!(super::titles(&fixture("backlog/tasks/hen-2 - Count-the-eggs.md")), ["Count the eggs"]);
}

#[test]
fn bmad_stories() {
    let plan = fixture("stories/stories.yaml");
    assert_snapshot!(sketch(&plan), @r"
    bmad-stories
    1 Tag a tree (Done)
    2 Log a harvest <- 1
    3 Compare years (Checkpoint) <- 2
    4 Print the table <- 3
    ");
    for text in
        ["By weight.", "Use the scale's own driver.", "Every tree has a tag.", "A tag has four digits."]
    {
        assert!(item(&plan, "2").body.contains(text), "{text}");
    }
    assert!(plan.entries[3].only_order.is_empty(), "nothing may pass a checkpoint");
    assert_eq!(import::locate(&path("stories/SPEC.md")), path("stories/stories.yaml"));
    assert!(sketch(&read(&text("stories/stories.yaml"))).contains("warning: there is no SPEC.md beside it"));
}

#[test]
fn bmad_spec() {
    let plan = read(
        "---\ntitle: Prune\nstatus: ready-for-dev\n---\n## Intent\nCut less.\n## Tasks & Acceptance\n**Execution:**\n\
         - [ ] `a.py` -- date a cut\n- [ ] `b.py` -- show it\n\n**Acceptance Criteria:**\n- Given a cut, then it is dated\n",
    );
    assert_eq!(super::titles(&plan), ["`a.py` -- date a cut", "`b.py` -- show it"]);
    assert_eq!(item(&plan, "Prune").acceptance, ["Given a cut, then it is dated"]);
    assert!(item(&plan, "Prune").body.contains("Cut less."));
}

#[test]
fn every_format_is_recognised_without_its_name() {
    for name in FIXTURES {
        assert_eq!(read(&text(name)).format, fixture(name).format, "{name}");
    }
}

#[test]
fn encodings_and_line_ends_change_nothing() {
    for name in FIXTURES {
        let windows = format!("\u{feff}{}", text(name).replace('\n', "\r\n"));
        let little = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let big = windows.encode_utf16().flat_map(u16::to_be_bytes).collect();
        for bytes in [windows.into_bytes(), little, big] {
            let text = import::decode(bytes.as_slice()).unwrap();
            let plan =
                import::read(&text, &ReadOptions { path: Some(&path(name)), ..ReadOptions::default() });
            assert_eq!(plan.unwrap(), fixture(name), "{name}");
        }
    }
}

#[test]
fn bullets_tabs_and_case_change_no_graph() {
    let changes: &[fn(&str) -> String] = &[
        |text| text.replace("- [", "* [").replace("- **", "* **"),
        |text| text.replace("- [", "+ [").replace("- **", "+ **"),
        |text| text.replace("    ", "\t").replace("\n  - ", "\n\t- "),
        |text| text.replace('\n', "  \n"),
        |text| text.to_lowercase(),
        |text| text.replace("Story ", "Story\u{a0}").replace("Task ", "Task\u{a0}"),
    ];
    // Cursor's tasks are YAML, which forbids tabs.
    for name in FIXTURES.iter().filter(|name| name.ends_with(".md") && !name.starts_with("cursor")) {
        let clean = sketch(&read(&text(name))).to_lowercase();
        for (number, change) in changes.iter().enumerate() {
            assert_eq!(sketch(&read(&change(&text(name)))).to_lowercase(), clean, "{name}, change {number}");
        }
    }
}

#[test]
fn a_plan_may_be_one_fenced_block() {
    for (name, language) in [("prd.json", "json"), ("ralphy.yaml", "yaml"), ("spec-kit.md", "markdown")] {
        let fenced = read(&format!("```{language}\n{}```\n", text(name)));
        assert_eq!(fenced.entries.len(), fixture(name).entries.len(), "{name}");
    }
}

#[test]
fn a_story_in_review_holds_nothing_up() {
    let plan = read(
        "development_status:\n epic-1: x\n 1-1-a: backlog\n 1-2-b: review\n epic-2: x\n 2-1-c: backlog\n",
    );
    assert!(sketch(&plan).contains("# Epic 2 <- 1-1-a\n"), "{}", sketch(&plan));
}

#[test]
fn beads_issues_may_be_one_array() {
    let array = format!("[{}]", text("issues.jsonl").trim().replace('\n', ",\n"));
    assert_eq!(read(&array), fixture("issues.jsonl"));
}

#[test]
fn a_long_beads_file_reads_the_same_from_a_stream() {
    let issue =
        |id| format!("{{\"id\":\"{id}\",\"title\":\"é\",\"description\":\"{}\"}}\r\n\n", "x".repeat(400_000));
    let text: String = (1..=4).map(issue).collect();
    assert!(import::read_from(text.as_bytes(), &ReadOptions::default()).unwrap() == read(&text));
    let error =
        import::read_from(&[text.as_bytes(), b"\xff"].concat()[..], &ReadOptions::default()).unwrap_err();
    assert_eq!(error.to_string(), "line 9 is not UTF-8 text");
}
