//! Plans that other tools wrote: reading them, applying them to the store, and writing them back.
//!
//! [`read`] recognises the format and hands the text to its file in `formats/`, which returns a
//! tree of [`Item`]s that name each other. `link` turns that into a [`Plan`], a graph with no
//! dangling edge and no cycle, and [`apply`] makes that a feature's tasks.

mod apply;
mod data;
mod export;
mod formats;
mod item;
mod limits;
mod link;
mod markdown;
mod options;
mod people;
mod phases;
mod plan;
mod read;
mod structure;
mod table;
mod task_tables;
mod test_first;
mod text;
mod wording;

pub use apply::{ImportCounts, Imported, Target, apply};
pub use export::{Export, export};
pub use item::{Comment, Item, ItemStatus};
pub use options::ReadOptions;
pub use plan::{Format, Plan, PlanEntry, Warning};
pub use read::{locate, read, read_folder, read_from};
pub use text::{decode, unix_lines};
