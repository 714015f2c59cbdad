//! Writes what a command returns in the format that the user chose.

mod bench_html;
mod bench_text;
mod coverage;
mod finding_html;
mod html;
mod inspect;
mod junit;
mod markdown;
mod parts;
mod prose;
mod sarif;
mod sdk;
mod text;
mod tools;
mod tools_html;

use super::Report;
use super::bench::Figures;
use super::inspect::Inspection;

#[derive(Clone, Copy, clap::ValueEnum)]
pub(crate) enum Format {
    Text,
    Json,
    Junit,
    Sarif,
    Html,
    Markdown,
    Lcov,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Options {
    pub strict: bool,
    pub verbose: bool,
}

pub(crate) trait Render {
    /// The command line refuses any other.
    const FORMATS: &[Format];

    fn render(&self, format: Format, options: Options) -> String;
}

impl Render for Report {
    const FORMATS: &[Format] = &[
        Format::Text,
        Format::Json,
        Format::Junit,
        Format::Sarif,
        Format::Html,
        Format::Markdown,
        Format::Lcov,
    ];

    fn render(&self, format: Format, Options { strict, verbose }: Options) -> String {
        match format {
            Format::Text => text::render(self, strict, verbose),
            Format::Json => json(self),
            Format::Junit => junit::render(self, strict),
            Format::Sarif => json(&sarif::log(self, strict)),
            Format::Html => html::render(self, strict),
            Format::Markdown => markdown::render(self, strict),
            Format::Lcov => coverage::lcov(self),
        }
    }
}

impl Render for Figures {
    const FORMATS: &[Format] = &[Format::Text, Format::Json, Format::Html];

    fn render(&self, format: Format, _: Options) -> String {
        match format {
            Format::Json => json(self),
            Format::Html => bench_html::render(self),
            _ => bench_text::render(self),
        }
    }
}

impl Render for Inspection {
    const FORMATS: &[Format] = &[Format::Text, Format::Json];

    fn render(&self, format: Format, _: Options) -> String {
        if let Format::Json = format { json(self) } else { inspect::render(self) }
    }
}

pub(crate) fn json(value: &impl serde::Serialize) -> String {
    crate::text::printable_json(&serde_json::to_string_pretty(value).unwrap_or_default()) + "\n"
}
