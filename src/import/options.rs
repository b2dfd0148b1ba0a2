//! What the user says about a plan that is to be read, and where its file is.

use std::{fs::File, num::NonZeroUsize, path::Path};

use anyhow::Result;

use super::{Format, text::decode};

#[derive(Clone, Copy, Debug, Default)]
pub struct ReadOptions<'a> {
    /// The plan's file, so that related files beside it can be read too.
    pub path: Option<&'a Path>,
    /// The format, or `None` to recognise it from the content.
    pub format: Option<Format>,
    /// How many subtasks make one attempt. By default, what suits the format.
    pub phase_size: Option<NonZeroUsize>,
    /// Which of a Task Master file's lists to read.
    pub tag: Option<&'a str>,
}

impl ReadOptions<'_> {
    /// The text of a file in the plan's own folder, if there is one.
    pub(super) fn beside(&self, name: impl AsRef<Path>) -> Result<Option<String>> {
        match self.path.map(|path| path.with_file_name(name.as_ref())).filter(|path| path.is_file()) {
            Some(path) => decode(File::open(path)?).map(Some),
            None => Ok(None),
        }
    }

    pub(super) fn has_extension(&self, extensions: &[&str]) -> bool {
        let extension = self.path.and_then(Path::extension).unwrap_or_default();
        extensions.iter().any(|known| extension.eq_ignore_ascii_case(known))
    }
}
