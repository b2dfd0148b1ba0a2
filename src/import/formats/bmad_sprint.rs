//! BMAD's `sprint-status.yaml`: where each story stands. A story's text is in a file beside it.

use std::collections::HashMap;

use anyhow::{Context, Result};
use regex::regex;

use super::bmad_story;
use crate::import::{
    Item, ReadOptions, data::Data, item::each, limits, markdown::MarkdownOutline, plan::Draft,
};

pub fn recognises(data: &Data) -> bool {
    data.get("development_status").is_some()
}

pub fn read(data: Data, options: &ReadOptions) -> Result<Draft> {
    let mut draft = Draft::default();
    let (mut epics, mut retrospectives, mut bytes) = (Vec::new(), Vec::new(), 0);
    let mut places = HashMap::new();
    for (key, value) in data.get("development_status").map(Data::entries).unwrap_or_default() {
        let (line, name) = (value.line, key.to_lowercase());
        if name.ends_with("retrospective") || name.ends_with("-retro") {
            retrospectives.push(line);
        } else if regex!(r"^epic-(?:[^-]+|[0-9]+-[0-9]+|[a-z-]+|[0-9]+-[a-z][a-z-]*)$").is_match(&name) {
            places.insert(name, epics.len());
            epics.push(Item { source_id: Some(key.clone()), ..Item::group(line, sentence(key), Vec::new()) });
        } else {
            let status = value.get("status").unwrap_or(value).prose();
            let mut story = Item { line, source_id: Some(key.clone()), ..Item::default() };
            story.mark = draft.warnings.mark(line, &status);
            story.title =
                sentence(&regex!(r"(?i)^(?:story-)?(?:[0-9]+[a-z]?[-.])+([^0-9])").replace(key, "$1"));
            bytes += add_text(&mut story, options, &mut draft).with_context(|| format!("in '{key}.md'"))?;
            limits::COPIED_BYTES.check(bytes)?;
            let own = name.split(['-', '.']).next().and_then(|number| places.get(&format!("epic-{number}")));
            let at = own.copied().unwrap_or(epics.len().saturating_sub(1));
            match epics.get_mut(at) {
                Some(epic) => epic.children.push(story),
                None => draft.items.push(story),
            }
        }
    }
    let empty: Vec<_> = epics.extract_if(.., |epic| epic.children.is_empty()).map(|epic| epic.line).collect();
    draft.warnings.at_each(&empty, "left out an epic with no stories");
    draft.warnings.at_each(&retrospectives, "left out a retrospective, which is a meeting and not a task");
    draft.items.extend(epics);
    Ok(draft)
}

/// Give a story the text and tasks of its own file, and return that file's size.
fn add_text(story: &mut Item, options: &ReadOptions, draft: &mut Draft) -> Result<usize> {
    let name = format!("{}.md", story.name());
    if name.contains('/') {
        return Ok(0);
    }
    let beside = options.beside(&name)?;
    let Some(text) =
        beside.map_or_else(|| options.beside(format!("stories/{name}")), |text| Ok(Some(text)))?
    else {
        return Ok(0);
    };
    let (written, found) = bmad_story::story(&MarkdownOutline::parse(&text)?)?;
    for warning in found.warnings.0 {
        draft.warnings.at(story.line, format!("in '{name}', {warning}"));
    }
    if let Some((_, title)) = written.title.split_once(':').filter(|(_, title)| !title.trim().is_empty()) {
        story.title = title.trim().into();
    }
    (story.body, story.acceptance, story.children) = (written.body, written.acceptance, written.children);
    each(&mut story.children, &mut |task| {
        task.line = story.line;
        // Every story numbers its tasks from 1, so the numbers cannot identify them here.
        task.aliases.clear();
        task.references.clear();
    });
    Ok(text.len())
}

/// Turn "user-login" into "User login".
fn sentence(slug: &str) -> String {
    let mut letters = slug.chars().map(|c| if c == '-' { ' ' } else { c });
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}
