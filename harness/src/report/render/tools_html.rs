//! The table of tools in the HTML page, and the drawing of which tool feeds which.

use std::collections::{BTreeMap, BTreeSet};

use maud::{Markup, html};

use super::finding_html::link;
use super::parts::{across_revisions, findings};
use super::tools::by_urgency;
use crate::report::{Report, RuleResult, ToolRow, ToolStatus};
use crate::text::{cut, printable};

/// Later rows are folded away.
const ROWS_SHOWN: usize = 40;
/// How many of a tool's findings its row leads to.
const LINKS_SHOWN: usize = 5;
/// A larger drawing could not be read. The table names every tool's sources.
const MOST_DRAWN: usize = 40;
const LABEL_LENGTH: usize = 28;
/// In pixels.
const CHARACTER: usize = 8;
const BOX_HEIGHT: usize = 26;
const ROW: usize = 38;
const GAP: usize = 64;

pub(super) fn section(report: &Report) -> Markup {
    let rows = by_urgency(report);
    let (shown, rest) = rows.split_at(rows.len().min(ROWS_SHOWN));
    html! {
        @if !rows.is_empty() { h2 { "Tools" } (table(report, shown)) }
        @if !rest.is_empty() { details { summary { (rest.len()) " more tools" } (table(report, rest)) } }
        (drawing(&report.tools))
    }
}

fn table(report: &Report, rows: &[&ToolRow]) -> Markup {
    let findings =
        Vec::from_iter(across_revisions(findings(report).into_iter()).iter().map(|it| it[0]));
    let is_about = |it: &RuleResult, row: &ToolRow| {
        it.key.tool() == Some(&row.name) && it.server == row.server
    };
    html! {
        table.tools {
            thead { tr { th { "Tool" } th { "Calls" } th { "Succeeded" } } }
            tbody {
                @for row in rows {
                    @let (class, label) = badge(row.status);
                    tr {
                        th {
                            code { (printable(&row.title())) } " " span class={ "badge " (class) } { (label) }
                            @for finding in findings.iter().filter(|it| is_about(it, row)).take(LINKS_SHOWN) { " " (link(report, finding)) }
                            @if !row.effects.is_empty() { small { (printable(&row.effects.join(", "))) } }
                            @if let Some(why) = &row.why { p { (printable(why)) } }
                            @if let Some(help) = &row.help { pre title="For assay.toml" { @for line in help.lines() { (printable(line)) "\n" } } }
                            @for source in &row.fed_by { small { (printable(&source.argument)) " from " (printable(&source.tool)) } }
                        }
                        td { (row.calls) }
                        td { (row.succeeded) }
                    }
                }
            }
        }
    }
}

fn badge(status: ToolStatus) -> (&'static str, &'static str) {
    match status {
        ToolStatus::NeverSucceeded => ("warn", "never succeeded"),
        ToolStatus::NotCalled => ("warn", "not called"),
        ToolStatus::Reached => ("pass", "reached"),
        ToolStatus::LeftAlone => ("skip", "left alone"),
        ToolStatus::Forbidden => ("skip", "forbidden"),
    }
}

/// The arguments that one tool supplies to another, by their positions in the table.
type Edges<'a> = BTreeMap<(usize, usize), Vec<&'a str>>;

/// Also says whether some were left out.
fn edges(tools: &[ToolRow]) -> (Edges<'_>, bool) {
    let positions: BTreeMap<_, _> =
        tools.iter().enumerate().map(|(at, row)| ((&row.server, &row.name), at)).collect();
    let (mut edges, mut drawn, mut is_cut) = (Edges::new(), BTreeSet::new(), false);
    for (to, row) in tools.iter().enumerate() {
        for source in &row.fed_by {
            let from = positions.get(&(&row.server, &source.tool));
            let Some(&from) = from.filter(|from| **from != to) else { continue };
            if drawn.len() + [from, to].iter().filter(|it| !drawn.contains(*it)).count()
                > MOST_DRAWN
            {
                is_cut = true;
                continue;
            }
            drawn.extend([from, to]);
            edges.entry((from, to)).or_default().push(&source.argument);
        }
    }
    (edges, is_cut)
}

/// Each tool's column and row. A tool stands to the right of those that feed it, except in a circle.
fn layout(edges: &Edges) -> BTreeMap<usize, (usize, usize)> {
    let mut waiting: BTreeSet<usize> = edges.keys().flat_map(|&(from, to)| [from, to]).collect();
    let (mut places, mut heights) = (BTreeMap::new(), BTreeMap::new());
    let sources = |tool: usize| edges.keys().filter(move |it| it.1 == tool).map(|it| it.0);
    while let Some(&tool) =
        waiting.iter().min_by_key(|tool| sources(**tool).filter(|it| waiting.contains(it)).count())
    {
        waiting.remove(&tool);
        let after = sources(tool).filter_map(|it| places.get(&it)).map(|(column, _)| column + 1);
        let column: usize = after.max().unwrap_or(0);
        let height = heights.entry(column).or_insert(0);
        places.insert(tool, (column, *height));
        *height += 1;
    }
    places
}

fn drawing(tools: &[ToolRow]) -> Markup {
    let (edges, is_cut) = edges(tools);
    let places = layout(&edges);
    let name = |tool: usize| printable(&tools[tool].title());
    let label = |tool: usize| cut(&name(tool), LABEL_LENGTH);
    let Some(longest) = places.keys().map(|tool| label(*tool).chars().count()).max() else {
        return html! {};
    };
    let box_width = (longest + 2) * CHARACTER;
    // Each column is set a little lower, so that an arrow which skips one passes between its boxes.
    let corner = |tool: &usize| {
        let (column, row) = places[tool];
        (column * (box_width + GAP) + GAP / 4, row * ROW + column % 2 * ROW / 2 + 2)
    };
    let width = places.keys().map(|it| corner(it).0).max().unwrap_or(0) + box_width + GAP / 4;
    let height = places.keys().map(|it| corner(it).1).max().unwrap_or(0) + BOX_HEIGHT + 2;
    let curve = |from: &usize, to: &usize| {
        let ((x1, y1), (x2, y2)) = (corner(from), corner(to));
        let (y1, y2) = (y1 + BOX_HEIGHT / 2, y2 + BOX_HEIGHT / 2);
        // It bends only in the last gap, so that it does not seem to leave a box on its way.
        let (x1, bend, x2) = match x1 < x2 {
            true => (x1 + box_width, x2 - GAP, x2),
            false => (x1, x2 + box_width + GAP, x2 + box_width),
        };
        let middle = bend.midpoint(x2);
        format!("M{x1} {y1}H{bend}C{middle} {y1} {middle} {y2} {x2} {y2}")
    };
    html! {
        h2 { "Which tool feeds which" }
        p.subject {
            "An arrow leads from the tool that supplied a value to one that accepted it."
            @if is_cut { " Only the first " (places.len()) " tools are drawn." }
        }
        div.feeds {
            svg width=(width) height=(height) role="img" aria-label="Which tool feeds which" {
                marker #arrow viewBox="0 0 8 8" refX="8" refY="4" markerWidth="6" markerHeight="6" orient="auto" { polygon points="0,0 8,4 0,8" {} }
                @for ((from, to), arguments) in &edges {
                    path d=(curve(from, to)) marker-end="url(#arrow)" {
                        title { (name(*from)) " gives " (name(*to)) " its " (printable(&arguments.join(", "))) }
                    }
                }
                @for tool in places.keys() {
                    @let (x, y) = corner(tool);
                    rect x=(x) y=(y) width=(box_width) height=(BOX_HEIGHT) rx="4" {}
                    text x=(x + box_width / 2) y=(y + BOX_HEIGHT / 2) { (label(*tool)) }
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::Source;

    fn fed(name: &str, sources: &[&str]) -> ToolRow {
        let source = |tool: &&str| Source { tool: (*tool).to_owned(), argument: "id".into() };
        ToolRow {
            name: name.to_owned(),
            server: None,
            status: ToolStatus::Reached,
            calls: 1,
            succeeded: 1,
            why: None,
            effects: Vec::new(),
            is_walled_in: false,
            is_broken: false,
            help: None,
            fed_by: sources.iter().map(source).collect(),
        }
    }

    #[test]
    fn a_tool_stands_right_of_its_sources_and_a_circle_is_broken() {
        let tools = [fed("c", &["a", "b"]), fed("b", &["a", "b"]), fed("a", &[])];
        let columns = |tools| Vec::from_iter(layout(&edges(tools).0).values().map(|it| it.0));
        assert_eq!(columns(&tools), [2, 1, 0]);
        assert_eq!(columns(&[fed("a", &["b"]), fed("b", &["a"])]), [0, 1]);
    }

    #[test]
    fn a_drawing_is_bounded_and_names_stay_text() {
        let mut tools = vec![fed("<b>", &[])];
        tools.extend((0..1000).map(|number| fed(&format!("t{number}"), &["<b>"])));
        let drawn = drawing(&tools).into_string();
        assert_eq!(drawn.matches("<rect").count(), MOST_DRAWN);
        assert!(drawn.contains("&lt;b&gt;") && !drawn.contains("<b>"));
    }
}
