//! What holds for any plan, on seeded random ones.

use std::collections::BTreeSet;

use git_ralph::{
    git::Repo,
    graph::Status,
    import::{self, ItemStatus, Plan, ReadOptions, Target},
    store::Store,
};
use proptest::{
    prelude::*,
    sample::{Index, select, subsequence},
    test_runner::{Config, RngSeed, TestRunner},
};
use serde_json::json;

use super::{FIXTURES, read, text};
use crate::support::Project;

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..Config::default() }
}

/// Whether every entry can be finished in some order, which is so exactly if there is no cycle.
fn can_finish(plan: &Plan) -> bool {
    let (all, mut ended) = (0..plan.entries.len(), BTreeSet::new());
    loop {
        let is_free = |&at: &usize| {
            let lineage = std::iter::successors(Some(at), |&at| plan.entries[at].parent).take(all.len());
            !ended.contains(&at)
                && lineage.flat_map(|at| &plan.entries[at].after).all(|to| ended.contains(to))
                && all.clone().all(|child| plan.entries[child].parent != Some(at) || ended.contains(&child))
        };
        match all.clone().find(is_free) {
            Some(at) => ended.insert(at),
            None => return ended.len() == all.len(),
        };
    }
}

const PIECES: &[&str] = &[
    "\n",
    "\t",
    "  ",
    "- [ ] ",
    "- [x] ",
    "```",
    "**",
    "`",
    "# ",
    "---\n",
    "<!--",
    "é",
    "✅",
    "：",
    "(AC: 1-9)",
    "T001",
    "(after T004)",
    "{",
    "]",
    "\"",
    ":",
    "&a ",
    "*a",
    "1.",
    "\r",
    "~~",
    "[P]",
    "> ",
    "99999999999",
];

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn a_checklist_reads_back_as_it_was_written(
        boxes in prop::collection::vec((0..3usize, any::<bool>(), "[a-zé中я]{2,8}( [a-zé中я]{1,8}){0,3}"), 1..12),
        bullet in select(&["-", "*", "+", "1."][..]),
        step in select(&["  ", "   ", "    ", "\t"][..]),
        gap in select(&["\n", "\r\n", "\n\n"][..]),
    ) {
        let (mut text, mut expected, mut above) = (String::new(), Vec::new(), Vec::<(usize, bool)>::new());
        for (at, (depth, ticked, title)) in boxes.iter().enumerate() {
            above.truncate(*depth);
            text += &format!("{}{bullet} [{}] {title}{gap}", step.repeat(above.len()), if *ticked { 'x' } else { ' ' });
            let done = *ticked || above.last().is_some_and(|parent| parent.1);
            expected.push((title.clone(), above.last().map(|parent| parent.0), done));
            above.push((at, done));
        }
        let found = read(&text).entries.into_iter().map(|it| (it.item.title, it.parent, it.item.mark == ItemStatus::Done));
        prop_assert_eq!(found.collect::<Vec<_>>(), expected);
    }

    #[test]
    fn any_edges_give_a_graph_that_can_be_finished(
        issues in prop::collection::vec(prop::collection::vec((0..9usize, any::<bool>()), 0..3), 1..9),
    ) {
        let line = |(at, edges): (usize, &Vec<(usize, bool)>)| {
            let edge = |&(to, is_parent): &(usize, bool)| {
                json!({"depends_on_id": format!("i{to}"), "type": if is_parent { "parent-child" } else { "blocks" }})
            };
            format!("{}\n", json!({"id": format!("i{at}"), "title": "t", "dependencies": Vec::from_iter(edges.iter().map(edge))}))
        };
        let plan = read(&issues.iter().enumerate().map(line).collect::<String>());
        prop_assert!(can_finish(&plan));
        // No edge goes without a word, but for one to a descendant, which the hierarchy implies.
        for (at, edges) in issues.iter().enumerate().filter(|_| plan.warnings.is_empty()) {
            for &(to, _) in edges.iter().filter(|edge| !edge.1) {
                let is_below = std::iter::successors(Some(to), |&it| plan.entries[it].parent).any(|it| it == at);
                prop_assert!(is_below || plan.entries[at].after.contains(&to));
            }
        }
    }

    #[test]
    fn order_and_dependencies_together_can_be_finished(
        tasks in prop::collection::vec((any::<bool>(), any::<bool>(), prop::option::of(0..10usize)), 1..10),
    ) {
        let line = |(at, (phase, parallel, after)): (usize, &(bool, bool, Option<usize>))| {
            let phase = if *phase { format!("## Phase {at}\n") } else { String::new() };
            let after = after.map(|to| format!("(after T00{to})")).unwrap_or_default();
            format!("{phase}- [ ] T00{at} {} work {after}\n", if *parallel { "[P]" } else { "" })
        };
        prop_assert!(can_finish(&read(&tasks.iter().enumerate().map(line).collect::<String>())));
    }
}

proptest! {
    #![proptest_config(seeded(600))]

    #[test]
    fn a_damaged_file_is_read_or_refused(
        name in select(FIXTURES),
        edits in prop::collection::vec((any::<Index>(), 0..12usize, select(PIECES)), 1..6),
    ) {
        let mut text = text(name);
        for (place, length, piece) in edits {
            let start = text.floor_char_boundary(place.index(text.len()));
            text.replace_range(start..text.floor_char_boundary(start + length), piece);
        }
        if let Ok(plan) = import::read(&text, &ReadOptions::default()) {
            prop_assert!(can_finish(&plan));
            prop_assert!(plan.entries.iter().all(|entry| !entry.item.title.trim().is_empty()));
        }
    }
}

#[test]
fn after_any_edits_the_unfinished_tasks_are_the_files_in_its_order() {
    let project = Project::with(&[]);
    let store = Store::open(&Repo::open(&project.dir).unwrap());
    let target = Target { feature: Default::default(), file: Some("plan.md".into()) };
    let titles =
        subsequence(vec!["dig", "sow", "water", "weed", "pick", "dry", "store"], 1..7).prop_shuffle();
    let versions = prop::collection::vec((titles, 0..3usize), 2..5);
    let check = |versions: Vec<(Vec<&str>, usize)>| {
        let mut proven = BTreeSet::new();
        let rehearsed = store.rehearse(|txn| {
            for (titles, worked) in versions {
                let text: String =
                    titles.iter().zip(1..).map(|(title, n)| format!("- [ ] {n}. {title}\n")).collect();
                import::apply(txn, read(&text), &target)?;
                let order = txn
                    .graph()?
                    .schedule()
                    .into_iter()
                    .map(|node| txn.task(node.id))
                    .collect::<Result<Vec<_>, _>>()?;
                let wanted = titles.iter().filter(|title| !proven.contains(**title));
                assert_eq!(
                    Vec::from_iter(order.iter().map(|task| task.title.as_str())),
                    Vec::from_iter(wanted.copied())
                );
                assert!(txn.ready()?.len() <= 1);
                for task in order.into_iter().take(worked) {
                    txn.update(task.id, |task| task.state = super::proven())?;
                    proven.insert(task.title);
                }
                let done = txn.all_tasks()?.into_iter().filter(|task| task.status() == Status::Done);
                assert_eq!(BTreeSet::from_iter(done.map(|task| task.title)), proven);
            }
            Ok(())
        });
        rehearsed.map_err(|error| TestCaseError::fail(error.to_string()))
    };
    TestRunner::new(seeded(100)).run(&versions, check).unwrap();
}
