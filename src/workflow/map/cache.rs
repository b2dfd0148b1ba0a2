//! Outlines by blob id, so that a file is parsed only when it has changed.

use std::{collections::HashMap, fs, path::Path};

use anyhow::Result;
use tree_sitter_tags::TagsContext;

use super::outline::SourceOutline;
use crate::{files, git::Repo, hash::Oid, stack::Grammar};

/// Anything larger is generated or minified.
const MAX_SOURCE_BYTES: usize = 256 * 1024;

/// The outlines of these blobs, which are all that the cache holds afterwards.
pub fn outlines(repo: &Repo, cache: &Path, blobs: &[(Oid, &Grammar)]) -> Result<HashMap<Oid, SourceOutline>> {
    let cached = fs::read(cache).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
    let mut cached: HashMap<Oid, SourceOutline> = cached.unwrap_or_default();
    let (mut outlines, mut context, mut parsed_any) = (HashMap::new(), TagsContext::new(), false);
    for &(blob, grammar) in blobs {
        if let Some(outline) = cached.remove(&blob) {
            outlines.insert(blob, outline);
        } else if let std::collections::hash_map::Entry::Vacant(place) = outlines.entry(blob) {
            let source = Some(repo.text(blob)?).filter(|source| source.len() <= MAX_SOURCE_BYTES);
            place.insert(SourceOutline::of(grammar, &source.unwrap_or_default(), &mut context));
            parsed_any = true;
        }
    }
    if parsed_any {
        // A cache that cannot be written only makes the next map slower.
        let _ = files::replace(cache, &serde_json::to_vec(&outlines)?);
    }
    Ok(outlines)
}
