//! Markdown tables that list work. They are not read as tasks, so a plan that has one must not pass for understood.

use std::collections::{HashMap, HashSet};

use anyhow::{Result, bail};
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use regex::regex;

use super::{
    Format,
    item::{each, words},
    markdown::{Headline, MarkdownOutline, walk},
    plan::Draft,
    wording,
};
use crate::error::Problem;

const WAYS_OUT: &str =
    "write each row as '- [ ] title', or save the table as a CSV file with a 'Title' column";

struct MarkdownTable {
    line: usize,
    /// The text of each cell. The first row is the header.
    rows: Vec<Vec<String>>,
}

/// Refuse a document whose only tasks are in a table, and doubt any other reading that leaves such a table out.
pub fn doubt(outline: &MarkdownOutline, found: &mut Option<(Format, Draft)>) -> Result<()> {
    let mut tables = MarkdownTable::all_in(outline);
    tables.retain(MarkdownTable::lists_work);
    let Some(first) = tables.first() else { return Ok(()) };
    let Some((format, draft)) = found.as_mut().filter(|(_, draft)| !draft.items.is_empty()) else {
        let problem =
            Problem::new(format!("the tasks are in a table, on line {}, which is not read", first.line));
        bail!(
            problem.hint(WAYS_OUT).hint("or have an agent write the tasks, with `git ralph new plan FILE`")
        );
    };
    let (mut names, mut starts) = (HashSet::new(), Vec::new());
    each(&mut draft.items, &mut |item| {
        names.extend(item.source_id.iter().chain([&item.title]).map(|name| words(name)));
        starts.push((
            item.line,
            !item.is_group() && (!format.is_free_form() || !is_section(item.source_id.as_deref())),
        ));
    });
    starts.sort_unstable();
    let ends: HashMap<_, _> = walk(&outline.nodes).map(|node| (node.line(), node.end)).collect();
    for table in tables {
        // What is under a task goes to its agent with the rest of its text. A phase may hold much more.
        let owner = starts[..starts.partition_point(|&(line, _)| line < table.line)].last();
        let is_in_task = owner
            .is_some_and(|&(line, is_task)| is_task && ends.get(&line).is_some_and(|&end| table.line <= end));
        let repeats =
            table.rows[1..].iter().filter(|row| row.iter().any(|cell| is_among(cell, &names))).count();
        if !is_in_task && repeats < table.rows.len() - 1 {
            draft
                .warnings
                .doubt(table.line, format!("left a table of tasks as text; to have them worked, {WAYS_OUT}"));
        }
    }
    Ok(())
}

/// Whether an id is such as `phase-1`.
fn is_section(id: Option<&str>) -> bool {
    id.is_some_and(|id| !regex!(r"(?i)^(?:[0-9.]+$|task|step|t[0-9])|/").is_match(id))
}

/// Whether a cell names one of these tasks, as a row in a table of progress does.
fn is_among(cell: &str, names: &HashSet<String>) -> bool {
    let Headline { id, title, .. } = Headline::parse(cell);
    let number = cell.parse::<u32>().ok().map(|number| number.to_string());
    let spellings = id
        .or(number)
        .into_iter()
        .flat_map(|id| ["", "task ", "phase ", "step "].map(|kind| format!("{kind}{id}")));
    spellings.chain([title]).any(|name| !name.is_empty() && names.contains(&words(&name)))
}

impl MarkdownTable {
    fn all_in(outline: &MarkdownOutline) -> Vec<Self> {
        let (mut tables, mut is_in_cell) = (Vec::<Self>::new(), false);
        if !outline.body.contains('|') {
            return tables;
        }
        let (skipped, mut counted, mut line) = (outline.text.len() - outline.body.len(), 0, 1);
        for (event, range) in Parser::new_ext(outline.body, Options::ENABLE_TABLES).into_offset_iter() {
            let rows = tables.last_mut().map(|table| &mut table.rows);
            match (event, rows) {
                (Event::Start(Tag::Table(_)), _) => {
                    line += outline.text[counted..skipped + range.start].matches('\n').count();
                    counted = skipped + range.start;
                    tables.push(Self { line, rows: Vec::new() });
                }
                (Event::Start(Tag::TableHead | Tag::TableRow), Some(rows)) => rows.push(Vec::new()),
                (Event::Start(Tag::TableCell), Some(rows)) => {
                    rows.last_mut().into_iter().for_each(|row| row.push(String::new()));
                    is_in_cell = true;
                }
                (Event::End(TagEnd::TableCell), _) => is_in_cell = false,
                (Event::Text(text) | Event::Code(text), Some(rows)) if is_in_cell => {
                    rows.last_mut()
                        .and_then(|row| row.last_mut())
                        .into_iter()
                        .for_each(|cell| *cell += &text);
                }
                _ => {}
            }
        }
        tables
    }

    /// Whether its header says so, or most of its rows have a box, a status or a change to make.
    fn lists_work(&self) -> bool {
        let [header, rows @ ..] = &self.rows[..] else { return false };
        let names_work = regex!(
            r"^(?:(?:sub ?)?tasks?|to ?dos?|(?:user )?stor(?:y|ies)|work items?|action items?|tickets?)(?: (?:name|title|description|id))?$"
        );
        let is_status = regex!(r"(?i)^(?:\[[ x]\]|☐|⬜|to ?do$|not started$|in progress$)");
        let is_work = |row: &&Vec<String>| row.iter().any(|cell| is_status.is_match(cell));
        // A table of files also says what to add to each, but it does not number them or give their order.
        let is_ordered = header.iter().any(|name| {
            name == "#" || regex!("^(?:id|no|step|order|status|depends on|priority)$").is_match(&words(name))
        });
        let is_change =
            |row: &&Vec<String>| is_ordered && row.iter().take(3).any(|cell| wording::is_change(cell));
        !rows.is_empty()
            && (header.iter().any(|name| names_work.is_match(&words(name)))
                || rows.iter().filter(|row| is_work(row) || is_change(row)).count() * 2 > rows.len())
    }
}
