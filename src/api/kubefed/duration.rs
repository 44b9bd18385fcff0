//! Durations as Go writes them: `1500ms`, `1m30s`.

use std::{fmt, str::FromStr, time::Duration};

use serde::{Deserialize, Serialize};

/// Go's limit, about 292 years, which also keeps deadlines from overflowing.
const LONGEST: Duration = Duration::from_nanos(i64::MAX as u64);

/// A duration that is not negative, in Go's notation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct GoDuration(pub Duration);

#[derive(Debug, thiserror::Error)]
#[error("{0:?} is not a duration such as 500ms, 20s or 1m30s")]
pub struct InvalidDuration(String);

impl FromStr for GoDuration {
    type Err = InvalidDuration;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        // kube's parser is more lenient than Go's: it accepts an empty string, several signs, and `1s0`.
        let unsigned = text.strip_prefix('+').unwrap_or(text);
        let is_well_formed =
            unsigned == "0" || !unsigned.starts_with(['+', '-']) && unsigned.ends_with(char::is_alphabetic);
        match unsigned.parse::<kube::core::Duration>().map(Duration::from) {
            Ok(duration) if is_well_formed && duration <= LONGEST => Ok(Self(duration)),
            _ => Err(InvalidDuration(text.to_owned())),
        }
    }
}

impl fmt::Display for GoDuration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (hours, minutes) = (self.0.as_secs() / 3600, self.0.as_secs() / 60 % 60);
        if hours > 0 {
            write!(f, "{hours}h")?;
        }
        if hours > 0 || minutes > 0 {
            write!(f, "{minutes}m")?;
        }
        write!(f, "{}s", Duration::new(self.0.as_secs() % 60, self.0.subsec_nanos()).as_secs_f64())
    }
}

impl TryFrom<String> for GoDuration {
    type Error = InvalidDuration;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl From<GoDuration> for String {
    fn from(duration: GoDuration) -> Self {
        duration.to_string()
    }
}

impl schemars::JsonSchema for GoDuration {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "GoDuration".into()
    }

    fn json_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
        String::json_schema(generator)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_what_go_reads() {
        for (text, millis) in [("0", 0), ("1500ms", 1500), ("1m30s", 90_000), ("1.5h", 5_400_000), ("+.5s", 500)] {
            assert_eq!(text.parse::<GoDuration>().unwrap().0, Duration::from_millis(millis), "{text}");
        }
        for text in ["", "10", "s", "-1s", "1d", "1 s", "1.2.3s", "1s2", "9999999h"] {
            assert!(text.parse::<GoDuration>().is_err(), "{text}");
        }
    }

    #[test]
    fn refuses_odd_signs_and_overflow() {
        let endless = format!("{}h", "9".repeat(400));
        let sum = "18446744073709551615s".repeat(2);
        for text in ["+", "-0", "++1s", "+-1s", "1s-1s", "1s0", "00", "1e3s", "infs", "2562048h", &endless, &sum] {
            assert!(text.parse::<GoDuration>().is_err(), "{text}");
        }
        assert_eq!("2562047h".parse::<GoDuration>().unwrap().0, Duration::from_secs(2_562_047 * 3600));
    }

    const UNITS: [(&str, u64); 8] = [
        ("ns", 1),
        ("us", 1_000),
        ("\u{b5}s", 1_000),
        ("\u{3bc}s", 1_000),
        ("ms", 1_000_000),
        ("s", 1_000_000_000),
        ("m", 60_000_000_000),
        ("h", 3_600_000_000_000),
    ];

    /// The parser counts in floating point, which is exact to the nanosecond for parts of up to a week.
    #[test]
    fn a_duration_is_the_sum_of_its_parts() {
        const WEEK_NANOS: u64 = 7 * 24 * 3_600_000_000_000;
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let (mut text, mut nanos) = (String::from(if random.bool() { "+" } else { "" }), 0);
            for _ in 0..random.u8(1..4) {
                let (unit, scale) = random.choice(UNITS).unwrap();
                let whole = random.u64(..WEEK_NANOS / scale) >> random.u8(..20);
                let thousandths = if scale > 1 && random.bool() { random.u64(..1000) } else { 0 };
                text += &match thousandths {
                    0 => format!("{whole}{unit}"),
                    _ => format!("{whole}.{thousandths:03}{unit}"),
                };
                nanos += whole * scale + thousandths * scale / 1000;
            }
            assert_eq!(text.parse::<GoDuration>().unwrap().0, Duration::from_nanos(nanos), "{text}");
        }
    }

    /// Go's grammar, less the minus sign: `0`, or numbers that each have a unit.
    fn is_in_gos_grammar(text: &str) -> bool {
        let text = text.strip_prefix('+').unwrap_or(text);
        let is_numeric = |c: char| c.is_ascii_digit() || c == '.';
        let mut numbers = text.split(|c| !is_numeric(c)).filter(|number| !number.is_empty());
        let mut units = text.split(is_numeric).filter(|unit| !unit.is_empty());
        text == "0"
            || text.starts_with(is_numeric)
                && !text.ends_with(is_numeric)
                && numbers.all(|number| number != "." && number.matches('.').count() <= 1)
                && units.all(|unit| UNITS.iter().any(|(known, _)| *known == unit))
    }

    #[test]
    fn any_text_is_accepted_just_if_it_is_in_gos_grammar() {
        let pieces = ["0", "1", "7", ".", "+", "-", " ", "e", "s", "m", "h", "n", "\u{b5}", "inf", "\u{663}", "\0"];
        let (mut random, mut accepted) = (fastrand::Rng::with_seed(1), 0);
        for _ in 0..50_000 {
            let text: String = (0..random.u8(..7)).map(|_| random.choice(pieces).unwrap()).collect();
            let is_accepted = text.parse::<GoDuration>().is_ok();
            assert_eq!(is_accepted, is_in_gos_grammar(&text), "{text:?}");
            accepted += usize::from(is_accepted);
        }
        assert!(accepted > 100, "only {accepted} texts were durations");
    }

    #[test]
    fn what_is_written_reads_back() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..1000 {
            let duration = GoDuration(Duration::from_micros(random.u64(..100_000_000_000)));
            assert_eq!(duration.to_string().parse::<GoDuration>().unwrap(), duration);
        }
        assert_eq!(GoDuration(Duration::from_secs(300)).to_string(), "5m0s");
    }
}
