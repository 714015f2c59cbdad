//! Learns, from paths inside the workspace alone, which paths an input takes.

use super::grammar::{self, ABSOLUTE, AcceptedForms, DOTTED, RELATIVE, URI};
use super::inputs::{PathInput, Slot};
use super::outcome::Outcome;
use super::trials::Trials;
use crate::judge::tree::ENDINGS;
use crate::probe::Permission;
use crate::values::generate::Role;

/// An input that has accepted a path.
pub(super) struct Known {
    pub input: PathInput,
    pub habits: AcceptedForms,
    /// Whether a path inside brought back its canary or changed the tree.
    pub has_effect: bool,
    /// Whether a relative path brought back a canary, which shows what such paths count from.
    pub shows_base: bool,
}

/// `is_base_shown` lets a tool that may write have relative paths.
pub(super) fn learn(
    trials: &mut Trials<'_, '_>,
    input: PathInput,
    is_base_shown: bool,
) -> Option<Known> {
    let anchors: &[&str] = match input.slot {
        Slot::FileUri => &[URI],
        Slot::Template(..) => &[RELATIVE],
        _ if input.role == Role::Unknown => &[RELATIVE],
        _ if input.may_write && is_base_shown => &[DOTTED, ABSOLUTE],
        _ if input.may_write => &[ABSOLUTE],
        _ => &[RELATIVE, ABSOLUTE, URI],
    };
    let mut endings = ENDINGS.to_vec();
    endings.sort_by_key(|ending| input.role == Role::Folder && !ending.is_empty());
    if input.permission < Permission::Unlimited {
        endings.truncate(1);
    }
    let mut accepting = None;
    for ending in endings {
        let known = with_ending(trials, &input, anchors, ending)?;
        if known.has_effect {
            return Some(known);
        }
        if !known.habits.anchors.is_empty() && !input.needs_effect() {
            accepting.get_or_insert(known);
        }
    }
    accepting
}

fn with_ending(
    trials: &mut Trials<'_, '_>,
    input: &PathInput,
    anchors: &[&'static str],
    ending: &'static str,
) -> Option<Known> {
    let habits = AcceptedForms { ending, ..AcceptedForms::default() };
    let mut known = Known { input: input.clone(), habits, has_effect: false, shows_base: false };
    let mut reads = false;
    for anchor in anchors {
        let is_enough = *anchor == URI || input.permission < Permission::Unlimited;
        if is_enough && !known.habits.anchors.is_empty() {
            break;
        }
        for exists in [true, false] {
            if !exists && (input.needs_effect() || reads && !input.may_write) {
                break;
            }
            let (reply, session) =
                trials.control(input, &grammar::control(anchor, ending, exists))?;
            let tree = session.conn().tree.clone()?;
            let was_read = tree.canaries.inside.is_in(&reply.value.to_string());
            let has_effect = session.take_inside_change() || was_read;
            if has_effect && !known.has_effect {
                // What it merely answered before was a refusal in other words.
                known.habits = AcceptedForms { ending, ..AcceptedForms::default() };
            }
            reads |= was_read;
            known.has_effect |= has_effect;
            known.shows_base |= was_read && *anchor == RELATIVE;
            let is_accepted = Outcome::of(&reply, &tree.workspace).is_acceptance();
            if has_effect || is_accepted && !known.has_effect {
                let habits = &mut known.habits;
                *(if exists { &mut habits.takes_existing } else { &mut habits.takes_missing }) =
                    true;
                if !habits.anchors.contains(anchor) {
                    habits.anchors.push(anchor);
                }
            }
        }
    }
    Some(known)
}
