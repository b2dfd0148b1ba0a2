//! Answers that are worked out once, since the trail asks the same few questions again and again.

use std::{cell::RefCell, collections::HashMap, hash::Hash};

use anyhow::Result;

pub struct AnswerCache<K, V>(RefCell<HashMap<K, V>>);

impl<K, V> Default for AnswerCache<K, V> {
    fn default() -> Self {
        Self(RefCell::default())
    }
}

impl<K: Eq + Hash, V: Clone> AnswerCache<K, V> {
    pub fn get(&self, key: K, work_out: impl FnOnce() -> Result<V>) -> Result<V> {
        if let Some(known) = self.0.borrow().get(&key) {
            return Ok(known.clone());
        }
        let value = work_out()?;
        Ok(self.0.borrow_mut().entry(key).or_insert(value).clone())
    }
}
