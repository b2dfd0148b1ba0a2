//! The part of a gate's output that is worth a place in a prompt: its first errors and its end.

use std::collections::VecDeque;

/// In bytes, for each of the two parts.
const ROOM: usize = 3000;
const LONGEST_LINE: usize = 400;
/// How many lines after an error are taken to be about it.
const CONTEXT: usize = 14;

#[derive(Default)]
pub struct Excerpt {
    errors: String,
    context_left: usize,
    tail: VecDeque<String>,
    tail_size: usize,
    skipped: bool,
}

impl Excerpt {
    pub fn of(text: &str) -> String {
        let mut excerpt = Self::default();
        text.lines().for_each(|line| excerpt.line(line));
        excerpt.finish()
    }

    pub fn line(&mut self, line: &str) {
        let line = console::strip_ansi_codes(line);
        if is_routine(line.trim()) {
            return;
        }
        let line = format!("{}\n", &line[..line.floor_char_boundary(LONGEST_LINE)]);
        self.tail_size += line.len();
        self.tail.push_back(line);
        while self.tail_size > ROOM
            && let Some(old) = self.tail.pop_front()
        {
            self.tail_size -= old.len();
            self.keep_if_useful(&old);
        }
    }

    fn keep_if_useful(&mut self, line: &str) {
        let has_room = self.errors.len() < ROOM;
        if has_room && is_error(line) {
            self.context_left = CONTEXT;
        }
        if has_room && self.context_left > 0 {
            self.context_left -= 1;
            self.mark_gap();
            self.errors += line;
        } else {
            self.skipped = true;
        }
    }

    fn mark_gap(&mut self) {
        if std::mem::take(&mut self.skipped) {
            self.errors += "[...]\n";
        }
    }

    pub fn finish(mut self) -> String {
        self.mark_gap();
        self.errors.extend(self.tail);
        self.errors.trim_end().to_owned()
    }
}

fn is_error(line: &str) -> bool {
    ["error", "Error", "ERROR", "FAIL", "panic", "not ok", "Traceback", "✖", "✗", "●", "(fail)"]
        .iter()
        .any(|sign| line.contains(sign))
}

/// Progress, and tests that passed.
fn is_routine(line: &str) -> bool {
    let starts =
        ["Compiling ", "Downloaded ", "=== RUN", "--- PASS", "PASS ", "(pass) ", "✔ ", "✓ ", "# Subtest: "];
    line.ends_with(" ... ok") || starts.iter().any(|start| line.starts_with(start))
}
