//! Checking a document against the rules of its role.

use anyhow::Result;

use super::{
    Markdown, precedent,
    sources::{Sources, citations},
    task_text,
};
use crate::{
    graph::Task,
    workflow::{Stage, role::DocumentRules},
};

/// Everything that is wrong with a document and the tasks that came with it.
pub fn faults(stage: &Stage, rules: &DocumentRules, text: &str, spawned: &[Task]) -> Result<Vec<String>> {
    let (page, sources) = (Markdown::parse(text), Sources { repo: stage.repo, tip: stage.tip });
    let mut faults = Vec::new();
    for section in rules.sections.iter().filter(|section| page.section(section).is_none()) {
        faults.push(format!("it has no section '{section}' with text in it"));
    }
    if rules.diagram && !page.has_diagram {
        faults.push("it has no Mermaid diagram".into());
    }
    if let Some(placeholder) = page.placeholder().filter(|_| rules.finished) {
        faults.push(format!("it still holds the placeholder '{placeholder}'"));
    }
    for name in rules.never_mentions.iter().filter(|name| text.contains(*name)) {
        faults.push(format!("it refers to '{name}', which its reader will not have"));
    }
    if rules.citations {
        let tasks: String = spawned.iter().map(|task| task_text(task) + "\n").collect();
        faults.extend(sources.false_citations(&format!("{text}\n{tasks}"))?);
        let cites = |text| citations(text).next().is_some();
        if !spawned.is_empty() && cites(&stage.task.body) && !cites(&tasks) {
            faults.push("the specification has citations, but no task carries any".into());
        }
    }
    if rules.original {
        let earlier = stage.documents()?.into_iter().map(|document| document.text);
        let cited: Vec<_> = earlier.chain([text.to_owned()]).collect();
        faults.extend(sources.copied(text, &cited.join("\n"), &stage.task.body, &stage.folder())?);
    }
    if let Some(recurring) =
        rules.recurring.as_ref().filter(|recurring| page.section(&recurring.requires).is_none())
    {
        let precedents = precedent::precedents(stage.view, stage.task, rules)?;
        for item in page.items_of(&recurring.section) {
            let count = precedents.get(&precedent::name_of(item)).map_or(0, |found| found.features.len()) + 1;
            if count >= recurring.features {
                faults.push(format!(
                    "{count} features now list '{item}', so it needs a section '{}'",
                    recurring.requires
                ));
            }
        }
    }
    Ok(faults)
}
