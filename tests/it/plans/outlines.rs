//! Which lines of a free-form plan are its tasks, and what happens where that is in doubt.

use git_ralph::import::{self, Format, Plan, ReadOptions};

use super::{item, read, refusal, sketch, titles};
use crate::support::Project;

fn doubts(plan: &Plan) -> Vec<&str> {
    plan.warnings.iter().filter(|warning| warning.is_doubt).map(|warning| warning.message.as_str()).collect()
}

#[track_caller]
fn surely(text: &str, expected: &[&str]) -> Plan {
    let plan = read(text);
    assert_eq!(
        (titles(&plan), doubts(&plan)),
        (expected.iter().map(ToString::to_string).collect(), vec![]),
        "{text}"
    );
    plan
}

fn read_as(format: Format, text: &str) -> Plan {
    import::read(text, &ReadOptions { format: Some(format), ..ReadOptions::default() }).unwrap()
}

#[test]
fn numbered_headings_lines_and_lists_are_tasks() {
    for (first, second) in [
        ("## Task 1: Dig", "## Task 2: Sow"),
        ("## Step 1 - Dig", "## Step 2 - Sow"),
        ("# Phase A: Dig", "# Phase B: Sow"),
        ("### Milestone 1 — Dig", "### Milestone 2 — Sow"),
        ("## M1: Dig", "## M2: Sow"),
        ("## Etapa 1. Dig", "## Etapa 2. Sow"),
        ("## 第一阶段：Dig", "## 第二阶段：Sow"),
        ("**Step 1: Dig**", "**Step 2: Sow**"),
        ("##\u{a0}Task\u{a0}1: Dig", "##\u{a0}Task\u{a0}2: Sow"),
        ("Task 1: Dig", "Task 2: Sow"),
        ("## Files to modify\n### 1. Dig", "### 2. Sow"),
        ("## Changes\n### 1. Dig", "### 2. Sow"),
        ("## Steps\n1. Dig", "2. Sow"),
    ] {
        let plan = surely(&format!("{first}\n\n   Deep.\n\n{second}\n"), &["Dig", "Sow"]);
        assert!(plan.entries[0].item.body.starts_with("Deep."), "{first}");
    }
}

#[test]
fn numbered_sections_are_the_tasks_if_nothing_else_is() {
    let sections =
        "# Query helpers\n\n## 1. hasQuery\nA key.\n## 2. sortQuery\nBy key.\n## 3. Tests\nBoth.\n";
    let plan = read(&format!("{sections}## 4. Out of scope\nFragments.\n"));
    assert_eq!(titles(&plan), ["hasQuery", "sortQuery", "Tests"]);
    assert_eq!(doubts(&plan).len(), 1);
    surely(&format!("{sections}## Tasks\n- [ ] Door\n- [ ] Bell\n"), &["Door", "Bell"]);
}

#[test]
fn numbers_in_a_description_are_not_tasks() {
    for text in [
        "# Shop\n## 1. Goals\nSell.\n## 2. Architecture\nSimple.\n",
        "# Shop\n## Requirements\n1. It is fast\n2. It is cheap\n",
        "# Shop\n## Out of scope\n### Phase 2: Ship abroad\n",
    ] {
        assert_eq!(refusal(text), "no tasks found", "{text}");
    }
    let flow = "## User flow\n### Step 1: Knock\n### Step 2: Enter\n";
    surely(&format!("# Shop\n{flow}## Implementation\n### 1. Door\n### 2. Bell\n"), &["Door", "Bell"]);
    surely(&format!("# Shop\n{flow}## Tasks\n- [ ] Door\n- [ ] Bell\n"), &["Door", "Bell"]);
    surely("# Phase 3: Shop\n- [ ] Door\n- [ ] Bell\n", &["Door", "Bell"]);
}

#[test]
fn a_phase_groups_its_boxes_unless_they_are_steps_or_checks() {
    let phases = |boxes: &str| format!("## Phase 1: Dig\n{boxes}\n## Phase 2: Sow\n{boxes}");
    for boxes in [
        "**Success criteria:**\n- [ ] Neat rows\n",
        "### Exit criteria\n#### Automated verification\n- [ ] Neat rows\n",
    ] {
        assert_eq!(item(&surely(&phases(boxes), &["Dig", "Sow"]), "phase-1").acceptance, ["Neat rows"]);
    }
    for boxes in
        ["- [ ] Mark the rows\n- [ ] Run the tests\n", "- [ ] The rows are neat\n", "- [ ] Step 1: Mark\n"]
    {
        assert!(item(&surely(&phases(boxes), &["Dig", "Sow"]), "phase-1").body.contains(boxes.trim()));
    }
    let work = phases("- [ ] Mark the rows\n### Verification\n- [ ] Neat rows\n");
    assert_eq!(item(&surely(&work, &["Mark the rows"; 2]), "phase-1").acceptance, ["Neat rows"]);
    assert_eq!(titles(&read_as(Format::Phases, &work)), ["Dig", "Sow"]);
    surely("## Phase 1: Dig\n- [ ] Mark the rows\n## Phase 2: Sow\nThinly.\n", &["Mark the rows", "Sow"]);
}

#[test]
fn tasks_within_phases_get_ids_of_their_own() {
    let plan = read("## Phase 1: a\n### Task 1: b\n- [ ] x\n## Phase 2: c\n### Task 1: d\n#### Step 1: y\n");
    assert_eq!(sketch(&plan), "outline\n# Phase 1: a\n  phase-1/1 b\n# Phase 2: c <- phase-1\n  phase-2/1 d");
}

#[test]
fn progress_may_be_kept_apart_from_the_headings() {
    let phases = "## Details\n### Phase 1: Dig the bed\n### Phase 2: Sow\n";
    for progress in [
        "- [x] **Phase 1: Dig the bed** - by May\n- [ ] **Phase 2: Sow**\n",
        "| Phase | Status |\n| --- | --- |\n| 1. Dig the bed | Complete |\n| 2. Sow | Not started |\n",
    ] {
        surely(&format!("{progress}{phases}"), &["Dig the bed ✓", "Sow"]);
    }
    surely(&format!("{phases}## Success criteria\n- [x] Phase 1 has tests\n"), &["Dig the bed", "Sow"]);
    surely("## Completed\n### Task 1: Dig\n## Pending\n### Task 2: Sow\n", &["Dig ✓", "Sow"]);
    surely(
        "## Task 1: Dig — DONE\n## Task 2: Sow (completed 2026-03-01)\n## Task 3: Get it done\n",
        &["Dig ✓", "Sow ✓", "Get it done"],
    );
}

#[test]
fn a_phase_that_is_named_again_is_one_phase() {
    let phases = "# Bed\n## Plan\n### Phase 01: Dig\nDeep.\n\nAnd wide.\n### Phase 02: Sow\nThinly.\n";
    for again in [
        "## Files by phase\n### Phase 01\n### Phase 02\n",
        "## Verification checklist\n### Phase 01: Soil\n- [ ] Loose soil\n### Phase 02: Seed\n- [ ] Even rows\n",
        "## Progress\n- [ ] Phase 1: Dig it\n- [ ] Phase 2: Sow it\n",
    ] {
        surely(&format!("{phases}{again}"), &["Dig", "Sow"]);
    }
    surely(&format!("{phases}#### To-dos\n- [ ] Spade\n- [ ] Seed\n"), &["Spade", "Seed"]);
}

#[test]
fn a_schedule_yields_to_the_work_that_it_arranges() {
    let order = "## Implementation order\n### Phase A: Easy\n### Phase B: Hard\n";
    let features =
        format!("# Bed plan\n## Feature 1: Fence\n### Steps\n1. Posts\n2. Wire\n## Feature 2: Gate\n{order}");
    assert_eq!(titles(&read(&features)), ["Feature 1: Fence", "Feature 2: Gate"]);
    let tiers = "# Bed\n## Work\n### Tier 1: a\n#### 1. Dig\n#### 2. Sow\n### Tier 2: b\n#### 3. Weed\n#### 4. Reap\n";
    let plan = read(&format!("{tiers}{order}"));
    assert_eq!(titles(&plan), ["Dig", "Sow", "Weed", "Reap"]);
    assert!(doubts(&plan)[0].contains("left the 2 headings from 'Phase A: Easy' on as text"));
    surely(&format!("# Bed\n{order}"), &["Easy", "Hard"]);
}

#[test]
fn a_list_in_the_text_of_a_box_is_no_rival() {
    surely("- [ ] Fence\n\n**Steps:**\n1. Add posts\n2. Add wire\n3. Add a gate\n", &["Fence"]);
    surely("- [ ] Fence\n\n**Step 1: Posts**\n\n**Step 2: Wire**\n", &["Fence"]);
}

#[test]
fn a_roadmap_has_phases_with_their_plans_beneath() {
    let plan = read(
        "## Phases\n- [ ] **Phase 1: Dig**\n- [ ] **Phase 2: Sow**\n## Phase Details\n### Phase 1: Dig\nPlans:\n\
         - [x] 01-01: Mark\n- [ ] 01-02: Turn\n### Phase 2: Sow\nPlans:\n- [ ] 02-01: TBD\n",
    );
    assert_eq!(
        sketch(&plan),
        "outline\nphase-1 Dig\n  01-01: Mark (Done)\n  01-02: Turn <- 01-01: Mark\nphase-2 Sow <- phase-1"
    );
}

#[test]
fn a_quoted_document_with_fences_of_its_own_hides_no_task() {
    let quoted = "```markdown\n```sh\nls\n```\n## Task 1: Quoted\n```\n";
    surely(&format!("## Task 1: Dig\n{quoted}## Task 2: Sow\n```sh\nls\n```\n"), &["Dig", "Sow"]);
    let plan = read("## Task 1: Dig\n```\nls\n## Task 2: Sow\n```\n");
    assert_eq!(doubts(&plan), ["left out 'Task 2: Sow', which is inside a code fence"]);
}

const TWO_WAYS: &str = "# Bed\n## Phase 1: Dig\nDeep.\n## Phase 2: Sow\nThinly.\n## Also\n- [ ] A fence\n";

#[test]
fn a_second_reading_is_named_and_can_be_chosen() {
    assert_eq!(
        doubts(&read(TWO_WAYS)),
        [
            "took the 2 headings from 'Phase 1: Dig' on as the tasks, and left the box 'A fence' as text; --format checklist takes the boxes"
        ]
    );
    for (format, expected) in [(Format::Checklist, &["A fence"][..]), (Format::Outline, &["Dig", "Sow"])] {
        let plan = read_as(format, TWO_WAYS);
        assert!(titles(&plan) == expected && doubts(&plan).is_empty(), "{}", sketch(&plan));
    }
    for text in [
        "## Phase 1: Dig\n## Phase 2: Sow\n## Tasks\n- [ ] Add a fence\n- [ ] Add a gate\n",
        "## Phase 1: Dig\n### 1.1 Mark\n### 1.2 Turn\n",
        "# Bed\n## Changes\n### Fence\nHigh.\n### Gate\nWide.\n",
        "# Bed\nDig it.\n## Testing\n- [ ] The rows are neat\n",
        "## User flow\n## Step 1: Knock\n## Step 2: Enter\n",
        "---\nstatus: completed\n---\n## Task 1: Dig\n",
        "# Bed\n## Remaining work\n- Add a fence\n- Add a gate\n",
        "Phase 1: Dig\n\nPhase 2: Sow\n",
        "## US-1: Harvest\n## Work\n### Task 1: Dig\n",
    ] {
        assert_eq!(doubts(&read(text)).len(), 1, "{text}");
    }
}

#[test]
fn a_run_refuses_a_doubtful_reading_until_it_has_been_imported() {
    let project = Project::with_agent("echo $RALPH_TASK >> work");
    project.write("bed.md", TWO_WAYS);
    for flags in [&[][..], &["--detach"]] {
        let refused = project.ralph(&[&["run", "bed.md"], flags].concat()).exits(2);
        refused
            .stderr_says("left the box 'A fence' as text")
            .stderr_says("git ralph import bed.md && git ralph run bed");
    }
    assert_eq!(project.json(&["list", "--all"]), serde_json::json!([]));
    project.ralph(&["run", "bed.md", "--dry-run"]).ok();
    assert_eq!(project.json(&["import", "bed.md"])["ambiguous"], true);
    project.ralph(&["run", "bed.md"]).ok().stdout_says("2 tasks proven");
}

#[test]
fn a_run_does_not_undo_the_reading_that_an_import_chose() {
    let project = Project::with_agent("echo $RALPH_TASK >> work");
    project.write("bed.md", "## Task 1: Dig\n- [ ] Mark\n- [ ] Turn\n");
    project.ralph(&["import", "bed.md", "--format", "checklist"]).ok();
    project.ralph(&["run", "bed.md"]).exits(2).stderr_says("keeps no task as the last import made it");
}
