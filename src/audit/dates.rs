//! The dates that `--since` and `--until` take.

use std::time::Duration;

use anyhow::{Result, anyhow};
use time::{PrimitiveDateTime, format_description::well_known::Rfc3339, macros::format_description};

use crate::clock::{Time, local_offset};

/// The first moment that a text such as `2025-03-01`, `yesterday` or `8h` can mean.
pub fn parse_since(text: &str) -> Result<Time> {
    Ok(parse_period(text)?.0)
}

/// The last such moment, so that `--until 2025-03-01` includes that day.
pub fn parse_until(text: &str) -> Result<Time> {
    let (start, length) = parse_period(text)?;
    Ok(start + length.saturating_sub(Duration::from_millis(1)))
}

/// Git's own parser takes any nonsense to mean now, which would silently select nothing.
fn parse_period(text: &str) -> Result<(Time, Duration)> {
    const DAY: Duration = Duration::from_secs(24 * 60 * 60);
    let (text, now) = (text.trim(), Time::now().local());
    let local = |moment: PrimitiveDateTime| Time(moment.assume_offset(local_offset()));
    let day = match text {
        "today" => Some(now.date()),
        "yesterday" => now.date().previous_day(),
        _ => time::Date::parse(text, format_description!("[year]-[month]-[day]")).ok(),
    };
    let minute = || {
        let format = format_description!("[year]-[month]-[day] [hour]:[minute][optional [:[second]]]");
        PrimitiveDateTime::parse(&text.replace('T', " "), format).ok()
    };
    let ago = || {
        let ago = humantime::parse_duration(text.trim_end_matches("ago").trim_end());
        now.checked_sub(ago.ok()?.try_into().ok()?)
    };
    let exact = || time::OffsetDateTime::parse(text, &Rfc3339).ok().or_else(ago);
    day.map(|day| (local(day.midnight()), DAY))
        .or_else(|| Some((local(minute()?), Duration::from_secs(60))))
        .or_else(|| Some((Time(exact()?), Duration::ZERO)))
        .ok_or_else(|| {
            anyhow!("give a date such as 2025-03-01, '2025-03-01 07:00' or yesterday, or an age such as 8h")
        })
}
