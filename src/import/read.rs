//! From a file to a plan: its format, and the steps that every format shares.

use std::{
    io::{BufRead, BufReader, Read},
    path::{Path, PathBuf},
};

use anyhow::{Result, bail};
use regex::regex;

use super::{
    Format, Item, ItemStatus, Plan, ReadOptions,
    data::Data,
    formats::{self, backlog_md, beads, bmad_stories, tracker_csv},
    item::{append, each},
    limits, link,
    markdown::MarkdownOutline,
    people, phases,
    plan::Draft,
    task_tables, test_first,
    text::{decode, text_of, unix_lines},
};
use crate::error::Problem;

/// How much of a file is enough to tell whether it is a long Beads file.
const HEAD: usize = 1 << 20;

/// Up to this much text about the whole plan goes into each top item. More gets a parent of its own.
const SHORT_CONTEXT: usize = 400;
pub const ABOUT_THE_PLAN: &str = "About the whole plan:";

/// The file or folder to read for the one that the user named. BMAD's spec and its folder stand for its stories.
pub fn locate(path: &Path) -> PathBuf {
    let folder = if path.ends_with(bmad_stories::SPEC) { path.parent().unwrap_or(path) } else { path };
    Some(folder.join(bmad_stories::FILE)).filter(|stories| stories.is_file()).unwrap_or(path.into())
}

/// Read a folder that has a file for each task.
pub fn read_folder(folder: &Path, options: &ReadOptions) -> Result<Plan> {
    finish(Some((Format::BacklogMd, backlog_md::read_folder(folder)?)), options)
}

/// As [`read`], but a long Beads file is never in memory whole.
pub fn read_from(mut input: impl Read, options: &ReadOptions) -> Result<Plan> {
    let mut head = Vec::new();
    let is_long = input.by_ref().take(HEAD as u64).read_to_end(&mut head)? == HEAD;
    let is_streamed =
        is_long && head.starts_with(b"{\"") && is_beads(&String::from_utf8_lossy(&head), options);
    let input = head.as_slice().chain(input);
    if !is_streamed {
        return read(&decode(input)?, options);
    }
    let mut size = 0;
    let lines = BufReader::new(input.take(limits::BYTES.most as u64 + 1)).split(b'\n');
    let records = (1..).zip(lines).map(|(line, bytes)| {
        let bytes = bytes?;
        size += bytes.len() + 1;
        limits::BYTES.check(size)?;
        Ok((line, text_of(&bytes, line)?))
    });
    finish(Some((Format::Beads, beads::read_records(records)?)), options)
}

/// Read a plan in any format. One with no tasks is an error.
pub fn read(text: &str, options: &ReadOptions) -> Result<Plan> {
    let text = text.trim_start_matches('\u{feff}');
    match is_beads(text, options) {
        true => finish(Some((Format::Beads, beads::read(text)?)), options),
        false => finish(document(text, options)?, options),
    }
}

fn is_beads(text: &str, options: &ReadOptions) -> bool {
    match options.format {
        Some(format) => format == Format::Beads,
        None => options.has_extension(&["jsonl"]) || beads::recognises(text),
    }
}

fn is_csv(text: &str, options: &ReadOptions) -> bool {
    match options.format {
        Some(format) => format == Format::Csv,
        None if options.has_extension(&["csv", "tsv"]) => !text.trim().is_empty(),
        None => {
            let is_markdown =
                options.has_extension(&["md", "markdown"]) || regex!(r"^\s*(?:#|- )").is_match(text);
            !is_markdown && tracker_csv::header(text).is_some_and(|header| header.score > 1)
        }
    }
}

fn finish(found: Option<(Format, Draft)>, options: &ReadOptions) -> Result<Plan> {
    let Some((format, mut draft)) = found.filter(|(_, draft)| !draft.items.is_empty()) else {
        let file = options.path.map_or("FILE".into(), Path::to_string_lossy);
        let file = shlex::try_quote(&file).unwrap_or_default();
        bail!(
            Problem::new("no tasks found")
                .hint(format!("to have an agent write them: git ralph new plan {file}"))
                .hint("or list them yourself, one '- [ ] title' a line")
        );
    };
    warn_of_overruled_subtasks(&mut draft);
    people::set_aside(&mut draft.items, format, options.user);
    // A tracker's issues are in no order, so nothing says which code a test belongs with.
    if !format.is_tracker() {
        test_first::pair(&mut draft, format);
    }
    phases::group(&mut draft.items, format, options.phase_size);
    share_context(&mut draft);
    link::link(format, draft)
}

/// Warn of open subtasks under a finished task. People often tick only the parent, but may also have left
/// a step for later.
fn warn_of_overruled_subtasks(draft: &mut Draft) {
    let is_unfinished = |item: &Item| !item.mark.has_ended() && !item.labels.contains("optional");
    let mut lines = Vec::new();
    each(&mut draft.items, &mut |item| {
        lines.extend(
            (item.mark == ItemStatus::Done && item.children.iter().any(is_unfinished)).then_some(item.line),
        );
    });
    draft.warnings.at_each(&lines, "this is marked done, which counts for its unticked subtasks too");
}

fn document(text: &str, options: &ReadOptions) -> Result<Option<(Format, Draft)>> {
    limits::DOCUMENT_BYTES.check(text.len())?;
    let text = unix_lines(text);
    limits::DOCUMENT_LINES.check(text.lines().count())?;
    // An answer pasted from a chat is one fenced block. Its lines keep their numbers.
    let fence = regex!(r"(?s)^(\s*)```(?:json|ya?ml|markdown|md)(\n.*\n)```\s*$");
    let text = if text.matches("\n```").count() == 1 { fence.replace(&text, "$1$2") } else { text.into() };
    if regex!(r#"^\s*((?://.*|/\*(?s:.*?)\*/)\s*)*(\{|\[\s*(\{|"|/[/*]|\]\s*$))"#).is_match(&text) {
        return formats::from_data(Data::from_json(&text)?, options);
    }
    if options.has_extension(&["yaml", "yml"])
        || regex!(r"^(?:(?:#.*|---)?\n)*- id: .*\n  title: ").is_match(&text)
    {
        let data = Data::from_yaml(&text)?;
        let is_stories =
            options.path.is_some_and(|path| path.ends_with(bmad_stories::FILE)) && !data.list().is_empty();
        let format = options.format.or(is_stories.then_some(Format::BmadStories));
        return formats::from_data(data, &ReadOptions { format, ..*options });
    }
    if is_csv(&text, options) {
        return Ok(Some((Format::Csv, tracker_csv::read(&text)?)));
    }
    let markdown = || {
        let outline = MarkdownOutline::parse(&text)?;
        let mut found = formats::from_outline(&outline, options)?;
        task_tables::doubt(&outline, &mut found).map(|()| found)
    };
    if !regex!(r#"(?im)^["']?(tasks|development_status|user_?stories)["']? *:"#).is_match(&text) {
        return markdown();
    }
    // "Tasks:" may also introduce a Markdown list, so a YAML error is reported only if reading it as
    // Markdown fails too.
    match Data::from_yaml(&text).and_then(|data| formats::from_data(data, options)) {
        Ok(Some(found)) => Ok(Some(found)),
        yaml => markdown()?.map_or(yaml, |found| Ok(Some(found))),
    }
}

/// Put what the file says of the whole plan where every task's agent will see it.
fn share_context(draft: &mut Draft) {
    let context = std::mem::take(&mut draft.context);
    let has_one_parent = matches!(draft.items.as_slice(), [only] if only.is_group());
    if has_one_parent || context.len() <= SHORT_CONTEXT {
        if !context.is_empty() {
            let context = format!("{ABOUT_THE_PLAN}\n{context}");
            draft.items.iter_mut().for_each(|item| append(&mut item.body, &context));
        }
    } else {
        let title = draft.title.as_deref().unwrap_or("Plan");
        draft.items = vec![Item { body: context, ..Item::group(1, title, std::mem::take(&mut draft.items)) }];
    }
}
