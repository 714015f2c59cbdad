//! What a server lists, and what a host objects to in it.

use serde_json::Value;

use super::codex::settings::Settings;
use crate::judge::{Catalog, ENTRY_LIMIT, NextPage, Pager};
use crate::spec::protocol::TOOLS;
use crate::text::brief;

/// One server's answer to `tools/list`, over all pages.
#[derive(Clone, Debug, Default)]
pub(crate) struct Listing {
    /// The name under which the host is configured to know the server.
    pub(crate) server: String,
    pub(crate) tools: Vec<Value>,
    pub(super) pager: Pager,
    pub(crate) codex: Settings,
}

#[derive(Debug, PartialEq, serde::Serialize)]
pub(crate) struct Objection {
    /// Which of the listings it is about.
    #[serde(skip)]
    pub(crate) server: String,
    /// The tool, if it is about one.
    #[serde(skip)]
    pub(crate) tool: Option<String>,
    pub(crate) harm: Harm,
    pub(crate) message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Harm {
    ServerRefused,
    OverLimit,
    ToolDropped,
    NameCollision,
    NameUnfit,
    ConstraintLost,
}

/// What a host's configuration calls the server, or else what a user would likely call it there.
pub(crate) fn server_name(configured: Option<&str>, catalog: &Catalog) -> String {
    configured.map(str::to_owned).unwrap_or_else(|| {
        let own = catalog.server_info["name"].as_str().filter(|name| !name.is_empty());
        let plain = |c: char| if c.is_ascii_alphanumeric() || c == '_' { c } else { '-' };
        crate::text::secrets::hide(own.unwrap_or("server")).chars().map(plain).take(32).collect()
    })
}

impl Listing {
    pub(crate) fn new(configured: Option<&str>, codex: &Settings, catalog: &Catalog) -> Self {
        Self { server: server_name(configured, catalog), codex: codex.clone(), ..Self::default() }
    }

    /// Adds a page that someone else asked for, and says whether another follows.
    pub(crate) fn add_page(&mut self, page: &Value) -> bool {
        self.add_tools(page);
        matches!(self.pager.turn(page), NextPage::At(_))
    }

    /// Reads every page with `request`, which takes the params of `tools/list` and gives its result.
    pub(crate) fn read<E>(
        mut self,
        mut request: impl FnMut(Value) -> Result<Value, E>,
    ) -> Result<Self, E> {
        self.pager =
            Pager::default().read(|params| request(params).inspect(|page| self.add_tools(page)))?;
        Ok(self)
    }

    fn add_tools(&mut self, page: &Value) {
        let room = ENTRY_LIMIT - self.tools.len();
        self.tools.extend(TOOLS.entries(page).iter().take(room).cloned());
    }

    /// The tools that have a name, each with it.
    pub(super) fn named(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.tools.iter().filter_map(|tool| Some((tool["name"].as_str()?, tool)))
    }

    pub(crate) fn objection(&self, harm: Harm, message: String) -> Objection {
        Objection { server: self.server.clone(), tool: None, harm, message }
    }

    pub(super) fn about(&self, tool: &str, harm: Harm, why: &str) -> Objection {
        let objection = self.objection(harm, format!("`{}`: {why}", brief(tool)));
        Objection { tool: Some(tool.to_owned()), ..objection }
    }
}

/// A profile's judgement of a tool's name and input schema.
type Judge = fn(&str, &Value) -> Vec<(Harm, String)>;

/// Judges every tool, and objects to the server whose tools take one request's total past `most`.
pub(super) fn objections(listings: &[Listing], judge: Judge, most: usize) -> Vec<Objection> {
    let mut found = Vec::new();
    for listing in listings {
        for (name, tool) in listing.named() {
            let harms = judge(name, &tool["inputSchema"]);
            found.extend(harms.iter().map(|(harm, why)| listing.about(name, *harm, why)));
        }
    }
    let mut total = 0;
    let last = listings.iter().find(|listing| {
        total += listing.tools.len();
        total > most
    });
    let why = format!("{total} tools are more than {most} a request");
    found.extend(last.map(|listing| listing.objection(Harm::OverLimit, why)));
    found
}

/// Whether a name has 1 to `longest` characters, all ASCII letters, digits or among `also`.
pub(super) fn is_spelt_with(name: &str, also: &str, longest: usize) -> bool {
    (1..=longest).contains(&name.len())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || also.contains(c))
}
