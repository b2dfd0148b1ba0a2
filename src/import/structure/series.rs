//! Runs of headings or list items that might be a plan's tasks, and how likely each is.

use std::collections::HashSet;

use regex::regex;

use super::places::{Places, is_named};
use crate::import::{
    item::words,
    markdown::{Block, IdStyle, MarkdownNode, SectionTopic},
    wording,
};

/// The signs that a series is the work, weakest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sign {
    /// "Step 1" in an example, or in another section that only explains.
    NamedInPassing,
    /// Bullets that ask for changes, under a heading such as "Remaining work".
    Bullets,
    /// Numbered sections of a document that calls itself a plan, says how to verify it, or has no other work.
    Sections,
    /// Headings with no number, under a heading such as "Changes".
    Subheadings,
    /// A numbered list whose items ask for changes.
    ListOfChanges,
    /// A numbered list under a heading such as "Steps".
    List,
    /// "Task 1" or "Phase 1" as list items or lines in bold.
    NamedLines,
    /// Numbered headings that ask for changes, or that are under a heading such as "Implementation".
    NumberedHeadings,
    /// "Task 1" or "Phase 1" as headings.
    NamedHeadings,
}

#[derive(Debug)]
pub struct TaskSeries {
    pub sign: Sign,
    /// Never empty.
    pub members: Vec<usize>,
}

/// The likeliest series, joined by those that go on with it in other sections, and its rivals, best first.
pub fn likeliest(places: &Places) -> Option<(TaskSeries, Vec<TaskSeries>)> {
    let mut all = Vec::new();
    collect(places, None, &mut all);
    if all.is_empty() {
        all.extend(bare_sections(places));
    }
    all.sort_by_cached_key(|series| {
        let first = &places.all[series.members[0]];
        let is_prominent = first.topic == Some(SectionTopic::Work) || first.parent == places.title;
        let lines: usize = series.members.iter().map(|&at| places.node(at).lines().len()).sum();
        // A section such as "Implementation order" often only arranges work that is described elsewhere.
        let is_schedule = regex!("(?:^| )(?:order|priority|sequence|timeline)$")
            .is_match(places.caption(series.members[0]));
        (if is_schedule { series.sign.min(Sign::Bullets) } else { series.sign }, is_prominent, lines)
    });
    let mut best = all.pop()?;
    let (first, sign) = (&places.all[best.members[0]], best.sign);
    let id = |&at: &usize| places.node(at).headline.id.as_ref();
    let title = |&at: &usize| words(&places.node(at).headline.title);
    let ids: HashSet<_> = best.members.iter().filter_map(id).collect();
    let titles: HashSet<_> = best.members.iter().map(title).collect();

    let mut rivals = Vec::new();
    for other in all.into_iter().rev() {
        let (members, place) = (&other.members, &places.all[other.members[0]]);
        let is_alike = other.sign == sign && place.node.headline.family == first.node.headline.family;
        // "Backend" and "Frontend" may each have their own steps 1 to 3.
        let is_parallel = is_alike
            && place.node.is_heading()
            && (place.node.block, place.topic) == (first.node.block, first.topic)
            && place.node.headline.title != place.node.text;
        let is_summary = members.iter().filter(|at| titles.contains(&title(at))).count() * 2 > members.len();
        let is_known = |at: &usize| id(at).is_some_and(|id| ids.contains(id));
        let are_same_phases =
            place.node.headline.family == Some(IdStyle::Section) && members.iter().all(is_known);
        if is_summary || are_same_phases && !is_parallel {
            continue;
        } else if is_parallel || is_alike && members.iter().all(|at| id(at).is_some() && !is_known(at)) {
            best.members.extend(other.members);
        } else {
            rivals.push(other);
        }
    }
    best.members.sort_unstable();
    Some((best, rivals))
}

/// Add every series under `parent`. What lies within a member is left to that member.
fn collect(places: &Places, parent: Option<usize>, found: &mut Vec<TaskSeries>) {
    let range = parent.map_or(0..places.all.len(), |parent| places.below(parent));
    let children = places.outermost(range, |at| places.all[at].parent == parent);
    let (headings, mut lines): (Vec<_>, Vec<_>) = children
        .iter()
        .filter(|&&at| Some(at) != places.title)
        .partition(|&&at| places.node(at).is_heading());
    // The text after a box of work is about that box.
    let first_box = lines.iter().position(|&at| places.is_work_box(at));
    let after_box = lines.split_off(first_box.unwrap_or(lines.len()));
    let those = |among: &[usize], suits: fn(&MarkdownNode) -> bool| -> Vec<usize> {
        among.iter().copied().filter(|&at| suits(places.node(at))).collect()
    };

    let mut here = Vec::new();
    let sign = if describes_flow(places, &headings) { Sign::NamedInPassing } else { Sign::NamedHeadings };
    here.extend(named(places, those(&headings, is_named), sign));
    here.extend(named(places, those(&lines, is_named), Sign::NamedLines).filter(|it| it.members.len() > 1));
    if here.is_empty() {
        let numbered = numbered_headings(places, those(&headings, is_numbered));
        here.extend(numbered.or_else(|| subheadings(places, headings)));
        let items = those(&lines, |node| node.ordinal.is_some() && !node.is_box());
        let lists = items.chunk_by(|&one, &next| places.node(one).ordinal < places.node(next).ordinal);
        here.extend(lists.filter_map(|items| list(places, items)));
        here.extend(bullets(
            places,
            those(&lines, |node| node.block == Block::Item && node.ordinal.is_none() && !node.is_box()),
        ));
    }
    let mut taken: HashSet<_> = after_box.into_iter().collect();
    taken.extend(here.iter().flat_map(|series| &series.members));
    for child in
        children.into_iter().filter(|at| !taken.contains(at) && !places.node(*at).children.is_empty())
    {
        collect(places, Some(child), found);
    }
    found.extend(here);
}

fn named(places: &Places, members: Vec<usize>, sign: Sign) -> Option<TaskSeries> {
    let first = &places.all[*members.first()?];
    let sign = match (first.topic, first.node.headline.family) {
        (Some(SectionTopic::Later | SectionTopic::Criteria), _) => return None,
        (None | Some(SectionTopic::Work), _) => sign,
        (_, Some(IdStyle::Task)) if sign == Sign::NamedHeadings => sign,
        _ if sign == Sign::NamedLines => return None,
        _ => Sign::NamedInPassing,
    };
    Some(TaskSeries { sign, members })
}

/// Whether the "Step" headings among these come straight after one such as "User flow", and ask for no change.
fn describes_flow(places: &Places, headings: &[usize]) -> bool {
    let is_step = |at: &usize| places.node(*at).headline.family == Some(IdStyle::Step);
    let before = headings.iter().take_while(|at| !is_step(at)).last();
    let steps: Vec<_> = headings.iter().copied().filter(is_step).collect();
    !steps.is_empty()
        && before.is_some_and(|&at| {
            regex!("(?:flow|journey|algorithm|how it works)$").is_match(&places.node(at).label)
        })
        && !places.mostly(&steps, wording::is_change)
}

fn is_numbered(heading: &MarkdownNode) -> bool {
    matches!(heading.headline.family, Some(IdStyle::Number | IdStyle::Code | IdStyle::Serial))
        || regex!(r"^(?:\p{L}+ ?#?[0-9]+|[A-Z][0-9]*|[0-9]+(?:-[0-9]+)?|[一二三四五六七八九十]) ?(?:[:：.)、–—]| - )").is_match(&heading.text)
}

fn numbered_headings(places: &Places, mut members: Vec<usize>) -> Option<TaskSeries> {
    let [first, _, ..] = members[..] else { return None };
    // Headings such as "Tier 1" only group the numbered ones within them.
    let is_finer = |node: &MarkdownNode| match node.headline.family {
        Some(IdStyle::Number) => places.family(first).is_none(),
        family => is_named(node) && family != Some(IdStyle::Step),
    };
    if holds_heading(places, &members, is_finer) {
        return None;
    }
    let is_work = regex!(r"(?i)^(?:task|fix|change|bug|issue|item|unit)[ #-]*[0-9]")
        .is_match(&places.node(first).text)
        || regex!("^(?:files to |(?:proposed )?(?:solution|fix)$)").is_match(places.caption(first))
        || places.mostly(&members, wording::is_change);
    let sign = match places.all[first].topic {
        None | Some(SectionTopic::Work) if is_work => Sign::NumberedHeadings,
        _ if are_chapters(places, &members) => return None,
        Some(SectionTopic::Work) => Sign::NumberedHeadings,
        None if places.all[first].parent == places.title && is_plan(places) => {
            members.retain(|&at| {
                SectionTopic::of(places.node(at)).is_none() && !places.node(at).label.starts_with("files ")
            });
            Sign::Sections
        }
        _ => return None,
    };
    (members.len() > 1).then_some(TaskSeries { sign, members })
}

/// The last resort for a document with no sign of any task: its numbered sections, whatever their titles.
fn bare_sections(places: &Places) -> Option<TaskSeries> {
    let everywhere = 0..places.all.len();
    let is_section = |&at: &usize| {
        let node = places.node(at);
        node.is_heading() && places.all[at].parent == places.title && is_numbered(node)
    };
    let mut members: Vec<_> = everywhere.clone().filter(is_section).collect();
    if are_chapters(places, &members) || everywhere.into_iter().any(|at| places.may_be_work_box(at)) {
        return None;
    }
    members.retain(|&at| !is_aside(places.node(at)));
    (members.len() > 1).then_some(TaskSeries { sign: Sign::Sections, members })
}

/// Whether a heading is about checking the work, or about work for another time.
fn is_aside(heading: &MarkdownNode) -> bool {
    SectionTopic::of(heading).is_some_and(|it| it.is_checks() || it == SectionTopic::Later)
}

fn is_plan(places: &Places) -> bool {
    places.title.map(|title| places.node(title)).is_some_and(|title| {
        regex!(r"(?i)plan|tasks|roadmap|to-?do").is_match(&title.text)
            || title
                .children
                .iter()
                .any(|section| SectionTopic::of(section) == Some(SectionTopic::Verification))
    })
}

/// Whether these are parts of a document, such as "Goals" and "Architecture", and not pieces of work.
fn are_chapters(places: &Places, headings: &[usize]) -> bool {
    let is_chapter = |at: &&usize| {
        matches!(SectionTopic::of(places.node(**at)), Some(SectionTopic::Background | SectionTopic::Later))
    };
    headings.iter().filter(is_chapter).count() * 3 > headings.len()
}

fn subheadings(places: &Places, mut members: Vec<usize>) -> Option<TaskSeries> {
    let parent = places.all[*members.first()?].parent.filter(|&parent| Some(parent) != places.title)?;
    let is_work = SectionTopic::of(places.node(parent)) == Some(SectionTopic::Work)
        && places.all[members[0]].topic == Some(SectionTopic::Work)
        && !are_chapters(places, &members)
        && !holds_heading(places, &members, |node| is_named(node) || is_numbered(node));
    members.retain(|&at| !is_aside(places.node(at)));
    (is_work && members.len() > 1).then_some(TaskSeries { sign: Sign::Subheadings, members })
}

fn holds_heading(places: &Places, members: &[usize], suits: impl Fn(&MarkdownNode) -> bool) -> bool {
    let mut below = members.iter().flat_map(|&at| places.below(at)).map(|at| places.node(at));
    below.any(|node| node.is_heading() && suits(node))
}

fn list(places: &Places, items: &[usize]) -> Option<TaskSeries> {
    let first = &places.all[items[0]];
    let caption = first.caption.map(|caption| places.node(caption));
    let is_nested = first.parent.is_some_and(|parent| places.node(parent).block == Block::Item);
    let sign = match first.topic {
        _ if items.len() < 2 || is_nested => return None,
        Some(SectionTopic::Work) | None if caption.and_then(SectionTopic::of) == Some(SectionTopic::Work) => {
            Sign::List
        }
        None if first.parent == places.title && places.mostly(items, wording::is_change) => Sign::List,
        Some(SectionTopic::Work) | None if places.mostly(items, wording::is_change) => Sign::ListOfChanges,
        _ => return None,
    };
    Some(TaskSeries { sign, members: items.to_vec() })
}

fn bullets(places: &Places, members: Vec<usize>) -> Option<TaskSeries> {
    let first = &places.all[*members.first()?];
    let is_work = first.topic == Some(SectionTopic::Work)
        && first.parent.is_some_and(|parent| places.node(parent).is_heading())
        && places.mostly(&members, wording::is_change);
    (is_work && members.len() > 1).then_some(TaskSeries { sign: Sign::Bullets, members })
}
