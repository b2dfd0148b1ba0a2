//! CSV exports from trackers, what spreadsheets make of them, and tables in Markdown.

use git_ralph::import::{self, Format, ReadOptions};
use insta::assert_snapshot;

use super::{fixture, item, read, refusal, sketch, text};

#[test]
fn jira() {
    let plan = fixture("jira.csv");
    assert_snapshot!(sketch(&plan), @r"
    csv
    # Tool shed
      SHED-2 List the tools (Done)
      SHED-3 Lend a tool <- SHED-2
        SHED-4 Draw the form
      SHED-5 Fax a receipt (Dropped)
    SHED-6 Print a receipt (InProgress) <- SHED-3
    ");
    let lend = item(&plan, "SHED-3");
    assert_eq!(lend.body, "One tool, one member.\nSay \"thanks\" in the café.");
    assert_eq!(
        (Vec::from_iter(&lend.labels), lend.priority),
        (vec![&"loans".into(), &"web".into()], Some(1))
    );
    assert_eq!(item(&plan, "SHED-2").line, 7);
}

#[test]
fn linear() {
    let plan = fixture("linear.csv");
    assert_snapshot!(sketch(&plan), @r"
    csv
    BEE-1 Weigh a hive (Done)
    BEE-2 Plot the weight <- BEE-1
      BEE-3 Pick the colours
    BEE-4 Weigh each bee (Dropped) <- BEE-1, BEE-2
    ");
    assert_eq!(item(&plan, "BEE-1").body, "- In kilograms");
}

#[test]
fn a_spreadsheet_changes_no_graph() {
    let clean = text("linear.csv");
    for saved in [
        format!("sep=;\n{}", clean.replace(',', ";")),
        clean.replace(", ", ";").replace(',', "\t"),
        format!("Our issues,,\n,,\n{clean},,,\n\n"),
        format!("{clean}{}\n", clean.lines().next().unwrap()),
        clean.replace("ID,Team,Title", " id , TEAM , title "),
    ] {
        assert_eq!(sketch(&read(&saved)), sketch(&read(&clean)), "{saved}");
    }
}

#[test]
fn rows_without_keys_name_each_other_by_title() {
    let plan =
        read("Issue Type,Summary,Epic Link\nEpic,Shed,\nEpic,Pond,\nStory,Roof,Shed\nStory,Gate,Fence\n");
    assert_snapshot!(sketch(&plan), @r"
    csv
    # Shed
      Roof
    Gate
    warning: line 3: left out an epic with no issues in this file
    warning: line 5: this issue's parent is not in the file
    ");
}

#[test]
fn what_a_spreadsheet_added_is_named() {
    let plan = read(
        "Summary,Key,Issue id,Parent,Mood,Notes\nShed,S-1,101,,fine,Oak\nRoof,S-2,102,101.0,,\nTotal,,203,,,\n",
    );
    assert_snapshot!(sketch(&plan), @r"
    csv
    S-1 Shed
      S-2 Roof
    warning: these columns are not read: 'Mood'; one named 'Notes' would be
    warning: line 4: left out a row with no title or no key
    ");
    assert_eq!(item(&plan, "S-1").body, "Notes: Oak");
}

#[test]
fn a_broken_table_is_refused_with_its_line() {
    assert_eq!(refusal("Title,Status\na,Done\nb, c,Todo\n"), "line 3 has 3 cells, and the header has 2");
    assert_eq!(
        refusal("Title,Status\n\"a,Done\nb,Todo\n"),
        "the row on line 2 has a quote that is never closed"
    );
    let options = ReadOptions { format: Some(Format::Csv), ..ReadOptions::default() };
    assert!(
        import::read("1,Epic,a\n2,Task,b\n", &options)
            .unwrap_err()
            .to_string()
            .contains("'Summary' or 'Title'")
    );
}

#[test]
fn a_table_in_markdown_is_not_an_export() {
    assert_eq!(sketch(&read("| Title | Status |\n| --- | --- |\n| a | Done |\n\n- [ ] b\n")), "checklist\nb");
}

#[test]
fn a_markdown_table_of_tasks_is_never_left_out_in_silence() {
    for table in [
        "| Task | Owner |\n|---|---|\n| The parser | Al |\n| The printer | Bo |\n",
        "ID | What\n--- | ---\nA | Add the parser\nB | Write the printer\n",
        "| Nr | Aufgabe | Stand |\n|:-|-|-:|\n| 7 | Parser | [ ] |\n| 8 | Drucker | [x] |\n",
    ] {
        let refused = refusal(&format!("# Plan\n\n{table}"));
        assert!(refused.contains("in a table, on line 3"), "{refused}");
        for plan in [
            format!("# Plan\n\n{table}\n## Afterwards\n\n- [ ] Update the changelog\n"),
            format!("# Plan\n\n- [ ] Update the changelog\n\n## The rest\n\n{table}"),
            format!("# Plan\n\n## Phase 1: Core\n\n{table}\n## Phase 2: Polish\n\nTidy up.\n"),
        ] {
            let warnings = read(&plan).warnings;
            assert!(
                warnings.iter().any(|it| it.is_doubt && it.message.contains("a table of tasks")),
                "{plan}"
            );
        }
    }
}

#[test]
fn other_markdown_tables_raise_no_doubt() {
    let tasks = "## Task 1: Add the parser\n\nParse.\n\n## Task 2: Add the printer\n\nPrint.\n";
    for plan in [
        format!("# Plan\n\n| Task | Status |\n|-|-|\n| 1 | To do |\n| Add the printer | To do |\n\n{tasks}"),
        format!("# Plan\n\n| File | Change |\n|-|-|\n| a.rs | Add a type |\n| b.rs | Use it |\n\n{tasks}"),
        format!("# Plan\n\n```\n| Task | Status |\n|-|-|\n| Other | To do |\n```\n\n{tasks}"),
        format!("# Plan\n\n{tasks}\n| Task | Status |\n|-|-|\n| An example to print | To do |\n"),
    ] {
        assert_eq!(read(&plan).warnings, [], "{plan}");
    }
}
