//! A SQLite database of two pages: the schema, and the sample table.

use serde_json::{Value, json};

use super::table;

const PAGE: usize = 4096;
const LEAF_OF_TABLE: u8 = 13;

pub(super) fn database() -> Vec<u8> {
    let mut header = b"SQLite format 3\0".to_vec();
    header.extend((PAGE as u16).to_be_bytes());
    header.extend([1, 1, 0, 64, 32, 32]);
    // Changes, pages, two for free pages, the schema's version and format, two unused, UTF-8.
    header.extend([1, 2, 0, 0, 1, 4, 0, 0, 1].map(u32::to_be_bytes).concat());
    header.resize(92, 0);
    header.extend([1, 3_040_000].map(u32::to_be_bytes).concat());

    let statement = format!("CREATE TABLE {} {}", table::NAME, table::DEFINITION);
    let schema =
        [json!("table"), table::NAME.into(), table::NAME.into(), 2.into(), statement.into()];
    let rows = table::ROWS.map(|row| record(&row.map(table::typed)));
    [page(header, &[record(&schema)]), page(Vec::new(), &rows)].concat()
}

/// The cells fill the page from its end, and their offsets follow its header.
fn page(mut page: Vec<u8>, records: &[Vec<u8>]) -> Vec<u8> {
    let (mut cells, mut offsets) = (Vec::new(), Vec::new());
    for (record, row) in records.iter().zip(1..) {
        cells = [&varint(record.len()), &varint(row), record, &cells].map(Vec::as_slice).concat();
        offsets.extend(((PAGE - cells.len()) as u16).to_be_bytes());
    }
    let start = PAGE - cells.len();
    page.push(LEAF_OF_TABLE);
    page.extend([0, records.len() as u16, start as u16].map(u16::to_be_bytes).concat());
    page.push(0);
    page.extend(offsets);
    page.resize(start, 0);
    page.extend(cells);
    page
}

fn record(values: &[Value]) -> Vec<u8> {
    let (mut types, mut body) = (Vec::new(), Vec::new());
    for value in values {
        let (kind, bytes) = match (value.as_str(), value.as_i64()) {
            (Some(text), _) => (13 + 2 * text.len(), text.into()),
            (_, Some(whole)) => (6, whole.to_be_bytes().to_vec()),
            _ => (7, value.as_f64().unwrap_or_default().to_be_bytes().to_vec()),
        };
        types.extend(varint(kind));
        body.extend(bytes);
    }
    [varint(types.len() + 1), types, body].concat()
}

/// For numbers below 2^14.
fn varint(number: usize) -> Vec<u8> {
    let low = (number & 0x7f) as u8;
    if number < 0x80 { vec![low] } else { vec![0x80 | (number >> 7) as u8, low] }
}
