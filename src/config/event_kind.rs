//! The names of a run's events, by which `ralph.notifyOn` chooses among them.

use anyhow::{Context, Result};
use strum::{IntoEnumIterator, VariantNames};

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumIter, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
pub enum EventKind {
    RunStart,
    PlanImported,
    KeepAwake,
    FeatureStart,
    SetupStart,
    BaseFails,
    TaskStart,
    Progress,
    GateStart,
    GateResult,
    Review,
    TaskEnd,
    Hold,
    Wait,
    Notice,
    Error,
    RunEnd,
}

impl EventKind {
    /// The events that call for a person. They are the default, and are never skipped to save time.
    pub const URGENT: [Self; 2] = [Self::Hold, Self::RunEnd];

    /// Names, or `all`, with commas or spaces between them.
    pub(super) fn parse_list(text: &str) -> Result<Vec<Self>> {
        let mut kinds = Vec::new();
        for name in text.split([',', ' ']).filter(|name| !name.is_empty()) {
            if name.eq_ignore_ascii_case("all") {
                kinds.extend(Self::iter());
            } else {
                let expected = || format!("expected all, or some of {}", Self::VARIANTS.join(", "));
                kinds.push(name.parse().ok().with_context(expected)?);
            }
        }
        Ok(kinds)
    }
}
