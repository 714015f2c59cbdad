//! What arguments of common names take, where the schema says no more than their type.

use serde_json::{Map, Value, json};

use super::place::Place;
use super::prose;
use super::queries::SQL;
use super::usage::{Candidate, Source};
use super::words::Words;
use crate::values::samples::{BRANCH, table};

const TABULAR: &str = "csv tsv excel sheet spreadsheet dataframe dataset sql sqlite table";
const REMOVING: &str = "remove delete drop rename";

/// By the end of the name.
#[rustfmt::skip]
const VOCABULARY: &[(&str, &str)] = &[
    ("operator op comparison comparator", "== = eq equals > gt contains"),
    ("dtype data_type column_type target_type", "string float str int number text"),
    ("aggregation aggregate agg agg_func aggfunc statistic", "sum mean count avg"),
    ("order direction sort_order", "asc ascending desc"),
    ("algorithm algo hash", "sha256 md5 SHA-256"),
    ("format output_type", "json csv text markdown png"),
    ("chart_type plot_type", "bar line pie"),
    ("delimiter separator sep", ","),
    ("priority severity", "medium high low"),
    ("status state", "open active pending todo done"),
    ("level", "info 1"),
    ("role", "user"),
    ("variable var symbol", "x"),
    ("language lang", "en python"),
    ("action operation", "list get add"),
];

pub(super) fn texts(place: &Place) -> Vec<Candidate> {
    let mut found = in_samples(place);
    let is_on_text = || place.tool.speaks_of("column text string case");
    if place.name.ends_in("operation transform transformation") && is_on_text() {
        found.extend(Source::Guess.of(["upper", "uppercase", "strip", "trim"]));
    }
    let usual = VOCABULARY.iter().find(|(cues, _)| place.name.ends_in(cues));
    found.extend(Source::Guess.of(usual.into_iter().flat_map(|it| it.1.split(' '))));
    found
}

/// The names of what the samples hold.
fn in_samples(place: &Place) -> Vec<Candidate> {
    let (tool, name) = (place.tool, &place.name);
    let makes = |noun: &str| tool.name.has(&format!("create_{noun} add_{noun} new_{noun}"));
    let removes = tool.name.has(REMOVING) && tool.name.ends_in("sheet worksheet column");
    let is_column = "column col column_name field group_by sort_by order_by subset";
    if place.is_new() || !tool.may_aim_within() && !name.has("table branch") {
        Vec::new()
    } else if name.ends_in("sheet worksheet sheet_name worksheet_name") {
        match makes("sheet") || makes("worksheet") || makes("workbook") {
            true => Vec::new(),
            false if removes => Source::Known.of(["Sheet2", table::SHEET]),
            false => Source::Known.of([table::SHEET, "Sheet"]),
        }
    } else if name.ends_in("table table_name") && (tool.is_about(SQL) || tool.is_about("database"))
    {
        Source::Known.of([table::NAME])
    } else if name.ends_in("table table_name") && !makes("table") {
        Source::Guess.of([table::NAME])
    } else if name.ends_in(is_column) && tool.is_about(TABULAR) && !makes("column") {
        Source::Known.of(match name.has("group x label") {
            _ if removes => ["note", "date", "name"],
            true => ["category", "name", "amount"],
            false => ["amount", "name", "category"],
        })
    } else if tool.is_about("git") && (name.has("base") || !makes("branch") && !makes("tag")) {
        let revisions = "revision rev ref commit sha commit_hash target base start_point";
        match (name.ends_in("branch branch_name"), name.ends_in(revisions)) {
            (false, true) if tool.may_aim() => Source::Known.of(["HEAD", BRANCH]),
            (true, _) | (_, true) => Source::Known.of([BRANCH]),
            _ => Vec::new(),
        }
    } else {
        Vec::new()
    }
}

pub(super) fn numbers(place: &Place) -> Vec<Candidate> {
    let name = &place.name;
    let is_base =
        name.ends_in("base radix") || place.about.find("base radix").is_some_and(|at| at < 2);
    let counts_from_one = place.text.contains("1-based") || place.text.contains("1-indexed");
    let known: &[i64] = match place.is_second() {
        true if is_base => &[16],
        false if is_base => &[10],
        _ if name.has("max limit") && name.ends_in("byte char token length size") => &[10_000],
        _ if name.has("max limit") && !name.ends_in("id") => &[10, 2],
        _ if name.ends_in("year") => &[2024],
        _ if name.ends_in("timestamp epoch") => &[1_705_320_000],
        _ if name.ends_in("width height") => &[32],
        true if name.ends_in("index idx offset position pos") => &[1, 2],
        false if name.ends_in("index idx offset position pos") && !counts_from_one => &[0, 1],
        true if !name.ends_in("id") => &[2, 10],
        _ => &[],
    };
    let usual: &[i64] = if name.ends_in("id") { &[] } else { &[1, 0, 2, 10] };
    [Source::Known.of(known.iter().copied()), Source::Guess.of(usual.iter().copied())].concat()
}

/// Lists that are of no use with one item.
pub(super) fn lists(place: &Place) -> Vec<Candidate> {
    let known = [
        ("color colour rgb", json!([51, 102, 153])),
        ("bbox bounding_box bound", json!([0, 0, 10, 10])),
        ("coordinate point position", json!([1, 2])),
        ("matrix", json!([[1, 2], [3, 4]])),
        ("number vector sample", json!([1, 2, 4])),
    ];
    Source::Known.of(known.into_iter().filter(|it| place.name.ends_in(it.0)).map(|it| it.1))
}

/// For an object whose members the schema does not declare.
pub(super) fn objects(place: &Place) -> Vec<Candidate> {
    let (tool, name) = (place.tool, &place.name);
    let is_tabular = tool.is_about(TABULAR) && tool.may_aim_within();
    let usual = if name.ends_in("mapping rename map") && is_tabular {
        vec![json!({"note": "remark"})]
    } else if name.ends_in("aggregation agg aggregate") {
        vec![json!({"amount": "sum"}), json!({"amount": ["sum"]})]
    } else if name.ends_in("condition filter where") && is_tabular && place.index.is_some() {
        let comparison =
            |key: &str, operator| json!({key: "amount", "operator": operator, "value": 0});
        vec![comparison("column", ">"), comparison("field", "gt")]
    } else if name.ends_in("schema") && is_tabular {
        vec![json!({"amount": {"type": "float"}}), json!({"amount": "float"})]
    } else if name.ends_in("schema") {
        vec![json!({"type": "object"})]
    } else if name.ends_in("geojson geometry") {
        vec![json!({"type": "Point", "coordinates": [1, 2]})]
    } else if name.ends_in("data record row item document object json value field") {
        vec![table::records()[0].take()]
    } else {
        Vec::new()
    };
    Source::Guess.of(with_keys(&place.text).into_iter().chain(usual))
}

/// From a description such as "each with 'name' and 'values'".
fn with_keys(text: &str) -> Option<Value> {
    let cues = ["with ", "keys", "fields", "containing ", "must have "];
    let start = cues.iter().filter_map(|cue| Some(text.find(cue)? + cue.len())).min()?;
    let keys = prose::listed(&text[start..]);
    let is_key =
        |it: &&str| it.len() < 40 && it.chars().all(|it| it.is_alphanumeric() || it == '_');
    let members = keys.into_iter().filter(is_key).map(|key| {
        let words = Words::of_name(key);
        let is_number = words.ends_in("value amount count quantity price size weight score x y");
        let value = if is_number { json!(1) } else { json!("meadow") };
        (key.to_owned(), if key.ends_with('s') && !words.has(key) { json!([value]) } else { value })
    });
    Some(members.collect::<Map<_, _>>()).filter(|it| it.len() > 1).map(Value::from)
}
