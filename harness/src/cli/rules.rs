//! `mcp-assay rules`.

use std::process::ExitCode;

use anstyle::Style;
use clap::Args;
use serde_json::{Value, json};

use super::options::rules_matching;
use super::output;
use crate::Revision;
use crate::report::render::{self, Format};
use crate::rules::Rule;
use crate::text::RunError;

#[derive(Args)]
pub(super) struct Rules {
    /// A rule to explain, or a pattern such as 'tools/*'
    id: Option<String>,
    /// The format of the output
    #[arg(long, default_value = "text")]
    #[arg(value_parser = output::format_among(&[Format::Text, Format::Json, Format::Markdown]))]
    format: Format,
}

impl Rules {
    pub(super) fn run(self) -> Result<ExitCode, RunError> {
        let pattern = self.id.as_deref().unwrap_or("*");
        let chosen = rules_matching(&[pattern, &format!("{pattern}/*")])?;
        output::print(&match (self.format, chosen.as_slice()) {
            (Format::Json, _) => {
                let rules: Vec<Value> = chosen.iter().map(|rule| describe(rule)).collect();
                render::json(&json!({"format": 1, "rules": rules}))
            }
            (Format::Markdown, _) => markdown(&chosen),
            (_, [rule]) => explain(rule),
            _ => chosen.iter().map(|rule| line(rule)).collect(),
        })?;
        Ok(ExitCode::SUCCESS)
    }
}

const BOLD: Style = Style::new().bold();

fn line(rule: &Rule) -> String {
    format!("{BOLD}{:<36}{BOLD:#} {:<8} {}\n", rule.id, rule.level.as_str(), rule.summary)
}

fn explain(rule: &Rule) -> String {
    let (id, level, link) = (rule.id, rule.level.as_str(), rule.link(rule.until));
    format!(
        "{BOLD}{id}{BOLD:#} ({level})\n\n{}\n\nFix: {}\nRevisions: {}\n{link}\n",
        rule.summary,
        rule.fix,
        span(rule)
    )
}

fn describe(rule: &Rule) -> Value {
    let revisions: Vec<_> =
        Revision::ALL.into_iter().filter(|revision| rule.covers(*revision)).collect();
    json!({
        "rule": rule.id,
        "level": rule.level.as_str(),
        "summary": rule.summary,
        "fix": rule.fix,
        "revisions": revisions,
        "transport": rule.transport.map(|transport| transport.as_str()),
        "link": rule.link(rule.until),
    })
}

/// The rule reference in the docs.
fn markdown(chosen: &[&Rule]) -> String {
    let mut page = format!(
        "# Rules\n\n\
         The {} rules, as `mcp-assay rules --format markdown` writes them. A broken MUST fails, and a broken\n\
         SHOULD warns. *Advice* warns where the specification is silent and real clients suffer. *Survival*\n\
         leaves the reply open and warns of a poor one. *Harm* fails where a tool is shown to do damage, and\n\
         warns where that rests on a guess at intent. *Declared* holds the server to what you have stated.\n\
         Under any rule, a server that dies or stalls fails.\n",
        chosen.len()
    );
    for area in chosen.chunk_by(|one, other| one.area() == other.area()) {
        page += &format!(
            "\n## {}\n\n| Rule | Level | Revisions | What holds | Fix |\n|---|---|---|---|---|\n",
            area[0].area()
        );
        for rule in area {
            let level = match rule.link(rule.until) {
                link if link.is_empty() => rule.level.as_str().to_owned(),
                link => format!("[{}]({link})", rule.level.as_str()),
            };
            let [summary, fix] = [rule.summary, rule.fix].map(|text| text.replace('|', "\\|"));
            page += &format!("| `{}` | {level} | {} | {summary} | {fix} |\n", rule.id, span(rule));
        }
    }
    page
}

fn span(rule: &Rule) -> String {
    match (rule.since, rule.until) {
        (Revision::OLDEST, Revision::MODERN) => "all".to_owned(),
        (since, until) if since == until => since.to_string(),
        (Revision::OLDEST, until) => format!("up to {until}"),
        (since, Revision::MODERN) => format!("from {since}"),
        (since, until) => format!("{since} to {until}"),
    }
}
