//! The rules. Each file holds some rules, the observer that judges them, and the probes that
//! exercise them. `CONTRIBUTING.md` says how to add one.

pub(crate) mod behaviour;
pub(crate) mod cases;
pub(crate) mod clients;
#[cfg(test)]
mod coverage;
pub(crate) mod features;
mod prelude;
pub(crate) mod protocol;
pub(crate) mod questions;
pub(crate) mod security;
pub(crate) mod shaped;
pub(crate) mod transcript;
pub(crate) mod transport;

pub(crate) use crate::judge::{Level, Needs, Rule, Skip};
use crate::probe::{Group, Probe};
use crate::session::{ObserverFactory, Profile};

/// In the order of the rule reference and the reports. Of two claims of one priority, the first wins.
#[rustfmt::skip]
static AREAS: &[&[Group]] = &[
    protocol::jsonrpc::GROUPS,
    transport::stdio::GROUPS,
    transport::http::GROUPS,
    transport::auth::GROUPS,
    protocol::lifecycle::GROUPS,
    features::tools::GROUPS,
    behaviour::GROUPS,
    security::path::GROUPS,
    features::resources::GROUPS,
    features::templates::GROUPS,
    features::prompts::GROUPS,
    features::completion::GROUPS,
    features::content::GROUPS,
    protocol::pagination::GROUPS,
    protocol::lists::GROUPS,
    features::subscriptions::GROUPS,
    protocol::notifications::GROUPS,
    questions::elicitation::GROUPS,
    questions::elicitation_safety::GROUPS,
    questions::sampling::GROUPS,
    questions::roots::GROUPS,
    questions::input::GROUPS,
    security::state::GROUPS,
    protocol::progress::GROUPS,
    protocol::cancel::GROUPS,
    protocol::logging::GROUPS,
    features::tasks::GROUPS,
    protocol::errors::GROUPS,
    protocol::meta::GROUPS,
    clients::host::GROUPS,
    clients::tunnel::GROUPS,
    transcript::GROUPS,
];

pub(crate) fn all() -> impl Iterator<Item = &'static Rule> {
    groups().flat_map(Group::all_rules)
}

/// The rules that `check` gives a verdict on.
pub(crate) fn checked() -> impl Iterator<Item = &'static Rule> {
    all().filter(|rule| transcript::ALL.iter().all(|own| own.id != rule.id))
}

pub(crate) fn find(id: &str) -> Option<&'static Rule> {
    all().find(|rule| rule.id == id)
}

pub(crate) fn exists(id: &str) -> bool {
    find(id).is_some()
}

pub(crate) fn probes() -> impl Iterator<Item = &'static Probe> {
    groups().flat_map(|group| group.probes)
}

pub(crate) const OBSERVERS: ObserverFactory = ObserverFactory {
    usual: || groups().filter_map(|group| group.observer).map(|make| make()).collect(),
    for_profile: |profile, target, log| match profile {
        Profile::Host(host) => clients::host::observer(host, target, log),
        Profile::Tunnel => clients::tunnel::observer(target),
    },
};

/// Whether the rule has no probe of its own, and so judges what every probe brings about.
pub(crate) fn is_passive(rule: &Rule) -> bool {
    !probes().flat_map(|probe| probe.rules).any(|probed| probed.id == rule.id)
}

fn groups() -> impl Iterator<Item = &'static Group> {
    AREAS.iter().copied().flatten()
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn every_rule_explains_itself_under_an_id_of_its_own() {
        let mut ids = HashSet::new();
        for rule in all() {
            assert!(ids.insert(rule.id), "{} is used twice", rule.id);
            let plain =
                |part: &str| part.bytes().all(|b| matches!(b, b'a'..=b'z' | b'0'..=b'9' | b'-'));
            assert!(
                rule.id.split('/').count() == 2 && rule.id.split('/').all(plain),
                "{}",
                rule.id
            );
            assert!(rule.summary.ends_with('.') && rule.fix.ends_with('.'), "{}", rule.id);
            let has_clause = matches!(rule.level, Level::Must | Level::Should);
            assert!(!has_clause || !rule.section.is_empty(), "{} cites no clause", rule.id);
        }
        for rule in probes().flat_map(|probe| probe.rules) {
            assert!(ids.contains(rule.id), "{} is in no group", rule.id);
        }
    }
}
