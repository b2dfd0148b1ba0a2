//! Making the paths in a variable's value lead to a worktree where they led to the user's checkout.

use std::{
    ffi::{OsStr, OsString},
    os::unix::ffi::{OsStrExt, OsStringExt},
    path::{Path, PathBuf},
};

use regex::bytes::regex;

/// What may follow a path in a list, an option or a URL.
const ENDS: &[u8] = b"/:;,?\"') \t\n";

pub(super) struct Relocation<'a> {
    /// The user's checkouts, with no link in their paths.
    pub from: Vec<PathBuf>,
    /// Folders that may be inside a checkout, and are no part of it.
    pub except: [&'a Path; 2],
    pub to: &'a Path,
}

impl Relocation<'_> {
    /// The new value, if any path in it leads into a checkout.
    pub fn apply(&self, value: &OsStr) -> Option<OsString> {
        let value = value.as_bytes();
        // The path of `postgres://host/app` names no file, even in a checkout at `/app`.
        let starts =
            regex!(r#"(?-u)(?:(?:file|unix|sqlite3?):/*|(?:^|\s)-[A-Za-z]|^|[\s:;,="'(@])/(?:[^/]|$)"#);
        let (mut moved, mut done) = (Vec::new(), 0);
        for found in starts.find_iter(value) {
            let start = found.start() + found.as_bytes().iter().rposition(|&byte| byte == b'/')?;
            if let Some((length, inner)) = self.leading_part(&value[start..]).filter(|_| start >= done) {
                let target = self.to.iter().chain(&inner).collect::<PathBuf>();
                moved.extend([&value[done..start], target.as_os_str().as_bytes()].concat());
                done = start + length;
            }
        }
        (done > 0).then(|| OsString::from_vec([&moved, &value[done..]].concat()))
    }

    /// The length of the longest start of `text` that names something in a checkout, and its path from
    /// that checkout's top. A path may have spaces in it and go through links, so the disk is asked.
    fn leading_part(&self, text: &[u8]) -> Option<(usize, PathBuf)> {
        let mut longest = None;
        for end in (1..=text.len()).filter(|&end| text.get(end).is_none_or(|next| ENDS.contains(next))) {
            let path = Path::new(OsStr::from_bytes(&text[..end]));
            match path.canonicalize().map(|real| self.within_checkout(&real)) {
                Ok(Some(inner)) if !text[..end].ends_with(b"/") => longest = Some((end, inner)),
                Ok(Some(_)) => {}
                // `.venv/bin/python` leads out of the checkout, and still belongs to it.
                Ok(None) if longest.is_some() && path.is_symlink() => break,
                Ok(None) => longest = None,
                Err(_) if text.get(end) == Some(&b'/') => break,
                Err(_) => {}
            }
        }
        longest
    }

    fn within_checkout(&self, real: &Path) -> Option<PathBuf> {
        // One checkout may be inside another.
        let inner = self.from.iter().filter_map(|top| real.strip_prefix(top).ok());
        let inner = inner.min_by_key(|inner| inner.as_os_str().len())?;
        (!self.except.iter().any(|dir| real.starts_with(dir))).then(|| inner.into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_paths_into_the_checkout_are_moved() {
        let dir = tempfile::tempdir().unwrap();
        let root = dir.path().canonicalize().unwrap();
        for folder in ["my app/src", "my app/.git", "my app 2", "my app-old"] {
            std::fs::create_dir_all(root.join(folder)).unwrap();
        }
        std::os::unix::fs::symlink("my app/src", root.join("link")).unwrap();
        std::os::unix::fs::symlink(&root, root.join("my app/out")).unwrap();
        let git = root.join("my app/.git");
        let relocation =
            Relocation { from: vec![root.join("my app")], except: [&git; 2], to: Path::new("/w") };
        for (value, moved) in [
            ("~/my app", Some("/w")),
            ("~/my app/", Some("/w/")),
            ("/usr:~/my app/src:~/my app/not/built", Some("/usr:/w/src:/w/not/built")),
            ("-O2 -I~/link --root=~/my app -g", Some("-O2 -I/w/src --root=/w -g")),
            ("sqlite:///~/my app/dev.db?mode=ro", Some("sqlite:////w/dev.db?mode=ro")),
            ("~/my app/out", Some("/w/out")),
            ("~/my app 2", None),
            ("~/my app-old", None),
            ("~/my app/../my app-old", None),
            ("~/my app/.git/hooks", None),
            ("postgres://host~/my app", None),
        ] {
            let value = value.replace('~', root.to_str().unwrap());
            assert_eq!(relocation.apply(value.as_ref()), moved.map(OsString::from), "{value}");
        }
    }
}
