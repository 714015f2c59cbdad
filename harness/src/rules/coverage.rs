//! Holds the ledger of the specification's requirements, the rules and `docs/coverage.md` together.

use std::fmt::Write;

use super::Level;
use crate::Revision::{self, V2025_11_25, V2026_07_28};

const LEDGER: &str = include_str!("coverage.txt");
const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/coverage.md");
/// What follows this heading in the page is written from the ledger.
const COUNTS: &str = "## Counts\n";

struct Requirement {
    scope: &'static str,
    level: &'static str,
    text: &'static str,
    account: Account,
}

enum Account {
    Rules(Vec<&'static str>),
    /// Observable, with no rule yet.
    Open(&'static str),
    Unseen,
}

impl Requirement {
    fn parse(line: &'static str) -> Option<Self> {
        let [head, text, account] = line.split(" | ").collect::<Vec<_>>()[..] else { return None };
        let (scope, level) = head.split_once(' ')?;
        let account = match account.split_once(": ") {
            None => Account::Rules(account.split(' ').collect()),
            Some(("open", why)) => Account::Open(why),
            Some(("unseen", _)) => Account::Unseen,
            Some(_) => return None,
        };
        let is_known =
            matches!(scope, "2025" | "2026" | "both" | "ext") && matches!(level, "MUST" | "SHOULD");
        is_known.then_some(Self { scope, level, text, account })
    }

    fn revisions(&self) -> &'static [Revision] {
        match self.scope {
            "2025" => &[V2025_11_25],
            "both" => &[V2025_11_25, V2026_07_28],
            _ => &[V2026_07_28],
        }
    }

    fn rules(&self) -> &[&'static str] {
        match &self.account {
            Account::Rules(ids) => ids,
            _ => &[],
        }
    }
}

fn requirements() -> Vec<Requirement> {
    let mut lines = LEDGER.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    assert_eq!(lines.next(), Some("format 1"));
    let entries = lines.filter(|line| !(line.starts_with('[') && line.ends_with(']')));
    entries.map(|line| Requirement::parse(line).unwrap_or_else(|| panic!("bad: {line}"))).collect()
}

fn counts() -> String {
    let all = requirements();
    let mut page = format!(
        "{COUNTS}\n| Revision | Level | Requirements | Not observable | With a rule | No rule yet | Share of the observable |\n|---|---|--:|--:|--:|--:|--:|\n"
    );
    let groups: [(&str, &[&str]); 3] = [
        ("2026-07-28", &["2026", "both"]),
        ("2025-11-25", &["2025", "both"]),
        ("Tasks extension", &["ext"]),
    ];
    for (name, scopes) in groups {
        for level in ["MUST", "SHOULD"] {
            let own = || all.iter().filter(|it| scopes.contains(&it.scope) && it.level == level);
            let total = own().count();
            let unseen = own().filter(|it| matches!(it.account, Account::Unseen)).count();
            let ruled = own().filter(|it| !it.rules().is_empty()).count();
            let (open, share) = (total - unseen - ruled, 100 * ruled / (total - unseen));
            let row =
                format!("{name} | {level} | {total} | {unseen} | {ruled} | {open} | {share}%");
            writeln!(page, "| {row} |").unwrap();
        }
    }
    page.push_str("\n## Observable, with no rule yet\n\n");
    page.push_str("| Scope | Level | Requirement | What is lacking |\n|---|---|---|---|\n");
    for Requirement { scope, level, text, account } in &all {
        if let Account::Open(why) = account {
            writeln!(page, "| {scope} | {level} | {text} | {why} |").unwrap();
        }
    }
    page
}

#[test]
fn each_cited_rule_exists_and_covers_its_revisions() {
    let mut faults = Vec::new();
    for requirement in requirements().iter().filter(|it| !it.rules().is_empty()) {
        let (text, revisions) = (requirement.text, requirement.revisions());
        let covers = |id: &str, revision| super::find(id).is_some_and(|rule| rule.covers(revision));
        for id in requirement.rules() {
            if !revisions.iter().any(|revision| covers(id, *revision)) {
                faults.push(format!("{text}: {id} is no rule of {revisions:?}"));
            }
        }
        for revision in revisions {
            if !requirement.rules().iter().any(|id| covers(id, *revision)) {
                faults.push(format!("{text}: no rule covers {revision}"));
            }
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn each_rule_with_a_clause_is_cited() {
    let all = requirements();
    let uncited: Vec<_> = super::all()
        .filter(|rule| {
            matches!(rule.level, Level::Must | Level::Should) && rule.until >= V2025_11_25
        })
        .filter(|rule| !all.iter().any(|requirement| requirement.rules().contains(&rule.id)))
        .map(|rule| rule.id)
        .collect();
    assert!(uncited.is_empty(), "cite these in coverage.txt: {uncited:#?}");
}

#[test]
fn the_manual_shows_the_counts() {
    let page = std::fs::read_to_string(PAGE).unwrap().replace("\r\n", "\n");
    let (introduction, _) = page.split_once(COUNTS).expect("the page has its heading");
    let expected = format!("{introduction}{}", counts());
    if std::env::var_os("UPDATE_COVERAGE").is_some() {
        std::fs::write(PAGE, &expected).unwrap();
    } else {
        assert!(page == expected, "run this test with UPDATE_COVERAGE=1 to write:\n{}", counts());
    }
}
