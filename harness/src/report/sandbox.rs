//! What a report says of the sandbox, and of what each tool did in it.

use serde::Serialize;

use crate::judge::{Effect, EffectKind};
use crate::text::cut;

/// How many files or programs of one kind are named.
const NAMED: usize = 2;
const NAME_LENGTH: usize = 60;

#[derive(Clone, Debug, Default, Serialize)]
pub(crate) struct SandboxReport {
    pub active: bool,
    /// Why it is not.
    pub reason: Option<String>,
    /// What would let it be.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub help: Option<String>,
    /// The folders and hosts that the user has opened.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub allowed: Vec<String>,
    /// Whether it was wanted and could not be had.
    #[serde(skip)]
    pub has_failed: bool,
}

impl SandboxReport {
    /// It is active for several servers only if it is for each.
    #[cfg(feature = "cli")]
    pub(crate) fn of_several<'a>(servers: impl Iterator<Item = (&'a str, &'a Self)>) -> Self {
        let (mut whole, mut reasons) = (Self::default(), Vec::new());
        for (name, own) in servers {
            reasons.extend(own.reason.as_ref().map(|reason| format!("{reason} (for {name})")));
            whole.active |= own.active;
            whole.has_failed |= own.has_failed;
            whole.help = whole.help.or_else(|| own.help.clone());
            if own.active {
                whole.allowed.clone_from(&own.allowed);
            }
        }
        let reason = (!reasons.is_empty()).then(|| reasons.join(", and "));
        Self { active: whole.active && reason.is_none(), reason, ..whole }
    }

    /// What the reader needs to know, if anything. Running without it matters if it was wanted, or
    /// if tools were left alone.
    pub(crate) fn summary(&self, has_left_tools: bool) -> Option<String> {
        match &self.reason {
            None if self.allowed.is_empty() => None,
            None => Some(format!("on, and open to {}", self.allowed.join(", "))),
            Some(reason) if self.has_failed || has_left_tools => {
                let help = self.help.as_ref().map(|help| format!("; {help}"));
                Some(format!("off, since {reason}{}", help.unwrap_or_default()))
            }
            Some(_) => None,
        }
    }
}

/// A few words for each kind of thing that a tool did, such as "writes tasks.db".
pub(crate) fn describe_effects<'a>(effects: impl Iterator<Item = &'a Effect>) -> Vec<String> {
    let mut groups: Vec<(&str, Vec<String>)> = Vec::new();
    for Effect { kind, what } in effects {
        let (verb, what) = match kind {
            EffectKind::BlockedConnection if what.starts_with(['/', '@']) => ("needs", &**what),
            EffectKind::BlockedConnection => ("needs", "the network"),
            EffectKind::BlockedWrite => ("was kept from writing", &**what),
            EffectKind::BlockedRead => ("was kept from reading", &**what),
            EffectKind::Created | EffectKind::Changed | EffectKind::ModeChanged => {
                ("writes", &**what)
            }
            EffectKind::Removed => ("removes", &**what),
            EffectKind::Started => ("runs", &**what),
        };
        // Hidden first, since a secret that is cut can no longer be found.
        let what = cut(&crate::text::secrets::hide(what), NAME_LENGTH);
        match groups.iter_mut().find(|(own, _)| *own == verb) {
            Some((_, names)) if names.contains(&what) => {}
            Some((_, names)) => names.push(what),
            None => groups.push((verb, vec![what])),
        }
    }
    let phrase = |(verb, names): (&str, Vec<String>)| match names.len() > NAMED {
        true => format!("{verb} {} and others", names[0]),
        false => format!("{verb} {}", names.join(" and ")),
    };
    groups.into_iter().map(phrase).collect()
}
