//! One piece of a file of tests.

use super::syntax::unquoted;

/// A whole test, or one of the things around the tests.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Unit {
    /// The groups around it, each followed by a newline.
    pub scope: String,
    pub role: UnitRole,
    pub tokens: Vec<String>,
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub enum UnitRole {
    Test(String),
    /// A doc test.
    Example,
    /// The head of a module, a class or a `describe`. Its contents are units of their own.
    Group(String),
    /// An import, with the names that it brings into scope.
    Import(Vec<String>),
    Declaration(Vec<String>),
    Statement,
}

impl Unit {
    pub fn example(tokens: Vec<String>) -> Self {
        Self { scope: String::new(), role: UnitRole::Example, tokens }
    }

    pub fn has_token(&self, wanted: &str) -> bool {
        self.tokens.iter().any(|token| token == wanted)
    }

    pub fn test_name(&self) -> Option<&str> {
        if let UnitRole::Test(name) = &self.role { Some(name) } else { None }
    }

    /// The tokens without the name, by which a test is recognised after a rename.
    pub fn body(&self) -> Vec<&str> {
        let mut tokens: Vec<_> = self.tokens.iter().map(String::as_str).collect();
        if let Some(at) = tokens.iter().position(|token| Some(unquoted(token)) == self.test_name()) {
            tokens.remove(at);
        }
        tokens
    }
}
