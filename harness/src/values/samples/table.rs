//! The one table that every tabular sample holds, so that its names can be used on any of them.

use serde_json::Value;

pub(crate) const SHEET: &str = "Sheet1";
pub(crate) const NAME: &str = "assay_sample";
/// The cells that it fills in a sheet, with its heading.
pub(crate) const EXTENT: &str = "A1:F7";
pub(crate) const DEFINITION: &str =
    "(id INTEGER, name TEXT, category TEXT, amount REAL, date TEXT, note TEXT)";

pub(super) const COLUMNS: [&str; 6] = ["id", "name", "category", "amount", "date", "note"];
pub(super) const ROWS: [[&str; 6]; 6] = [
    ["1", "meadow", "north", "12.5", "2024-01-15", "first"],
    ["2", "orchid", "south", "7.25", "2024-02-29", "second"],
    ["3", "juniper", "north", "30.5", "2024-03-10", "third"],
    ["4", "quartz", "south", "18.75", "2024-04-01", "fourth"],
    ["5", "velvet", "north", "4.5", "2024-05-20", "fifth"],
    ["6", "zenith", "south", "21.25", "2024-06-30", "sixth"],
];

/// The heading, and then the rows.
pub(super) fn lines() -> impl Iterator<Item = [&'static str; 6]> {
    [COLUMNS].into_iter().chain(ROWS)
}

/// A cell as a number if it is one, or else as text.
pub(super) fn typed(cell: &str) -> Value {
    cell.parse().map_or_else(|_| cell.into(), Value::Number)
}

pub(super) fn separated(by: &str) -> String {
    lines().map(|cells| cells.join(by) + "\n").collect()
}

/// A list with an object for each row.
pub(crate) fn records() -> Value {
    let record = |row: [&str; 6]| COLUMNS.into_iter().zip(row.map(typed)).collect::<Value>();
    ROWS.into_iter().map(record).collect()
}
