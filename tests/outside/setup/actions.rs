//! The GitHub Actions examples.

use std::{fs, path::Path};

use crate::support::Project;

#[test]
fn actionlint_accepts_the_examples() {
    let examples = Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/examples");
    let project = Project::with(&[]);
    for name in ["workers.yml", "verify.yml"] {
        project.write(format!(".github/workflows/{name}"), &fs::read_to_string(examples.join(name)).unwrap());
    }
    project.run("actionlint", &[]).ok();
}
