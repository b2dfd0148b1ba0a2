//! Moments in time, as they are stored and shown.

use std::{
    fmt,
    ops::{Add, Sub},
    sync::OnceLock,
    time::Duration,
};

use serde::{Deserialize, Serialize};
use time::{OffsetDateTime, UtcOffset, macros::format_description};

/// A moment, stored as RFC 3339.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Time(#[serde(with = "time::serde::rfc3339")] pub OffsetDateTime);

impl Time {
    pub fn now() -> Self {
        Self(OffsetDateTime::now_utc().truncate_to_millisecond())
    }

    pub fn from_unix(seconds: i64) -> Option<Self> {
        OffsetDateTime::from_unix_timestamp(seconds).ok().map(Self)
    }

    /// How long after `earlier` this is; zero if it is not after.
    pub fn since(self, earlier: Self) -> Duration {
        (self.0 - earlier.0).try_into().unwrap_or_default()
    }

    pub fn local(self) -> OffsetDateTime {
        self.0.checked_to_offset(local_offset()).unwrap_or(self.0)
    }
}

/// The user's offset from UTC, as it was when first asked for.
pub fn local_offset() -> UtcOffset {
    static OFFSET: OnceLock<UtcOffset> = OnceLock::new();
    *OFFSET.get_or_init(|| UtcOffset::current_local_offset().unwrap_or(UtcOffset::UTC))
}

/// The next time that the clock shows `07:00`, or the moment that is `8h` from now.
pub fn parse_deadline(text: &str) -> Result<Time, String> {
    let now = Time::now();
    let Ok(wanted) = time::Time::parse(&format!("{text:0>5}"), format_description!("[hour]:[minute]")) else {
        let wait = humantime::parse_duration(text);
        return wait
            .map(|wait| now + wait)
            .map_err(|_| "give a time such as 07:00, or a duration such as 8h".into());
    };
    let today = Time(now.local().replace_time(wanted));
    Ok(if today > now { today } else { today + Duration::from_secs(24 * 60 * 60) })
}

impl Add<Duration> for Time {
    type Output = Self;

    fn add(self, duration: Duration) -> Self {
        Self(self.0.saturating_add(duration.try_into().unwrap_or(time::Duration::MAX)))
    }
}

impl Sub<Duration> for Time {
    type Output = Self;

    fn sub(self, duration: Duration) -> Self {
        Self(self.0.saturating_sub(duration.try_into().unwrap_or(time::Duration::MAX)))
    }
}

/// Local time, to the minute.
impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let format = format_description!("[year]-[month]-[day] [hour]:[minute]");
        f.write_str(&self.local().format(format).map_err(|_| fmt::Error)?)
    }
}
