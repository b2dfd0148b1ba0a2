//! Runs that are supervised as on macOS.

use crate::support::Project;

fn portable(agent: &str) -> Project {
    let project = Project::with_agent(agent);
    project.config("ralph.sandbox", "off");
    project.with_env("RALPH_PORTABLE_SUPERVISION", "1")
}

#[test]
fn no_descendant_outlives_an_attempt() {
    super::outliving::check(&portable("true"));
}

#[test]
fn an_agent_cannot_pass_for_a_person_by_clearing_its_environment() {
    let cleared = "env -i PATH=\"$PATH\" HOME=\"$HOME\" RALPH_PORTABLE_SUPERVISION=1";
    let project = portable(&format!("{cleared} git ralph drop $RALPH_TASK 2> refusal; true"));
    project.ralph(&["run", "-m", "Stay"]).ok();
    assert!(project.git(&["show", "ralph/default:refusal"]).contains("attempt"));
}
