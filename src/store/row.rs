//! A task's line in the index:
//!
//! ```text
//! id status feature priority created rank parent depends_on elsewhere [~only_order] files
//! ```
//!
//! Lists of ids run together, and the files are JSON. Reading these is most of what `ready` does.

use anyhow::Result;

use crate::graph::{FeatureName, Node, Status, TaskId};

/// Each letter stands for a status, and for whether the task's work is pending.
const STATUSES: [(u8, Status, bool); 7] = [
    (b'o', Status::Open, false),
    (b'r', Status::Running, false),
    (b'h', Status::Held, false),
    (b'c', Status::Held, true),
    (b'p', Status::Pending, true),
    (b'd', Status::Done, false),
    (b'x', Status::Dropped, false),
];

/// Starts a field that most rows lack, as do all those of format 1.
const ONLY_ORDER: u8 = b'~';

/// What a done task waited for no longer matters, and is left out.
pub fn write(node: &Node) -> Result<Vec<u8>> {
    let Node { id, feature, priority, order: (created, rank), .. } = node;
    let status = STATUSES
        .iter()
        .find(|&&(_, status, is_pending)| (status, is_pending) == (node.status, node.is_pending))
        .map_or('?', |&(letter, ..)| letter.into());
    let mut row = format!("{id} {status} {feature} {priority} {created} {rank} ").into_bytes();
    let is_live = node.status != Status::Done;
    let if_live = |ids| if is_live { ids } else { &[][..] };
    for ids in [node.parent.as_slice(), if_live(&node.depends_on), if_live(&node.elsewhere)] {
        row.extend(ids.iter().flat_map(|id| id.as_str().bytes()));
        row.push(b' ');
    }
    if is_live && !node.only_order.is_empty() {
        row.push(ONLY_ORDER);
        row.extend(node.only_order.iter().flat_map(|id| id.as_str().bytes()));
        row.push(b' ');
    }
    if is_live && !node.files.is_empty() {
        serde_json::to_writer(&mut row, &node.files)?;
    }
    row.push(b'\n');
    Ok(row)
}

/// Add a file's rows to `nodes`. `None` if one is malformed.
pub fn read_all(file: &[u8], nodes: &mut Vec<Node>) -> Option<()> {
    let mut rows = Reader(file);
    while !rows.0.is_empty() {
        let node = rows.node(nodes.last().map(|previous| &previous.feature))?;
        nodes.push(node);
    }
    Some(())
}

struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    /// The feature is usually that of the row before, whose name is then shared.
    fn node(&mut self, previous: Option<&FeatureName>) -> Option<Node> {
        let id = TaskId::from_ascii(self.take(8)?)?;
        let &(_, status, is_pending) =
            self.take(1).and_then(|found| STATUSES.iter().find(|(letter, ..)| [*letter] == found))?;
        Some(Node {
            id,
            status,
            is_pending,
            feature: match (self.up_to(b' ')?, previous) {
                (name, Some(previous)) if name == previous.as_str().as_bytes() => previous.clone(),
                (name, _) => str::from_utf8(name).ok()?.parse().ok()?,
            },
            priority: self.number()?.try_into().ok()?,
            order: (self.number()?, self.number()?.try_into().ok()?),
            parent: TaskId::from_ascii(self.ids()?),
            depends_on: self.id_list()?,
            elsewhere: self.id_list()?,
            only_order: match self.0 {
                [ONLY_ORDER, rest @ ..] => {
                    self.0 = rest;
                    self.id_list()?
                }
                _ => Box::default(),
            },
            files: match self.up_to(b'\n')? {
                [] => Box::default(),
                json => serde_json::from_slice(json).ok()?,
            },
        })
    }

    /// A field of known length, and the separator after it.
    fn take(&mut self, length: usize) -> Option<&'a [u8]> {
        let (field, [b' ' | b'\n', rest @ ..]) = self.0.split_at_checked(length)? else { return None };
        self.0 = rest;
        Some(field)
    }

    fn up_to(&mut self, separator: u8) -> Option<&'a [u8]> {
        self.take(self.0.iter().position(|&byte| byte == separator)?)
    }

    fn number(&mut self) -> Option<u64> {
        let digits = self.0.iter().take_while(|byte| byte.is_ascii_digit()).take(19);
        let (number, length) =
            digits.fold((0, 0), |(number, at), digit| (10 * number + u64::from(digit - b'0'), at + 1));
        self.take(length).map(|_| number)
    }

    fn ids(&mut self) -> Option<&'a [u8]> {
        self.take(8 * self.0.iter().step_by(8).position(|&byte| byte == b' ')?)
    }

    fn id_list(&mut self) -> Option<Box<[TaskId]>> {
        let (texts, _) = self.ids()?.as_chunks::<8>();
        let mut ids = Vec::with_capacity(texts.len());
        for text in texts {
            ids.push(TaskId::from_ascii(text)?);
        }
        Some(ids.into())
    }
}
