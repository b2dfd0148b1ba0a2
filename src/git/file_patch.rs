//! A patch, file by file.

/// How the names of images, fonts, sound and video end.
const MEDIA: [&str; 16] = [
    ".avif", ".bmp", ".gif", ".ico", ".jpeg", ".jpg", ".mp3", ".mp4", ".otf", ".pdf", ".png", ".ttf", ".wav",
    ".webp", ".woff", ".woff2",
];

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

    /// Its new path.
    pub fn path(&self) -> String {
        let header = self.text.lines().next().unwrap_or_default();
        // A path may itself have " b/" in it. A rename says its path again, and any other change has it twice.
        let renamed = self.text.lines().take(6).find_map(|line| line.strip_prefix("rename to "));
        let names = header.strip_prefix("diff --git a/").unwrap_or_default();
        let halves = names.split_at_checked(names.len().saturating_sub(" b/".len()) / 2);
        let same = halves.and_then(|(old, rest)| rest.strip_prefix(" b/").filter(|new| *new == old));
        if let Some(path) = renamed.filter(|path| !path.starts_with('"')).or(same) {
            return path.into();
        }
        let start = header.rfind(if header.ends_with('"') { " \"b/" } else { " b/" }).map_or(0, |at| at + 1);
        let name = &header[start..];
        let unquoted =
            gix::quote::ansi_c::undo(name.into()).map_or(name.into(), |(name, _)| name.to_string());
        unquoted.strip_prefix("b/").unwrap_or(&unquoted).into()
    }

    /// What follows its header.
    pub fn hunks(&self) -> &'a str {
        self.text.find("\n@@ ").map_or("", |at| &self.text[at + 1..])
    }

    /// Whether it is named as an image or the like, is not executable, and is far from being text.
    pub fn is_media(&self) -> bool {
        let (path, hunks) = (self.path().to_lowercase(), self.hunks());
        let is_noise = |&c: &char| matches!(c, '\0'..='\x08' | char::REPLACEMENT_CHARACTER);
        MEDIA.iter().any(|end| path.ends_with(end))
            && !self.text[..self.text.len() - hunks.len()].contains(" 100755")
            && hunks.chars().filter(is_noise).count() * 5 > hunks.chars().count()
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
        assert_eq!(files.iter().map(FilePatch::path).collect::<Vec<_>>(), ["new", "café"]);
    }

    #[test]
    fn a_path_may_look_like_the_middle_of_a_header() {
        let patch = "diff --git a/plan b/x b/plan b/x\ndiff --git a/y b/plan b/y\nrename from y\nrename to plan b/y\n";
        assert_eq!(
            FilePatch::split(patch).iter().map(FilePatch::path).collect::<Vec<_>>(),
            ["plan b/x", "plan b/y"]
        );
    }
}
