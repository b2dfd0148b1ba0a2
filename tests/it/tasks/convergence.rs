//! Any order of edits and syncs among three clones ends in one state, with every write in it.

use anyhow::Result;
use fastrand::Rng;
use git_ralph::{
    graph::Author,
    store::{Heading, Lesson, Note, NoteKind, Txn},
};

use super::*;

const CLONES: usize = 3;

/// Worktrees of one repository would share the ref, so the clones share only their objects. That leaves
/// out the transport, which `sync.rs` covers, and makes a thousand merges cheap.
fn stores(world: &Project, seed: u64) -> [Store; CLONES] {
    std::array::from_fn(|n| {
        let clone = world.at(world.scratch(&format!("{seed}-{n}")));
        clone.write("HEAD", "ref: refs/heads/main\n");
        clone.write("refs/heads/main", &world.read(".git/refs/heads/main"));
        std::os::unix::fs::symlink(world.dir.join(".git/objects"), clone.dir.join("objects")).unwrap();
        store_of(&clone)
    })
}

fn edit(txn: &mut Txn, random: &mut Rng, step: usize) -> Result<()> {
    // A small pool of ids, so that clones add the same task independently, as importing does.
    let mut pick = || id_of(&random.u8(0..6).to_string());
    let (id, other) = (pick(), pick());
    if !txn.has_task(id)? {
        return txn.add(Task::new(id, format!("Added at {step}"))).map(drop);
    }
    let (word, claim) = (format!("w{}", random.u8(0..3)), running(txn.store(), "agent-0"));
    let lesson = Lesson { heading: Heading::Pitfalls, text: word.clone() };
    match random.u8(0..8) {
        0 => txn.remember(lesson).map(drop)?,
        1 => txn.forget(lesson.id())?,
        _ => {}
    }
    txn.update(id, |task| match random.u8(0..17) {
        0 => task.title = format!("Edited at {step}"),
        1 | 2 if !task.labels.remove(&word) => task.labels.extend([word]),
        3 | 4 if !task.depends_on.remove(&other) => task.depends_on.extend([other]),
        5 => task.parent = random.bool().then_some(other),
        6 => task.feature = word.parse().unwrap(),
        7 => task.state = done(if random.bool() { ClosedBy::Proof } else { ClosedBy::Force }, None),
        8 => task.state = State::Dropped { reason: None },
        9 => task.state = claim,
        10 => task.state = State::Open,
        11..=13 if !task.acceptance.contains(&word) => task.acceptance.push(word),
        14 => task.acceptance.retain(|criterion| *criterion != word),
        15 => task.acceptance.reverse(),
        _ => {}
    })?;
    Ok(())
}

fn pull(into: &Store, from: &Store) -> bool {
    from.tip().unwrap().is_some_and(|theirs| into.merge(theirs).unwrap().is_some())
}

#[test]
fn three_clones_converge() {
    let world = project();
    for seed in 0..12 {
        let (stores, mut random, mut written) = (stores(&world, seed), Rng::with_seed(seed), 0);
        for step in 0..50 {
            let store = &stores[random.usize(..CLONES)];
            if random.u8(0..4) == 0 {
                pull(store, &stores[random.usize(..CLONES)]);
                continue;
            }
            let outcome = store.transact("Edit", |txn| {
                txn.put(&Note::new(id_of("tally"), Author::Person, NoteKind::Note, step.to_string()))?;
                edit(txn, &mut random, step)
            });
            match outcome.map_err(|error| error.to_string()) {
                Ok(()) => written += 1,
                Err(refusal) => {
                    assert!(refusal.contains("cycle") || refusal.contains("not a task"), "{refusal}")
                }
            }
        }
        // Once around the ring gathers everything, and once more spreads it with no further commit.
        let first = random.usize(..CLONES);
        for turn in first..first + 2 * CLONES {
            pull(&stores[(turn + 1) % CLONES], &stores[turn % CLONES]);
        }
        for store in &stores {
            assert_eq!(store.tip().unwrap(), stores[0].tip().unwrap(), "seed {seed}");
        }
        assert_eq!(stores[0].read().unwrap().notes(id_of("tally")).unwrap().len(), written, "seed {seed}");
        let problems = stores[0].check().unwrap();
        assert!(
            problems.iter().all(|problem| problem.message.contains("cycle")),
            "seed {seed}: {problems:?}"
        );
    }
}

/// One tip for all could also come from the last merge overwriting the rest, so compare the orders too.
#[test]
fn the_order_of_merging_makes_no_difference() {
    let world = project();
    for seed in 0..12 {
        let (stores, mut random) = (stores(&world, seed), Rng::with_seed(seed));
        for step in 0..45 {
            // Parents that end by themselves would do so at different times, by the clock.
            let _refused = stores[step % CLONES].transact("Edit", |txn| {
                edit(txn, &mut random, step)?;
                txn.all_tasks()?
                    .iter()
                    .try_for_each(|task| txn.update(task.id, |task| task.parent = None).map(drop))
            });
            if step == 15 {
                (0..CLONES).for_each(|n| _ = pull(&stores[n], &stores[(n + 1) % CLONES]));
            }
        }
        let tips = stores.each_ref().map(|store| store.tip().unwrap().unwrap());
        let trees = [(0, 1, 2), (1, 2, 0), (2, 1, 0)].map(|(own, first, second)| {
            [first, second].iter().for_each(|&other| drop(stores[own].merge(tips[other]).unwrap()));
            stores[own].repo().tree_of(stores[own].tip().unwrap().unwrap()).unwrap()
        });
        assert_eq!(trees, [trees[0]; CLONES], "seed {seed}");
    }
}
