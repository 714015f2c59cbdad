//! One attempt at a valid value. It honours the common keywords; the validator has the last word.

use std::cell::OnceCell;

use fastrand::Rng;
use serde_json::{Map, Value};

use super::constraints::Constraints;
use super::hints::PathKind;
use super::number::Range;
use super::pattern::Patterns;
use super::position::Position;
use super::safety::{is_harmless, may_send};
use crate::spec::schema::{Schema, size};

/// The work allowed for one value, over all attempts. It bounds the value's size too.
pub(super) const FUEL: usize = 40_000;
/// Past this much work or depth, an attempt adds only what is required.
const FUEL_FOR_EXTRAS: usize = 1_000;
const DEPTH_FOR_EXTRAS: usize = 6;
/// Values and unions inside one another, which is what the stack holds.
const MOST_NESTING: usize = 64;
const MOST_SUBSCHEMAS: usize = 128;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Mode {
    Minimal,
    Full,
    Varied,
}

/// The same seed and the same calls give the same values.
pub(crate) struct Generator {
    pub(super) rng: Rng,
    pub(super) patterns: Patterns,
    /// What a path stands for when its own name and description leave that open.
    pub(super) bare_path: PathKind,
}

pub(super) struct Draw<'g, 's> {
    pub(super) source: &'g mut Generator,
    pub(super) mode: Mode,
    schema: Option<&'s Schema>,
    /// The first attempt makes the plainest choices, and later ones try others.
    pub(super) attempt: usize,
    fuel: &'g mut usize,
    spent: usize,
    nesting: usize,
    /// The targets of the references around the value being made.
    open: Vec<&'s Value>,
}

impl<'g, 's> Draw<'g, 's> {
    pub(super) fn new(
        source: &'g mut Generator,
        schema: Option<&'s Schema>,
        mode: Mode,
        attempt: usize,
        fuel: &'g mut usize,
    ) -> Self {
        Self { source, mode, schema, attempt, fuel, spent: 0, nesting: 0, open: Vec::new() }
    }

    pub(super) fn root(&mut self, name: &str, subschema: &'s Value) -> Option<Value> {
        self.value(&Position::root(self.schema, name, subschema), Constraints(vec![subschema]))
    }

    /// Whether choices are made at random rather than plainly.
    pub(super) fn is_free(&self) -> bool {
        self.mode == Mode::Varied || self.attempt > 0
    }

    pub(super) fn pick(&mut self, choices: usize) -> usize {
        if self.is_free() && choices > 1 {
            self.source.rng.u32(..choices as u32) as usize
        } else {
            0
        }
    }

    pub(super) fn spend_fuel(&mut self, fuel: usize) -> Option<()> {
        self.spent += fuel;
        *self.fuel = self.fuel.saturating_sub(fuel);
        (*self.fuel > 0).then_some(())
    }

    fn value(&mut self, at: &Position<'s>, constraints: Constraints<'s>) -> Option<Value> {
        self.spend_fuel(1 + at.possible.0.len() / 4)?;
        self.resolve(at, constraints, 0, Vec::new())
    }

    /// Takes in what the subschemas from `next` on refer to, then tries each union's branches.
    fn resolve(
        &mut self,
        at: &Position<'s>,
        mut constraints: Constraints<'s>,
        mut next: usize,
        mut unions: Vec<&'s [Value]>,
    ) -> Option<Value> {
        let mut entered = Vec::new();
        while let Some(&subschema) = constraints.0.get(next) {
            next += 1;
            self.spend_fuel(1).filter(|()| subschema != false && next <= MOST_SUBSCHEMAS)?;
            let list = |keyword| subschema.get(keyword)?.as_array().map(Vec::as_slice);
            let referent = self.schema.and_then(|schema| schema.referent(subschema));
            entered.extend(referent);
            constraints.0.extend(referent.into_iter().chain(list("allOf").into_iter().flatten()));
            unions.extend(["anyOf", "oneOf"].into_iter().filter_map(list));
            if self.attempt > 0 && subschema.get("if").is_some() {
                let side: &[&str] =
                    if self.source.rng.bool() { &["if", "then"] } else { &["else"] };
                constraints.0.extend(side.iter().filter_map(|keyword| subschema.get(keyword)));
            }
        }
        // Refusing to go round again makes a union take its other branch, which ends recursion.
        let most_rounds = if self.mode == Mode::Varied && self.has_room(at) { 4 } else { 2 };
        let rounds =
            |it: &&Value| self.open.iter().filter(|open| std::ptr::eq(**open, *it)).count();
        if self.nesting >= MOST_NESTING
            || entered.iter().any(|target| rounds(target) >= most_rounds)
        {
            return None;
        }
        let outer = self.open.len();
        self.open.extend(entered);
        self.nesting += 1;
        let value = match unions.pop() {
            None => self.resolved(at, &constraints),
            Some(branches) => self.branches(branches).into_iter().find_map(|branch| {
                self.spend_fuel(1)?;
                let mut constraints = constraints.clone();
                constraints.0.push(branch);
                self.resolve(at, constraints, next, unions.clone())
            }),
        };
        self.nesting -= 1;
        self.open.truncate(outer);
        value
    }

    /// The branches in the order to try them.
    fn branches(&mut self, branches: &'s [Value]) -> Vec<&'s Value> {
        let start = self.pick(branches.len());
        let mut order: Vec<_> =
            branches.iter().cycle().skip(start).take(branches.len().min(MOST_SUBSCHEMAS)).collect();
        if !self.is_free() {
            order.sort_by_key(|branch| branch["type"] == "null");
        }
        order
    }

    fn resolved(&mut self, at: &Position<'s>, constraints: &Constraints<'s>) -> Option<Value> {
        if let Some(options) = constraints.options() {
            return self.option(at, constraints, options);
        }
        let mut types = constraints.types();
        let is_path = at.is_path();
        if is_path || at.purpose.is_sensitive() && types.contains(&"string") {
            // Null or a number would leave the choice of a place to the server.
            types.retain(|name| ["string", "array", "object"].contains(name));
        }
        if types.contains(&"number") {
            types.retain(|name| *name != "integer");
        }
        let start = self.pick(types.len());
        types.rotate_left(start);
        types.into_iter().find_map(|name| match name {
            "string" => self.text(at, constraints).map(Value::from),
            "integer" | "number" => self.number(at, constraints, name == "integer"),
            "boolean" if self.is_free() => Some(self.source.rng.bool().into()),
            "boolean" => Some(constraints.first("default").is_some_and(|it| it == true).into()),
            "object" => self.object(at, constraints).map(Value::from),
            "array" => self.array(at, constraints).map(Value::from),
            _ => Some(Value::Null),
        })
    }

    fn option(
        &mut self,
        at: &Position,
        constraints: &Constraints,
        options: &[Value],
    ) -> Option<Value> {
        let default =
            constraints.first("default").filter(|it| !it.is_null() && options.contains(it));
        let default = default.filter(|_| !self.is_free());
        let start = self.pick(options.len());
        let rotated = options.iter().cycle().skip(start).take(options.len().min(MOST_SUBSCHEMAS));
        self.spend_fuel(options.len() / 256)?;
        for option in default.into_iter().chain(rotated) {
            self.spend_fuel(size(option))?;
            if may_send(option, at) {
                return Some(option.clone());
            }
        }
        None
    }

    fn number(&mut self, at: &Position, constraints: &Constraints, integer: bool) -> Option<Value> {
        let range = Range::new(constraints, integer);
        if self.mode == Mode::Varied {
            return range.varied(&mut self.source.rng, at.purpose);
        }
        if self.attempt == 0 {
            return range.plain(constraints, at.purpose, 1.0);
        }
        let near = f64::from(self.source.rng.u32(..=2 * self.attempt as u32));
        let near = near + if integer { 0.0 } else { 0.5 };
        range.plain(&Constraints::default(), at.purpose, near)
    }

    fn object(
        &mut self,
        at: &Position<'s>,
        constraints: &Constraints<'s>,
    ) -> Option<Map<String, Value>> {
        let (least, most) = constraints.span("minProperties", "maxProperties");
        let least = self.within_reach(least)?;
        let mut object = Map::new();
        for name in constraints.listed("required").filter_map(Value::as_str) {
            self.add(&mut object, name, at, constraints)?;
        }
        for (index, (name, _)) in constraints.named("properties").enumerate() {
            self.spend_fuel(usize::from(index % 16 == 15))?;
            if object.len() < least || (object.len() < most && self.wants_extra(at)) {
                self.add(&mut object, name, at, constraints);
            }
        }
        let is_map = constraints.first("properties").is_none() && at.depth > 0;
        let extra = if is_map && self.wants_extra(at) { 1 + self.pick(3) } else { 0 };
        for index in object.len()..least.max(extra).min(most) {
            self.spend_fuel(1)?;
            if let Some(name) = self.key(at, constraints, index) {
                self.add(&mut object, &name, at, constraints);
            }
        }
        for (name, needed) in
            constraints.named("dependentRequired").chain(constraints.named("dependencies"))
        {
            if object.contains_key(name) {
                let needed = needed.get("required").unwrap_or(needed).as_array();
                for name in needed.into_iter().flatten().filter_map(Value::as_str) {
                    self.add(&mut object, name, at, constraints)?;
                }
            }
        }
        (object.len() >= least).then_some(object)
    }

    fn add(
        &mut self,
        object: &mut Map<String, Value>,
        name: &str,
        at: &Position<'s>,
        constraints: &Constraints<'s>,
    ) -> Option<()> {
        if !object.contains_key(name) {
            self.spend_fuel(name.len() / 64)?;
            let value = self.value(&at.member(name), constraints.member(name))?;
            object.insert(name.to_owned(), value);
        }
        Some(())
    }

    /// A name for a member that the schema does not declare.
    fn key(
        &mut self,
        at: &Position<'s>,
        constraints: &Constraints<'s>,
        index: usize,
    ) -> Option<String> {
        if let Some((pattern, _)) = constraints.named("patternProperties").next() {
            let name = self.source.patterns.get(pattern).sample(&mut self.source.rng, 3);
            return name.filter(|name| is_harmless(name) && !at.purpose.is_sensitive());
        }
        let mut names = Constraints(constraints.all("propertyNames").collect());
        names.0.extend(names.0.first().and_then(|names| self.schema?.referent(names)));
        self.unlike(index, |draw| match names.options() {
            Some(options) => draw.option(at, &names, options)?.as_str().map(str::to_owned),
            None => draw.text(at, &names),
        })
    }

    fn array(&mut self, at: &Position<'s>, constraints: &Constraints<'s>) -> Option<Vec<Value>> {
        let (least, most) = constraints.span("minItems", "maxItems");
        let contained = constraints
            .first("contains")
            .map(|subschema| (subschema, constraints.span("minContains", "maxContains").0.max(1)));
        let least = self.within_reach(least.max(contained.map_or(0, |(_, count)| count)))?;
        let tuple = constraints.tuple_slots();
        let slots = at.possible.tuple_slots();
        let wanted = match self.mode {
            _ if !self.has_room(at) => 0,
            Mode::Varied if self.source.rng.u8(..16) == 0 => self.source.rng.u8(..=64).into(),
            Mode::Varied => tuple + usize::from(self.source.rng.u8(..4)),
            // An empty list is valid, but seldom what a server is meant to get.
            Mode::Minimal | Mode::Full => tuple.max(1),
        };
        let unique = constraints.all("uniqueItems").any(|unique| unique == true);
        let mut items = Vec::new();
        let past_tuple = OnceCell::new();
        for index in 0..wanted.max(least).min(most) {
            let at = if index < slots {
                &at.item(index)
            } else {
                past_tuple.get_or_init(|| at.item(index))
            };
            let mut constraints = constraints.item(index);
            constraints.0.extend(contained.filter(|(_, count)| index < *count).map(|(it, _)| it));
            // A plausible list repeats nothing, even where it may.
            let tries = if unique || (self.mode != Mode::Varied && index < 8) { 32 } else { 1 };
            let item = (0..tries).find_map(|retry| {
                self.spend_fuel(if unique { index / 16 } else { 0 })?;
                let item =
                    self.unlike(index + retry, |draw| draw.value(at, constraints.clone()))?;
                (!unique && retry + 1 == tries || !items.contains(&item)).then_some(item)
            });
            let Some(item) = item else { break };
            items.push(item);
            if items.len() >= least && self.spent > FUEL_FOR_EXTRAS {
                break;
            }
        }
        (items.len() >= least).then_some(items)
    }

    /// Giving up at once leaves the fuel for the rest of the value.
    fn within_reach(&self, entries: usize) -> Option<usize> {
        (entries <= *self.fuel / 2).then_some(entries)
    }

    /// Makes the entry after `earlier` others by choices that differ from theirs.
    fn unlike<T>(&mut self, earlier: usize, make: impl FnOnce(&mut Self) -> T) -> T {
        self.attempt += earlier;
        let made = make(self);
        self.attempt -= earlier;
        made
    }

    fn wants_extra(&mut self, at: &Position) -> bool {
        self.has_room(at)
            && match self.mode {
                Mode::Minimal => false,
                // Optional properties may exclude one another, so later attempts take fewer.
                Mode::Full => self.attempt < 2 || self.source.rng.u32(..14) >= self.attempt as u32,
                Mode::Varied => self.source.rng.u32(..24) >= 10 + self.attempt as u32,
            }
    }

    fn has_room(&self, at: &Position) -> bool {
        at.depth < DEPTH_FOR_EXTRAS && self.spent < FUEL_FOR_EXTRAS
    }
}
