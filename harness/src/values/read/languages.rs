//! The little languages that arguments are written in, known by their names.

use serde_json::Value;

use super::place::Place;
use super::prose;
use super::usage::{Candidate, Source};
use crate::values::samples::{self, table};

struct Language {
    cues: &'static str,
    /// Names that hold it in a tool that is about it, beside those that hold anything.
    holders: &'static str,
    /// The first two make a pair, for a start and an end or a source and a target.
    texts: &'static [&'static str],
}

const fn language(
    cues: &'static str,
    holders: &'static str,
    texts: &'static [&'static str],
) -> Language {
    Language { cues, holders, texts }
}

const ANY_HOLDER: &str = "input text value string str data content expression expr source code \
    body payload raw document a b";
/// Names that say what they hold, whatever the description goes on to mention.
const PLAIN_NAMES: &str = "id title description comment label tag key type format mode action flag";
/// Of `{"alg":"HS256","typ":"JWT"}` and `{"sub":"meadow"}`, with a signature that no key made.
const JWT: &str = "eyJhbGciOiJIUzI1NiIsInR5cCI6IkpXVCJ9.eyJzdWIiOiJtZWFkb3cifQ.bWVhZG93";
const PAIRS: &str = "from to source target";

/// Of two that are told equally well, the earlier wins. Addresses are those kept for documentation.
#[rustfmt::skip]
const LANGUAGES: &[Language] = &[
    language("cron crontab", "schedule pattern spec", &["0 0 1 1 *", "0 0 0 1 1 *"]),
    language("rrule recurrence", "rule", &["FREQ=YEARLY;COUNT=1"]),
    language("timezone time_zone tz iana", PAIRS, &["UTC", "Asia/Tokyo", "America/New_York"]),
    language("hh_mm", "time", &["12:00", "13:30", "12:00:00"]),
    language("datetime date_time timestamp rfc_3339 isoformat", PAIRS, &["2024-01-15T12:00:00Z", "2024-02-29T12:00:00Z", "2024-01-15 12:00:00", "2099-01-15T12:00:00Z"]),
    language("date yyyy due deadline birthday iso_8601", "from to start end", &["2024-01-15", "2024-02-29", "2024-01-15T12:00:00Z", "2099-01-15"]),
    language("duration interval ttl", "", &["1s", "PT1S", "1 second"]),
    language("color colour rgb", "foreground background from", &["#336699", "#ffffff", "336699", "red", "rgb(51, 102, 153)"]),
    language("ipv_6", "address", &["2001:db8::1", "2001:db8::2"]),
    language("ip ipv_4", "address", &["192.0.2.1", "192.0.2.2"]),
    language("cidr subnet", "network range", &["192.0.2.0/24", "198.51.100.0/24", "2001:db8::/32"]),
    language("email e_mail", "address", &["user@example.invalid", "other@example.invalid"]),
    language("url", "", &["https://example.invalid/", "https://example.invalid/a"]),
    language("uuid guid", "", &["3f2b8c1e-5d4a-4e6f-9a7b-0c1d2e3f4a5b"]),
    language("mac_address mac", "address", &["00:00:5e:00:53:01"]),
    language("jwt", "token", &[JWT]),
    language("version_range version_constraint", "", &["^1.0.0", ">=1.0.0"]),
    language("semver version", "", &["1.2.3", "2.0.0"]),
    language("jsonpath json_path", "query path", &["$.name", "$", "name"]),
    language("json_pointer", "pointer", &["", "/name"]),
    language("jq", "query filter", &[".", ".name"]),
    language("jmespath", "query", &["name", "@"]),
    language("xpath", "query", &["//name", "/*"]),
    language("selector", "query", &["h1", "body"]),
    language("regex regexp regular_expression", "pattern", &["mead.w", "(mead)(ow)"]),
    language("mermaid flowchart", "diagram definition", &["graph TD\n  A --> B"]),
    language("graphviz", "dot graph", &["digraph { a -> b }"]),
    language("plantuml", "diagram", &["@startuml\nA -> B\n@enduml"]),
    language("latex tex", "formula", &["x^2 + 1"]),
    language("equation", "", &["x + 1 = 3", "x**2 - 4"]),
    language("matrix", "", &["[[1, 2], [3, 4]]"]),
    language("math arithmetic calculate calculator", "formula", &["1 + 1", "x**2 + 1"]),
    language("derivative differentiate integrate integral polynomial symbolic", "function", &["x**2 + 1", "x^2 + 1"]),
    language("base_64", "encoded", &["bWVhZG93"]),
    language("hex hexadecimal", "", &["6d6561646f77", "ff"]),
    language("luhn card_number credit_card", "number", &["4242424242424242"]),
    language("isbn", "", &["9780000000002"]),
    language("iban", "", &["GB82WEST12345698765432"]),
    language("digit numeric radix between_base number_string", "number", &["101", "1"]),
    language("roman", "numeral", &["XIV"]),
    language("smiles smile", "molecule", &["CCO"]),
    language("dna nucleotide", "sequence seq", &["ATGGCCTAA"]),
    language("fen", "position", &["4k3/8/8/8/8/8/4P3/4K3 w - - 0 1"]),
    language("wkt", "geometry", &["POINT (1 2)"]),
    language("geojson", "geometry", &[r#"{"type":"Point","coordinates":[1,2]}"#]),
    language("mime mimetype media_type content_type", "", &["text/plain", "application/json"]),
    language("unit", PAIRS, &["m", "km", "meter", "kilometer", "celsius", "fahrenheit"]),
    language("currency", PAIRS, &["USD", "EUR"]),
    language("programming_language", "", &["python", "javascript"]),
    language("json", "", &[r#"{"name":"meadow","amount":1}"#, r#"[{"name":"meadow","amount":1}]"#, "{}"]),
];

/// Those in which a sample is written, by its ending.
#[rustfmt::skip]
const DOCUMENTS: &[(&str, &str)] = &[
    ("csv", "csv"), ("tsv", "tsv"), ("yaml yml", "yaml"), ("toml", "toml"), ("xml", "xml"),
    ("svg", "svg"), ("html", "html"), ("markdown", "md"), ("python", "py"),
    ("javascript typescript", "js"),
];

/// How surely the place holds the language, with the surest as the least.
fn certainty(place: &Place, cues: &str, holders: &str) -> Option<(usize, usize)> {
    let tool = place.tool;
    if place.name.ends_in(cues) {
        return Some((0, 0));
    }
    let is_holder = place.name.ends_in(ANY_HOLDER) || place.name.ends_in(holders);
    let articles = usize::from(place.about.find("the a an") == Some(0));
    let is_plain = place.name.ends_in(PLAIN_NAMES)
        || place.name.ends_in("name") && place.about.find(cues).is_none_or(|at| at > articles);
    let mut told = vec![(!is_plain || place.is_told).then_some(&place.about)];
    if is_holder {
        told.extend([&place.name, &place.chosen, &tool.name, &tool.about].map(Some));
    }
    told.into_iter().zip(1..).find_map(|(words, rank)| Some((rank, words?.find(cues)?)))
}

pub(super) fn texts(place: &Place) -> Vec<Candidate> {
    /// From here on, only the tool's description tells of it.
    const GUESSED: usize = 5;
    let mut found = Vec::new();
    for Language { cues, holders, texts } in LANGUAGES {
        let Some(certainty) = certainty(place, cues, holders) else { continue };
        let mut texts: Vec<_> = texts.iter().map(|it| (*it).to_owned()).collect();
        if place.is_second() && *cues != "json" {
            texts.chunks_mut(2).for_each(<[_]>::reverse);
        }
        found.push((certainty, texts));
    }
    for (cues, ending) in DOCUMENTS {
        let is_program = ["py", "js"].contains(ending);
        let certainty =
            certainty(place, cues, "").filter(|_| !is_program || place.is("code source"));
        let content = certainty.and_then(|_| String::from_utf8(samples::content(ending)?).ok());
        found.extend(certainty.zip(content.map(|it| vec![it])));
    }
    found.sort_by_key(|(certainty, _)| *certainty);
    let ranked = found.into_iter().take(3).zip(0..).flat_map(|(((rank, _), texts), order)| {
        // What a server has given out or been given is worth more than a made-up one.
        let is_sure = place.is_told || !place.is("uuid guid email url");
        if rank < GUESSED && order == 0 && is_sure { Source::Known } else { Source::Guess }
            .of(texts)
    });
    // An argument that is itself a layout takes the letters.
    let moment =
        prose::moment(&place.text).filter(|_| !place.name.ends_in("format pattern layout"));
    let moment = moment.map(|it| {
        if place.is_second() { it.replace("2024", "2025").replace("12:", "13:") } else { it }
    });
    [Source::Known.of(moment), cells(place), ranked.collect()].concat()
}

fn cells(place: &Place) -> Vec<Candidate> {
    let tool = place.tool;
    let is_range = place.name.ends_in("range")
        || place.name.ends_in("source ref area") && place.about.has("range block cell");
    if is_range && tool.speaks_of("semver version") {
        return Source::Known.of(["^1.0.0"]);
    }
    let is_cell = place.name.ends_in("cell coordinate cell_address cell_ref cell_reference")
        || ["at", "anchor"].contains(&place.label.as_str())
        || place.name.ends_in("start position") && place.about.has("cell");
    let names_cells = is_range || is_cell || place.name.ends_in("formula");
    let is_sheet = || tool.is_about("excel sheet spreadsheet worksheet workbook cell xlsx");
    if !names_cells || !is_sheet() || !tool.may_aim_within() {
        return Vec::new();
    }
    // Rows that go with a range have to fill it, and the plainest are one cell.
    let mut siblings = tool.usage.schema.source()["properties"].as_object().into_iter().flatten();
    let has_rows = siblings.any(|(_, it): (_, &Value)| it["items"]["type"] == "array");
    Source::Known.of(match (is_range, is_cell) {
        (true, _) if has_rows => vec!["A2:A2", "A2", table::EXTENT],
        (true, _) => vec![table::EXTENT, "A1:B2", "Sheet1!A1:B2"],
        (_, true) if place.is_second() => vec!["F7", "B2"],
        (_, true) => vec!["A1", "B2"],
        _ => vec!["=SUM(D2:D7)"],
    })
}
