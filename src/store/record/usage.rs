//! Tokens and money, meaning the same for every agent.

use std::{iter::Sum, ops::Add};

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    /// Everything the model read, from its cache or not.
    pub input_tokens: u64,
    /// The part of the input that came from the cache.
    pub cached_tokens: u64,
    /// Everything the model wrote, reasoning included.
    pub output_tokens: u64,
    /// `None` is unknown, which is not free.
    pub cost_usd: Option<f64>,
}

impl Usage {
    /// No agent was called.
    pub const NOTHING: Self = Self { cost_usd: Some(0.0), ..Self::UNKNOWN };
    /// An agent was called, and did not say what it used.
    pub const UNKNOWN: Self = Self { input_tokens: 0, cached_tokens: 0, output_tokens: 0, cost_usd: None };

    pub fn tokens(self) -> u64 {
        self.input_tokens.saturating_add(self.output_tokens)
    }
}

/// A sum with one unknown cost is unknown.
impl Add for Usage {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            input_tokens: self.input_tokens.saturating_add(other.input_tokens),
            cached_tokens: self.cached_tokens.saturating_add(other.cached_tokens),
            output_tokens: self.output_tokens.saturating_add(other.output_tokens),
            cost_usd: self.cost_usd.zip(other.cost_usd).map(|(a, b)| a + b),
        }
    }
}

impl Sum for Usage {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        all.fold(Self::NOTHING, Add::add)
    }
}
