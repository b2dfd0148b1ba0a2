//! The README and the pages of the manual.

use std::{
    fs,
    path::{Path, PathBuf},
};

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};

pub const ROOT: &str = env!("CARGO_MANIFEST_DIR");

pub struct Page {
    pub path: PathBuf,
    pub text: String,
}

impl Page {
    pub fn read(path: impl AsRef<Path>) -> Self {
        let path = Path::new(ROOT).join(path);
        Self { text: fs::read_to_string(&path).unwrap(), path }
    }

    pub fn all() -> Vec<Self> {
        let files = fs::read_dir(Path::new(ROOT).join("docs")).unwrap().map(|file| file.unwrap().path());
        let mut paths: Vec<_> =
            files.filter(|path| path.extension().is_some_and(|end| end == "md")).collect();
        paths.sort();
        paths.into_iter().chain(["README.md".into()]).map(Self::read).collect()
    }

    /// The code blocks of one language. An indented block has none.
    pub fn blocks(&self, language: &str) -> Vec<String> {
        let (mut blocks, mut open) = (Vec::new(), None);
        for event in Parser::new(&self.text) {
            match event {
                Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(name))) if *name == *language => {
                    open = Some(String::new())
                }
                Event::Start(Tag::CodeBlock(CodeBlockKind::Indented)) if language.is_empty() => {
                    open = Some(String::new())
                }
                Event::Text(text) => open.iter_mut().for_each(|block| block.push_str(&text)),
                Event::End(TagEnd::CodeBlock) => blocks.extend(open.take()),
                _ => {}
            }
        }
        blocks
    }
}

#[test]
fn every_link_leads_somewhere_and_the_readme_lists_every_page() {
    let readme = Page::read("README.md");
    for page in Page::all() {
        let name = page.path.strip_prefix(ROOT).unwrap().display();
        assert!(
            page.path == readme.path || readme.text.contains(&format!("({name})")),
            "README.md lacks {name}"
        );
        for event in Parser::new(&page.text) {
            let Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) = event else {
                continue;
            };
            let (file, anchor) = dest_url.split_once('#').unwrap_or((&dest_url, ""));
            let file = if file.is_empty() { page.path.clone() } else { page.path.with_file_name(file) };
            let leads =
                || file.exists() && (anchor.is_empty() || anchors(&Page::read(&file)).any(|it| it == anchor));
            assert!(dest_url.contains("://") || leads(), "{name} links to {dest_url}");
        }
    }
}

/// As GitHub makes them of the headings.
fn anchors(page: &Page) -> impl Iterator<Item = String> {
    page.text.lines().filter(|line| line.starts_with('#')).map(|heading| {
        let words = heading.replace(|c: char| !c.is_alphanumeric() && !" -_".contains(c), "");
        words.trim().to_lowercase().replace(' ', "-")
    })
}
