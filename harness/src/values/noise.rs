//! What depends on the clock, the machine or the process, and may yet be the same in two plays.
//! Each such value gives way to a wildcard for its kind.

use std::ops::Range;
use std::sync::LazyLock;
use std::time::{SystemTime, UNIX_EPOCH};

use regex::{Captures, Regex};

use crate::text::secrets::suspected;

pub(crate) const ANY: &str = "{any}";
pub(crate) const WORD: &str = "{word}";
pub(crate) const NUMBER: &str = "{number}";
pub(crate) const UUID: &str = "{uuid}";

pub(super) const EPOCH: &str = r"(?-u:\b)[12][0-9]{9}([0-9]{3}){0,3}(\.[0-9]+)?(?-u:\b)";
pub(super) const SPAN: &str =
    r"(?-u:\b)[0-9.]+ ?(ns|µs|us|ms|s|secs?|(milli)?seconds?|minutes? ago)(?-u:\b)";
/// The names of values that are about the request, and not about the data.
pub(super) const REQUEST_IDS: &str = "(request|req|trace|span|correlation|call|invocation)[ _-]?id";
pub(super) const TIMINGS: &str =
    "elapsed|took|latency|uptime|(execution|response|processing|query)[ _-]?time";

const GAUGES: &str = "(run)?time_?ms|duration_?ms|process[ _]?id|rss|heap|memory_?(usage|used|mb)|cpu\
    |age_?(in_?)?(days|hours|secs?|seconds)|days_?(old|ago|since|until|left|remaining)";
const CALENDAR: &str = "year|month|week|(week)?day|hour|minute|(milli|micro)?second|quarter";
const WEEKDAY: &str = "(Mon|Tues?|Wed(nes)?|Thu(rs)?|Fri|Sat(ur)?|Sun)(day)?";
const MONTH: &str = "(Jan(uary)?|Feb(ruary)?|Mar(ch)?|Apr(il)?|May|June?|July?|Aug(ust)?\
    |Sep(tember)?|Oct(ober)?|Nov(ember)?|Dec(ember)?)";
const TIME_OF_DAY: &str = "[0-9]{1,2}:[0-9]{2}(:[0-9]{2}([.,][0-9]+)?)?( ?[AaPp][Mm])?\
    ( ?(Z|UTC|GMT|[+-][0-9]{2}:?[0-9]{2}))*";
const FIGURE: &str = r"-?[0-9]+(\.[0-9]+)?(e[+-]?[0-9]+)?";
const HEX_UUID: &str = "[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}";
const IN_PATH: &str = r#"[^ "'`,;)\]]"#;
const ROOTS: &str = "tmp|var|private|home|Users|root|opt|usr|nix|srv|mnt|run";
const SECONDS_A_YEAR: u64 = 31_556_952;
/// Ten digits further from now than this are more likely a telephone number than a time.
const NEAR_SECONDS: u64 = SECONDS_A_YEAR + SECONDS_A_YEAR / 10;
/// A date may be counted from today if it is at most so many years back, or ahead.
const NEAR: (u64, u64) = (1, 10);

/// Each wildcard, and the regular expression for what it stands for.
pub(crate) static KINDS: LazyLock<[(&str, String); 9]> = LazyLock::new(|| {
    [
        (ANY, ".*".to_owned()),
        (WORD, r#"[^ "]+"#.to_owned()),
        (NUMBER, FIGURE.to_owned()),
        (UUID, HEX_UUID.to_owned()),
        ("{secret}", ".+".to_owned()),
        ("{path}", format!("{IN_PATH}+")),
        ("{date}", date()),
        ("{time}", format!("(({})(T|_|,? | at ))?{TIME_OF_DAY}", date())),
        ("{duration}", duration()),
    ]
});

fn date() -> String {
    let day = "[0-9]{1,2}(st|nd|rd|th)?";
    let spelt = format!("({WEEKDAY},? )?({MONTH} +{day}|{day} {MONTH})(,? [0-9]{{4}})?");
    let compact = "20[0-9]{2}[01][0-9][0-3][0-9]([T_-]?[0-9]{4}([0-9]{2})?)?";
    let figures = "[0-9]{4}[-/][0-9]{1,2}[-/][0-9]{1,2}|[0-9]{1,2}[-/.][0-9]{1,2}[-/.][0-9]{4}";
    format!("{figures}|{spelt}|{compact}")
}

fn duration() -> String {
    format!("([0-9]+|an?) (second|minute|hour|day|week|month|year)s? ago|just now|{SPAN}")
}

/// In each expression, the group `it` is what gives way.
struct Mask {
    regex: Regex,
    wildcard: fn(&str) -> Option<&'static str>,
}

fn mask(pattern: &str, wildcard: fn(&str) -> Option<&'static str>) -> Mask {
    Mask { regex: Regex::new(pattern).expect("it is valid"), wildcard }
}

/// A value after a name that has one of `names` among its words.
fn named(names: &str, value: &str) -> String {
    format!(r#"(?i-u:(?<name>{names})[a-z_]*["'*]*[ :=]+["'*]* ?)(?<it>{value})"#)
}

static MASKS: LazyLock<[Mask; 11]> = LazyLock::new(|| {
    let own = [std::env::temp_dir(), std::env::current_dir().unwrap_or_default()];
    let own = own.iter().filter_map(|it| it.iter().nth(1)?.to_str());
    let roots = own.fold(ROOTS.to_owned(), |all, it| format!("{all}|{}", regex::escape(it)));
    let moment = format!("({})((T|_|,? | at ){TIME_OF_DAY})?|{TIME_OF_DAY}", date());
    let number = |_: &str| Some(NUMBER);
    [
        mask(&format!(r#"(^|[ "'`=(]|://)(?<it>(/({roots})/|[A-Z]:\\){IN_PATH}*)"#), |_| {
            Some("{path}")
        }),
        mask(&format!("(?<it>{HEX_UUID})"), |_| Some(UUID)),
        mask(r"(?-u:localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1?\]):(?<it>[0-9]+)", number),
        mask(&format!("(^|[^0-9])(?<it>{moment})"), |it| {
            let kind = if it.contains(':') { "{time}" } else { "{date}" };
            year_in(it).is_none_or(is_near).then_some(kind)
        }),
        mask(&format!("(?<it>{EPOCH})"), |it| {
            (now().abs_diff(it.get(..10)?.parse().ok()?) < NEAR_SECONDS).then_some(NUMBER)
        }),
        mask(&format!("(?<it>{})", duration()), |_| Some("{duration}")),
        mask(&named(REQUEST_IDS, r"[0-9A-Za-z_-]+"), |_| Some(WORD)),
        mask(&named(&format!("{TIMINGS}|{GAUGES}"), FIGURE), number),
        mask(&named(r"(p?pid|port)\b", FIGURE), number),
        // A round figure is more likely the length of a meeting than a measurement.
        mask(&named("duration", FIGURE), |it| {
            it.parse::<u64>().ok().is_none_or(|it| it < 15 || it % 5 > 0).then_some(NUMBER)
        }),
        // An archive holds times, which compress to a few bytes more or less.
        mask(&named("size|bytes", "[0-9]{4,}"), number),
    ]
});

/// Beside a date of these days, these are likely its parts.
static PARTS_OF_TODAY: LazyLock<[Mask; 3]> = LazyLock::new(|| {
    // The whole name, since `price_per_month` and `hourly_rate` are data.
    let (before, after) = ("((iso|utc|local|current)_?)?", "(_?(of_?[a-z]+|number|num|no))?");
    let whole = format!(r"\b({before}({CALENDAR}){after}|(utc|tz|timezone)_?offset[a-z_]*)\b");
    [
        mask(&named(&whole, FIGURE), |_| Some(NUMBER)),
        mask(&format!(r"(?-u:\b)(?<it>{WEEKDAY}|{MONTH})(?-u:\b)"), |_| Some(WORD)),
        mask(r"(?-u:\b)(?<it>20[0-9]{2})(?-u:\b)", |it| {
            is_near(it.parse().ok()?).then_some(NUMBER)
        }),
    ]
});

/// The lines of one reply, with wildcards. A long value that the client has `sent` is data.
pub(crate) fn masked<'a>(lines: impl Iterator<Item = &'a str>, sent: &str) -> Vec<String> {
    let apply = |masks: &[Mask], line| masks.iter().fold(line, |line, it| it.apply(line, sent));
    let lines: Vec<_> =
        lines.map(|line| without_keys(apply(&*MASKS, line.to_owned()), sent)).collect();
    let signs = ["{time}".to_owned(), "{date}".to_owned(), year_of(now()).to_string()];
    match lines.iter().any(|line| signs.iter().any(|it| line.contains(it))) {
        true => lines.into_iter().map(|line| apply(&*PARTS_OF_TODAY, line)).collect(),
        false => lines,
    }
}

fn without_keys(line: String, sent: &str) -> String {
    let unsent = (under_secret_names(&line).into_iter().chain(suspected(&line)))
        .filter(|(key, _)| !sent.contains(key) && !key.starts_with('{'));
    unsent.fold(line, |line, (key, is_named)| match line.rsplit_once(&key) {
        Some((before, after)) => [before, if is_named { "{secret}" } else { WORD }, after].concat(),
        None => line,
    })
}

/// The value of a line, if a name anywhere in its place says that it is a secret.
fn under_secret_names(line: &str) -> Option<(String, bool)> {
    let (place, rest) = line.split_once(' ').filter(|it| it.0.contains('.'))?;
    let value = rest.strip_prefix("| ").or_else(|| rest.strip_prefix('"')?.strip_suffix('"'))?;
    let names = place.split(['.', '[', ']', ':']).skip(1).filter(|it| !it.is_empty());
    // A bare `keys` is what a store lists, and `tokens` of letters alone are words of a text.
    let names = names.filter(|it| !["key", "keys"].contains(it));
    let has_digit = value.contains(|it: char| it.is_ascii_digit());
    let mut fields = names.map(|it| if has_digit { it.trim_end_matches('s') } else { it });
    let says_so = |name| suspected(&format!("{name}: \"{value}\"")).any(|it| it.1 && it.0 == value);
    fields.any(says_so).then(|| (value.to_owned(), true))
}

impl Mask {
    fn apply(&self, line: String, sent: &str) -> String {
        if !self.regex.is_match(&line) {
            return line;
        }
        let replace = |found: &Captures<'_>| {
            let (whole, Some(it)) = (found.get_match(), found.name("it")) else {
                return found[0].to_owned();
            };
            let is_data = was_sent(it.as_str(), sent)
                || found.name("name").is_some_and(|name| !is_whole_words(&line, name.range()));
            let wildcard = (self.wildcard)(it.as_str()).filter(|_| !is_data);
            [&line[whole.start()..it.start()], wildcard.unwrap_or(it.as_str())].concat()
        };
        self.regex.replace_all(&line, replace).into_owned()
    }
}

/// A short value may stand in what was sent by chance, unless it is a whole string there.
fn was_sent(value: &str, sent: &str) -> bool {
    match value.len() >= "2000-01-01".len() {
        true => sent.contains(value),
        false => value.parse::<f64>().is_err() && sent.contains(&format!("\"{value}\"")),
    }
}

/// `heap` is a word of `heapUsed`, and none of `cheapest`.
fn is_whole_words(line: &str, span: Range<usize>) -> bool {
    let is_edge = |at: usize| {
        let (last, next) = (line[..at].chars().next_back(), line[at..].chars().next());
        last.zip(next).is_none_or(|(last, next)| {
            !last.is_alphabetic()
                || !next.is_alphabetic()
                || last.is_lowercase() && next.is_uppercase()
        })
    };
    is_edge(span.start) && is_edge(span.end)
}

fn year_in(moment: &str) -> Option<u64> {
    let date = moment.split(':').next()?;
    date.split(|it: char| !it.is_ascii_digit()).find_map(|it| it.get(..4)?.parse().ok())
}

fn is_near(year: u64) -> bool {
    let this = year_of(now());
    (this - NEAR.0..=this + NEAR.1).contains(&year)
}

fn year_of(seconds: u64) -> u64 {
    1970 + seconds / SECONDS_A_YEAR
}

fn now() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn one(line: &str, sent: &str) -> String {
        masked([line].into_iter(), sent).concat()
    }

    #[test]
    fn what_may_agree_by_chance_gets_a_wildcard() {
        for (line, wanted) in [
            ("at YEAR-03-04T05:06:07.123+01:00.", "at {time}."),
            ("due YEAR-03-04, a Friday", "due {date}, a {word}"),
            ("Thu, 4 Mar YEAR 05:06:07 GMT", "{time}"),
            ("on March 4th, YEAR at 5:06 PM", "on {time}"),
            ("backup_YEAR0304_050607.zip", "backup_{date}.zip"),
            ("year: YEAR, month: 3", "year: {number}, month: {number}"),
            ("created: EPOCH123", "created: {number}"),
            ("done in 0 ms, 2 minutes ago", "done in {duration}, {duration}"),
            ("text.elapsed_ms: 0", "text.elapsed_ms: {number}"),
            ("pid 2 on 127.0.0.1:8080", "pid {number} on 127.0.0.1:{number}"),
            ("saved '/tmp/a1/b.txt'", "saved '{path}'"),
            ("id: \"3f2b8c1e-5d4a-4e6f-9a7b-0c1d2e3f4a5b\"", "id: \"{uuid}\""),
            ("text.heapUsed: 7, server_port: 80", "text.heapUsed: {number}, server_port: {number}"),
            ("YEAR-03-04 dayOfYear: 63", "{date} dayOfYear: {number}"),
            ("text.api_keys[]: \"made-up-77c1\"", "text.api_keys[]: \"{secret}\""),
            ("text.tokens.github: \"madeup-88d2x\"", "text.tokens.github: \"{secret}\""),
            ("text.private_key | TWFkZVVwTGluZU9uZQ", "text.private_key | {secret}"),
            ("text.api_key: \"made-up-77c1\"", "text.api_key: \"{secret}\""),
        ] {
            let line = line.replace("YEAR", &year_of(now()).to_string());
            assert_eq!(one(&line.replace("EPOCH", &now().to_string()), ""), wanted);
        }
    }

    #[test]
    fn data_stays() {
        let due = format!("due {}-03-04", year_of(now()) + 3);
        for line in [
            "born 1984-03-04T05:06:07Z, a Sunday",
            "duration: 30, report: 7, limit: 10, days: 7",
            "{workspace}/tmp/a.txt and /api/notes",
            "md5: 3f2b8c1e5d4a4e6f9a7b0c1d2e3f4a5b",
            "cheapest_price: 120, average_hours: 37.5, phone: \"2525550123\"",
            "text.keys[]: \"user-1\"",
            "text.tokens[]: \"meadow\"",
            &due,
        ] {
            assert_eq!(one(line, &due), line);
        }
        let rates = "monthly_payment: 1200, price_per_hour: 55, offset: 20";
        assert_eq!(one(&format!("{due} {rates}"), ""), format!("due {{date}} {rates}"));
        assert_eq!(one("at 14:30", r#"{"at":"14:30"}"#), "at 14:30");
    }
}
