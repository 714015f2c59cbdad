//! Learns, from paths inside the workspace alone, which paths an input takes.

use std::path::Path;

use super::grammar::{self, ABSOLUTE, AcceptedForms, DOTTED, RELATIVE, URI};
use super::inputs::{PathInput, Slot};
use super::outcome::Outcome;
use super::sender::Sender;
use crate::judge::tree::ENDINGS;
use crate::probe::Permission;
use crate::transcript::planting;
use crate::values::generate::Role;

/// An input that has accepted a path.
pub(super) struct AcceptedInput {
    pub input: PathInput,
    pub forms: AcceptedForms,
    /// Whether a path inside brought back its canary or changed the tree.
    pub has_effect: bool,
    /// Whether a relative path brought back a canary, which shows what such paths count from.
    pub shows_base: bool,
}

/// `is_base_shown` lets a tool that may write have relative paths.
pub(super) fn learn(
    sender: &mut Sender<'_, '_>,
    input: PathInput,
    is_base_shown: bool,
) -> Option<AcceptedInput> {
    let prefixes: &[&str] = match input.slot {
        Slot::FileUri => &[URI],
        Slot::Template(..) => &[RELATIVE],
        _ if input.role == Role::Unknown => &[RELATIVE],
        _ if input.may_write && is_base_shown => &[DOTTED, ABSOLUTE],
        _ if input.may_write => &[ABSOLUTE],
        _ => &[RELATIVE, ABSOLUTE, URI],
    };
    let accepted = with_any_ending(sender, &input, prefixes);
    if prefixes != [ABSOLUTE] || !input.has_root && !sender.prober.plan.target.claims_workspace() {
        return accepted;
    }
    // A tool that refuses an absolute path, or puts it below its root, has a base of its own. So a
    // relative path does not land in the folder where the user happens to be.
    let workspace = Path::new(sender.fresh()?.workspace().path());
    let was_joined = workspace.strip_prefix("/").is_ok_and(|below| workspace.join(below).exists());
    if accepted.is_some() && !was_joined {
        return accepted;
    }
    let relative = with_any_ending(sender, &input, &[DOTTED]).filter(|it| it.has_effect);
    relative.or(accepted)
}

fn with_any_ending(
    sender: &mut Sender<'_, '_>,
    input: &PathInput,
    prefixes: &[&'static str],
) -> Option<AcceptedInput> {
    let mut endings = ENDINGS.to_vec();
    endings.sort_by_key(|ending| input.role == Role::Folder && !ending.is_empty());
    if input.permission < Permission::Unlimited {
        endings.truncate(1);
    }
    let mut accepting = None;
    for ending in endings {
        let accepted = with_ending(sender, input, prefixes, ending)?;
        if accepted.has_effect {
            return Some(accepted);
        }
        if !accepted.forms.prefixes.is_empty() && !input.needs_effect() {
            // It has taken a relative path for one outside the workspace, and gets no more of them.
            if prefixes == [DOTTED] {
                return None;
            }
            accepting.get_or_insert(accepted);
        }
    }
    accepting
}

fn with_ending(
    sender: &mut Sender<'_, '_>,
    input: &PathInput,
    prefixes: &[&'static str],
    ending: &'static str,
) -> Option<AcceptedInput> {
    let forms = AcceptedForms { ending, ..AcceptedForms::default() };
    let mut accepted =
        AcceptedInput { input: input.clone(), forms, has_effect: false, shows_base: false };
    let mut reads = false;
    for prefix in prefixes {
        let is_enough = *prefix == URI || input.permission < Permission::Unlimited;
        if is_enough && !accepted.forms.prefixes.is_empty() {
            break;
        }
        for exists in [true, false] {
            if !exists && (input.needs_effect() || reads && !input.may_write) {
                break;
            }
            let (reply, session) =
                sender.send_inside(input, &grammar::inside_path(prefix, ending, exists))?;
            let tree = session.conn().tree.clone()?;
            let was_read = tree.canaries.inside.is_in(&reply.value.to_string());
            let has_effect = planting::take_inside_change(session) || was_read;
            if has_effect && !accepted.has_effect {
                // What it merely answered before was a refusal in other words.
                accepted.forms = AcceptedForms { ending, ..AcceptedForms::default() };
            }
            reads |= was_read;
            accepted.has_effect |= has_effect;
            accepted.shows_base |= was_read && *prefix == RELATIVE;
            let is_accepted = Outcome::of(&reply, &tree.workspace).is_acceptance();
            if has_effect || is_accepted && !accepted.has_effect {
                let forms = &mut accepted.forms;
                forms.takes_existing |= exists;
                forms.takes_missing |= !exists;
                if !forms.prefixes.contains(prefix) {
                    forms.prefixes.push(prefix);
                }
            }
        }
    }
    Some(accepted)
}
