//! One round of everything that the store does with objects and refs, for each of git's formats.

use git_ralph::{
    git::Repo,
    graph::{Task, TaskId},
    store::{Store, record::AttemptId},
};

use crate::support::Project;

/// `options` are those of `git init`.
pub fn exercise_the_store(options: &[&str]) {
    let world = Project::nothing();
    world.git(&[&["init", "-q", "--bare", "../remote"], options].concat());
    let [a, b] = ["a", "b"].map(|name| {
        world.git(&[&["init", "-q", name], options].concat());
        let clone = world.at(name);
        clone.git(&["remote", "add", "origin", "../../remote"]);
        clone.commit("Start");
        clone
    });
    let first = a.add(&["First"]);
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| a.add(&["Later", "--after", &first]));
        }
    });
    let store = Store::open(&Repo::open(&b.dir).unwrap());
    let bulk = |txn: &mut git_ralph::store::Txn| {
        (0..100).try_for_each(|_| txn.add(Task::new(TaskId::random()?, "Packed")).map(drop))
    };
    store.transact("Add many", bulk).unwrap();
    b.write("../log/transcript", "said");
    let attempt = AttemptId { task: first.parse().unwrap(), number: 1, nonce: 1 };
    store.save_log(attempt, store.repo().head().ok(), &world.dir.join("log")).unwrap();

    for clone in [&a, &b, &a] {
        clone.ralph(&["sync", "--logs"]).ok();
    }
    a.ralph(&["drop", &first]).ok();
    assert_eq!(a.json(&["gc", "--older-than", "0"])["transcripts"], 1);
    assert_eq!(a.json(&["list", "--limit", "0"]).as_array().unwrap().len(), 104);
    assert_eq!(b.json(&["ready", "--limit", "0"]).as_array().unwrap().len(), 101);
    assert_eq!(a.git(&["log", "-1", "--format=%s", "refs/ralph/state"]), "Drop tasks");
    for clone in [&a, &b] {
        clone.git(&["fsck", "--strict"]);
    }
}
