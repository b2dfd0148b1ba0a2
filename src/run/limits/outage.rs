//! Which agents cannot be used just now. Every slot waits on the same answer.

use std::{collections::HashMap, sync::Mutex, time::Duration};

use crate::{clock::Time, threads::Locked};

const LONGEST_WAIT: Duration = Duration::from_secs(15 * 60);

/// With the default first wait, about six hours.
const MOST_IN_A_ROW: u32 = 28;

#[derive(Default)]
pub struct Outages(Mutex<HashMap<String, Outage>>);

#[derive(Clone)]
pub struct Outage {
    pub reason: String,
    pub until: Time,
    in_a_row: u32,
}

impl Outages {
    pub fn current(&self, agent: &str) -> Option<Outage> {
        self.0.locked().get(agent).filter(|outage| outage.until > Time::now()).cloned()
    }

    /// Rest an agent until its limit resets, or else for twice as long as the last time.
    /// Returns false when it has failed so often that waiting seems pointless.
    pub fn report(&self, agent: &str, reason: &str, resets: Option<Time>, first_wait: Duration) -> bool {
        let (now, mut all) = (Time::now(), self.0.locked());
        // Slots that meet the same outage count as one.
        let in_a_row = all.get(agent).map_or(1, |last| last.in_a_row + u32::from(last.until <= now));
        let wait = first_wait.saturating_mul(2u32.saturating_pow(in_a_row - 1));
        let backed_off = now + wait.min(LONGEST_WAIT.min(first_wait.saturating_mul(32)).max(first_wait));
        let until = resets.filter(|&resets| resets > now).unwrap_or(backed_off);
        let until = all.get(agent).map_or(until, |last| last.until.max(until));
        all.insert(agent.into(), Outage { reason: reason.into(), until, in_a_row });
        in_a_row < MOST_IN_A_ROW
    }

    pub fn clear(&self, agent: &str) {
        self.0.locked().retain(|name, outage| name != agent || outage.until > Time::now());
    }
}
