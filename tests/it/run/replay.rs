//! Where git-ralph does without a `git` process, it must come to what git would.

use git_ralph::{
    git::{Entry, Repo},
    hash::Oid,
};
use gix::objs::tree::EntryKind;

use crate::support::{Project, runs::HONEST};

#[test]
fn a_commit_is_byte_for_byte_the_one_that_git_makes() {
    let project = Project::with_agent(HONEST)
        .with_env("GIT_AUTHOR_DATE", "2026-03-04T05:06:07-03:30")
        .with_env("GIT_COMMITTER_DATE", "1700000000 +0100")
        .with_env("GIT_COMMITTER_NAME", " \"Zoë <of> Tests\", ");
    project.run("git", &["-c", "author.email=other@example.com", "ralph", "run", "-m", "Do it"]).ok();
    let again = "git log -1 --pretty=format:%B ralph/default | git stripspace |
        git -c author.email=other@example.com commit-tree -p main ralph/default^{tree}";
    assert_eq!(project.run("sh", &["-c", again]).ok().out(), project.git(&["rev-parse", "ralph/default"]));
}

#[test]
fn changes_apply_as_git_merges_them() {
    const PATHS: [&str; 8] = ["a", "a/x", "a/y", "a/d/z", "b", "b/x", "b/y", "c"];
    let project = Project::with(&[("README.md", "")]);
    let (repo, mut random) = (Repo::open(&project.dir).unwrap(), fastrand::Rng::with_seed(1));
    let mut edit = |parent: Oid, edits: usize| {
        let mut tree = repo.tree_of(parent).unwrap();
        for _ in 0..edits {
            // Few contents, so that git takes many a deletion and an addition for a rename.
            let id = repo.write_blob(random.u8(..3).to_string().repeat(80).as_bytes()).unwrap();
            let entry = (random.u8(..3) > 0).then_some(Entry { kind: EntryKind::Blob, id });
            let path = PATHS[random.usize(..PATHS.len())];
            tree = repo.edit_tree(tree, [(path.into(), entry)]).unwrap_or(tree);
        }
        repo.write_commit(tree, &[parent], "Edit\n").unwrap()
    };
    let mut clean = 0;
    for _ in 0..200 {
        let from = edit(repo.head().unwrap(), 4);
        let (to, onto) = (edit(from, 2), edit(from, 3));
        let git = project.run("git", &["merge-tree", "--write-tree", &onto.to_string(), &to.to_string()]);
        let ours = repo.apply(from, to, onto).unwrap();
        assert_eq!(ours.conflicts.is_empty(), git.code == Some(0), "{git:?}");
        if ours.conflicts.is_empty() {
            assert_eq!(ours.tree.to_string(), git.out());
            clean += 1;
        }
    }
    assert!((50..190).contains(&clean), "{clean}");
}
