//! A call that worked and its set-up, taken apart so that a scenario can play them on new things.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use indexmap::{IndexMap, IndexSet};
use serde_json::Value;

use super::{CallOutcome, FirstCall, Plan, user_set_up};
use crate::explore::{Anatomy, Link, Part, Role, Sequence};
use crate::judge::Catalog;
use crate::spec::pointer;
use crate::values::generate::WORDS;
use crate::values::marks::mark;

const MOST_SLOTS: usize = 32;
const MOST_STEPS: usize = 12;
/// The endings of files that the same tools read and write.
const PLAIN_TEXT: [&str; 2] = ["txt", "md"];

/// By tool, in the order in which the tools first worked.
pub(super) type Recipes = IndexMap<String, Recipe>;

pub(crate) struct Recipe {
    pub tool: String,
    /// A guess, from its name and its annotations.
    pub role: Role,
    pub(super) noun: String,
    pub(super) sequence: Sequence,
    pub(super) steps: Vec<StepPlan>,
    /// One more than the place in [`Freedom::ALL`] of what it has been seen to take, or 0.
    freedom: AtomicUsize,
}

pub(super) struct StepPlan {
    pub role: Role,
    pub slots: Vec<Slot>,
    /// Whether the last call takes a value from it, directly or through other steps.
    pub supplies: bool,
    /// Which of the calls to its tool it is. Those that the last call is about come first.
    pub occurrence: usize,
    /// Its place in the user's own set-up, which is played only once.
    pub users_index: Option<usize>,
}

/// A value in the arguments.
pub(crate) struct Slot {
    pub pointer: String,
    pub part: Part,
    /// The kind of thing or of file that it names.
    pub(super) kind: Option<String>,
    /// The earlier step that chose this value, and where it stands there.
    pub(super) copies: Option<(usize, String)>,
    /// Whether an earlier step chose or returned it.
    pub(super) is_supplied: bool,
    pub(super) takes_marks: bool,
}

/// What a scenario may replace in the explorer's arguments.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Freedom {
    /// Optional text is added too.
    Additions,
    /// Names and free text.
    Texts,
    Names,
    None,
}

impl Freedom {
    pub(super) const ALL: [Self; 4] = [Self::Additions, Self::Texts, Self::Names, Self::None];
}

/// Those of the calls that worked, and that may be repeated freely.
pub(super) fn recipes(plan: &Plan, catalog: &Catalog, calls: &[FirstCall]) -> Recipes {
    let called: IndexSet<_> =
        calls.iter().flat_map(|it| &it.sequence.steps).map(|it| &it.call.tool).collect();
    let tools: Vec<_> = called.into_iter().filter_map(|it| catalog.tools.get(it)).collect();
    let names = tools.iter().map(|tool| tool.name.as_str());
    let anatomies: IndexMap<_, _> = names.zip(Anatomy::of_each(&tools)).collect();
    let is_usable = |it: &&FirstCall| {
        it.ending == CallOutcome::Worked
            && it.is_repeatable()
            && it.elapsed < plan.timeout / 5
            && it.sequence.steps.len() <= MOST_STEPS
    };
    let all = calls.iter().filter(is_usable).filter_map(|it| Recipe::of(it, &anatomies));
    let spares_data = |it: &Recipe| plan.is_confined() || it.is_only_about_its_own();
    all.filter(spares_data).map(|recipe| (recipe.tool.clone(), recipe)).collect()
}

impl Recipe {
    fn of(call: &FirstCall, anatomies: &IndexMap<&str, Anatomy<'_>>) -> Option<Self> {
        let (sequence, mut steps) = (call.sequence.clone(), Vec::<StepPlan>::new());
        for step in &sequence.steps {
            let anatomy = anatomies.get(&*step.call.tool)?;
            let leaves = pointer::leaves(&step.call.arguments, String::new());
            let slot = |(at, value): (String, &Value)| {
                let is_linked = step.call.links.iter().any(|link| link.pointer == at);
                let text = value.as_str().or(is_linked.then_some(""))?;
                Some(Slot::of(anatomy, at, text, is_linked, chooser(&sequence, &steps, value)))
            };
            let mut slots: Vec<_> = leaves.into_iter().filter_map(slot).take(MOST_SLOTS).collect();
            // The explorer is content with the fewest arguments, which may store nothing.
            if matches!(anatomy.role(), Role::Create | Role::Change) {
                let further = anatomy.further_texts(&step.call.arguments).into_iter();
                let slot = |at| Slot { kind: None, ..Slot::of(anatomy, at, WORDS[0], false, None) };
                slots.extend(further.map(slot).filter(|it| it.takes_marks));
            }
            let users_index = step.reply.as_deref().and_then(user_set_up::index_of);
            let role = anatomy.role();
            steps.push(StepPlan { role, slots, supplies: false, occurrence: 0, users_index });
        }
        // From the last call backwards, the nearest suppliers first.
        let mut order = vec![steps.len().checked_sub(1)?];
        for next in 0..steps.len() {
            let Some(&step) = order.get(next) else { break };
            let linked = sequence.steps[step].call.links.iter().map(|link| link.from);
            let copied = steps[step].slots.iter().filter_map(|it| Some(it.copies.as_ref()?.0));
            for from in linked.chain(copied).filter(|from| *from < step).collect::<Vec<_>>() {
                order.extend((!std::mem::replace(&mut steps[from].supplies, true)).then_some(from));
            }
        }
        order.extend((0..steps.len() - 1).filter(|step| !steps[*step].supplies));
        for (rank, step) in order.iter().enumerate().skip(1) {
            let tool = |step: &usize| &sequence.steps[*step].call.tool;
            steps[*step].occurrence =
                order[1..rank].iter().filter(|it| tool(it) == tool(step)).count();
        }
        let anatomy = anatomies.get(&*call.tool)?;
        let (role, noun) = (anatomy.role(), anatomy.noun().to_owned());
        Some(Self { tool: call.tool.clone(), role, noun, sequence, steps, freedom: 0.into() })
    }

    /// The strings and ids in the arguments of its own call.
    pub(crate) fn slots(&self) -> &[Slot] {
        self.steps.last().map_or(&[], |step| &step.slots)
    }

    /// The tools of its set-up, in order.
    pub(crate) fn set_up(&self) -> impl Iterator<Item = &str> {
        self.sequence.steps[..self.last()].iter().map(|step| step.call.tool.as_str())
    }

    /// The tool of its set-up that makes the thing which it is most nearly about.
    pub(crate) fn creator(&self) -> Option<&str> {
        let mut steps = self.steps.iter().zip(&self.sequence.steps);
        let supplier = steps.rfind(|(plan, _)| plan.supplies && plan.role != Role::Read);
        supplier.map(|(_, step)| step.call.tool.as_str())
    }

    /// Whether its set-up does more than make what it names, such as fill that.
    pub(crate) fn has_filling(&self) -> bool {
        self.steps[..self.last()].iter().any(|step| !step.supplies && step.role != Role::Open)
    }

    pub(super) fn has(&self, part: &Part) -> bool {
        self.slots().iter().any(|slot| slot.part == *part)
    }

    /// The kind of the first file that it is told of, such as `.txt`.
    pub(super) fn file(&self) -> Option<&str> {
        file_in(self.slots())
    }

    pub(super) fn last(&self) -> usize {
        self.steps.len() - 1
    }

    pub(super) fn freedom(&self) -> Freedom {
        Freedom::ALL[self.freedom.load(Relaxed).saturating_sub(1)]
    }

    /// The first success decides, so that a later refusal for another reason costs no marks.
    pub(super) fn settle(&self, freedom: Freedom) {
        let _ = self.freedom.compare_exchange(0, freedom as usize + 1, Relaxed, Relaxed);
    }

    /// What stood in a listing, or at some place in a list, may be real data the next time.
    fn is_only_about_its_own(&self) -> bool {
        let is_own = |link: &Link| {
            let mut path = link.source.split('/').skip(4);
            self.steps.get(link.from).is_some_and(|from| from.role != Role::Read)
                && path.all(|step| step.parse::<usize>().is_err())
        };
        let mut steps = self.steps.iter().zip(&self.sequence.steps);
        steps.all(|(plan, step)| plan.role == Role::Read || step.call.links.iter().all(is_own))
    }
}

impl Slot {
    fn of(
        anatomy: &Anatomy<'_>,
        pointer: String,
        text: &str,
        is_linked: bool,
        chooser: Option<(usize, String)>,
    ) -> Self {
        let part = anatomy.part(&pointer, text);
        let name = text.rsplit_once('/').map_or("", |(_, name)| name);
        let ending = name.rsplit_once('.').map(|(_, ending)| ending);
        let kind = match &part {
            Part::Aim(kind) | Part::Name(kind) => Some(kind.clone()),
            Part::Path { .. } => {
                ending.map(|it| format!(".{}", if PLAIN_TEXT.contains(&it) { "txt" } else { it }))
            }
            _ => None,
        };
        let takes = |text: String| anatomy.admits(&pointer, &text.into());
        let takes_marks = match &part {
            // A file that is read has to be there, and only a sample can be had again.
            Part::Path { .. } if name.starts_with(crate::values::samples::STEM) => ending.is_some(),
            Part::Path { is_output } => {
                *is_output || ending.is_some() && anatomy.role() != Role::Read
            }
            Part::Name(_) => takes(format!("{text}{}", mark(0))),
            Part::Text | Part::Needle => takes(format!("{} {}", mark(0), mark(1))),
            // A writer that takes a name which nothing has made makes it itself.
            Part::Aim(_) => {
                anatomy.role() == Role::Change
                    && WORDS.iter().any(|word| text.starts_with(word))
                    && takes(format!("{text}{}", mark(0)))
            }
            Part::Other => false,
        };
        let is_reference = matches!(part, Part::Aim(_) | Part::Path { is_output: false });
        let copies = chooser.filter(|_| !is_linked && (is_reference || is_distinctive(text)));
        let is_supplied = is_linked || copies.is_some() && is_reference;
        Self { pointer, part, kind, copies, is_supplied, takes_marks }
    }
}

pub(super) fn file_in(slots: &[Slot]) -> Option<&str> {
    let mut files = slots.iter().filter(|it| it.part == Part::Path { is_output: false });
    files.find_map(|it| it.kind.as_deref())
}

/// The first of the `earlier` steps that changes something and sent this value, and where.
fn chooser(sequence: &Sequence, earlier: &[StepPlan], value: &Value) -> Option<(usize, String)> {
    let mut writers = earlier.iter().enumerate().filter(|(_, step)| step.role != Role::Read);
    writers.find_map(|(index, step)| {
        let sent = &sequence.steps[index].call.arguments;
        let is_it = |it: &&Slot| it.part != Part::Other && sent.pointer(&it.pointer) == Some(value);
        Some((index, step.slots.iter().find(is_it)?.pointer.clone()))
    })
}

/// Whether two calls that both send this text mean the same thing by it.
fn is_distinctive(text: &str) -> bool {
    WORDS
        .iter()
        .any(|word| text.len() > word.len() && text.starts_with(word) && !text.contains(' '))
}
