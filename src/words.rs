//! Lists of words, written as one would write them.

#[derive(Clone, Copy)]
pub struct Words(pub &'static str);

impl Words {
    pub fn iter(self) -> impl Iterator<Item = &'static str> {
        self.0.split_ascii_whitespace()
    }

    pub fn has(self, word: &str) -> bool {
        self.iter().any(|known| known == word)
    }
}
