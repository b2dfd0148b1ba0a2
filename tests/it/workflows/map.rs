//! The repository map.

use std::fs;

use git_ralph::{git::Repo, workflow::map};

use super::cast::has;
use crate::support::Project;

fn mapped(project: &Project, topic: &str, budget: usize) -> String {
    let repo = Repo::open(&project.dir).unwrap();
    map(&repo, repo.head().unwrap(), topic, budget, &project.scratch("cache.json")).unwrap()
}

#[test]
fn it_has_the_symbols_exports_and_imports_of_each_language() {
    let project = Project::with(&[
        ("a.rs", "use std::fs;\npub struct Cart;\nimpl Cart {\n    fn total(&self) -> u32 { 0 }\n}\n"),
        ("b.py", "import os\nfrom .cart import Cart\nLIMIT = 3\nclass Till:\n    def ring(self): pass\n"),
        ("c.go", "package c\nimport \"fmt\"\ntype Shelf struct{}\nfunc (s Shelf) Stock() {\n}\n"),
        ("d.js", "const fs = require('node:fs');\nconst pay = () => log('x');\nmodule.exports = { pay };\n"),
        (
            "e.ts",
            "import { pay } from './d';\nexport interface Order {}\nexport const TAX = 2;\nexport * from './f';\n",
        ),
        ("f.tsx", "export default function Page() {\n  return <p />;\n}\n"),
        ("broken.rs", "pub fn fine() {}\nfn ("),
        ("node_modules/x/index.js", "function foreign() {}"),
        ("notes.txt", ""),
    ]);
    let map = mapped(&project, "", 4000);
    has(
        &map,
        &[
            "a.rs\n  imports std::fs\n  2: pub struct Cart;\n  3: impl Cart\n  4:     fn total(&self)",
            "b.py\n  imports os, .cart\n  3: LIMIT = 3\n  4: class Till\n  5:     def ring(self)",
            "c.go\n  imports fmt\n  3: type Shelf struct{}\n  4: func (s Shelf) Stock()",
            "d.js\n  imports node:fs\n  2: const pay = () => log('x');\n  3: module.exports = { pay };",
            "e.ts\n  imports ./d, ./f\n  2: export interface Order {}\n  3: export const TAX = 2;",
            "f.tsx\n  1: export default function Page()",
            "1: pub fn fine() {}",
            "notes.txt",
        ],
    );
    assert!(!map.contains("foreign"));
}

#[test]
fn it_is_cut_to_its_budget_with_the_relevant_files_first() {
    let project = Project::with(&[
        ("z/money.py", "def applyDiscount(): pass\n"),
        ("z/named.py", "def other(): pass\n"),
    ]);
    for number in 0..100 {
        project.write(format!("filler{number}.py"), &format!("def apply_nothing_{number}(): pass\n"));
    }
    project.commit("Fill");
    let map = mapped(&project, "Apply discounts, as z/named.py does.", 400);
    assert!(
        map.starts_with("z/named.py\n  1: def other(): pass\nz/money.py\n  1: def applyDiscount()"),
        "{map}"
    );
    assert!(map.len() <= 400 && map.ends_with("more files)"), "{map}");
}

#[test]
fn only_changed_files_are_parsed_again() {
    let project = Project::with(&[("a.py", "def same(): pass\n"), ("b.py", "def before(): pass\n")]);
    mapped(&project, "", 4000);
    let cache = project.scratch("cache.json");
    fs::write(&cache, fs::read_to_string(&cache).unwrap().replace("def ", "cached ")).unwrap();
    project.write("b.py", "def after(): pass\n");
    project.commit("Change one");
    has(&mapped(&project, "", 4000), &["cached same()", "def after()"]);

    fs::write(&cache, "damaged").unwrap();
    has(&mapped(&project, "", 4000), &["def same()"]);
}
