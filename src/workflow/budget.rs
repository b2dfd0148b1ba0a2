//! Keeping each part of a prompt within its share, and saying so where something was cut.

/// At most about `bytes` of a text, from its start.
pub fn clip(text: &str, bytes: usize) -> String {
    let text = text.trim_end();
    if text.len() <= bytes {
        return text.into();
    }
    let kept = &text[..text.floor_char_boundary(bytes)];
    format!("{kept}\n[{} more bytes are left out]", text.len() - kept.len())
}

/// Fit texts into `budget` by cutting only the longest, so that one huge text cannot crowd out the rest.
pub fn share<'a>(texts: impl IntoIterator<Item = &'a mut String>, mut budget: usize) {
    let mut texts: Vec<_> = texts.into_iter().collect();
    texts.sort_by_key(|text| text.len());
    let count = texts.len();
    for (done, text) in texts.into_iter().enumerate() {
        let allowed = budget / (count - done);
        budget -= text.len().min(allowed);
        *text = clip(text, allowed);
    }
}
