//! A patch, file by file.

/// The part of a patch that is about one file.
#[derive(Clone, Copy, Debug)]
pub struct FilePatch<'a> {
    pub text: &'a str,
}

impl<'a> FilePatch<'a> {
    /// Every line of a file's content has a prefix, so none can pass for the start of the next file.
    pub fn split(patch: &'a str) -> Vec<Self> {
        let starts = patch.match_indices("\ndiff --git ").map(|(at, _)| at + 1);
        let bounds: Vec<_> = [0].into_iter().chain(starts).chain([patch.len()]).collect();
        let parts = bounds.array_windows().map(|&[start, end]| Self { text: &patch[start..end] });
        parts.filter(|part| !part.text.is_empty()).collect()
    }

    /// Whether the file had or has this path.
    pub fn is_of(&self, path: &str) -> bool {
        let quoted = gix::quote::ansi_c::undo;
        let header = self.text.lines().next().unwrap_or_default().trim_start_matches("diff --git ");
        let first =
            quoted(header.into()).is_ok_and(|(name, _)| name.strip_prefix(b"a/") == Some(path.as_bytes()));
        let second = header.rfind(" \"b/").is_some_and(|at| {
            quoted(header[at + 1..].into())
                .is_ok_and(|(name, _)| name.strip_prefix(b"b/") == Some(path.as_bytes()))
        });
        first
            || second
            || header.starts_with(&format!("a/{path} "))
            || header.ends_with(&format!(" b/{path}"))
    }

    /// The last part of its new path.
    pub fn file_name(&self) -> &'a str {
        self.text.lines().next().and_then(|header| header.rsplit('/').next()).unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn files_are_known_by_either_path_however_it_is_quoted() {
        let patch = "diff --git a/old name b/new\n+diff --git a/x b/x\ndiff --git \"a/caf\\303\\251\" \"b/caf\\303\\251\"\n";
        let files = FilePatch::split(patch);
        let owners = |path| files.iter().map(|file| file.is_of(path)).collect::<Vec<_>>();
        assert_eq!(
            [owners("old name"), owners("new"), owners("café"), owners("x")],
            [[true, false], [true, false], [false, true], [false, false]]
        );
    }
}
