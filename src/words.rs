//! Constant lists of words. One string with spaces in it is shorter to read than an array of strings.

#[derive(Clone, Copy, Debug)]
pub struct Words(pub &'static str);

impl Words {
    pub const NONE: Self = Self("");

    pub fn iter(self) -> impl Iterator<Item = &'static str> {
        self.0.split_ascii_whitespace()
    }

    pub fn has(self, word: &str) -> bool {
        self.iter().any(|known| known == word)
    }
}
