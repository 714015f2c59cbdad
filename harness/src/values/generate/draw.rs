//! One attempt at a valid value. It honours the common keywords; the validator has the last word.

use std::cell::OnceCell;

use fastrand::Rng;
use serde_json::{Map, Value};

use super::Generator;
use super::demands::Demands;
use super::hints::Entry;
use super::number::Range;
use super::pattern::Patterns;
use super::place::Place;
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

pub(super) struct Draw<'g, 's> {
    pub(super) rng: &'g mut Rng,
    pub(super) patterns: &'g mut Patterns,
    pub(super) subject: Entry,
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
        generator: &'g mut Generator,
        schema: Option<&'s Schema>,
        mode: Mode,
        attempt: usize,
        fuel: &'g mut usize,
    ) -> Self {
        let Generator { rng, patterns, subject } = generator;
        let subject = *subject;
        Self {
            rng,
            patterns,
            subject,
            mode,
            schema,
            attempt,
            fuel,
            spent: 0,
            nesting: 0,
            open: Vec::new(),
        }
    }

    pub(super) fn root(&mut self, name: &str, subschema: &'s Value) -> Option<Value> {
        self.value(&Place::root(self.schema, name, subschema), Demands(vec![subschema]))
    }

    /// Whether choices are made at random rather than plainly.
    pub(super) fn is_free(&self) -> bool {
        self.mode == Mode::Varied || self.attempt > 0
    }

    pub(super) fn pick(&mut self, choices: usize) -> usize {
        if self.is_free() && choices > 1 { self.rng.u32(..choices as u32) as usize } else { 0 }
    }

    pub(super) fn burn(&mut self, fuel: usize) -> Option<()> {
        self.spent += fuel;
        *self.fuel = self.fuel.saturating_sub(fuel);
        (*self.fuel > 0).then_some(())
    }

    fn value(&mut self, place: &Place<'s>, demands: Demands<'s>) -> Option<Value> {
        self.burn(1 + place.possible.0.len() / 4)?;
        self.settle(place, demands, 0, Vec::new())
    }

    /// Takes in what the subschemas from `next` on refer to, then tries each union's branches.
    fn settle(
        &mut self,
        place: &Place<'s>,
        mut demands: Demands<'s>,
        mut next: usize,
        mut unions: Vec<&'s [Value]>,
    ) -> Option<Value> {
        let mut entered = Vec::new();
        while let Some(&subschema) = demands.0.get(next) {
            next += 1;
            self.burn(1).filter(|()| subschema != false && next <= MOST_SUBSCHEMAS)?;
            let list = |keyword| subschema.get(keyword)?.as_array().map(Vec::as_slice);
            let referent = self.schema.and_then(|schema| schema.referent(subschema));
            entered.extend(referent);
            demands.0.extend(referent.into_iter().chain(list("allOf").into_iter().flatten()));
            unions.extend(["anyOf", "oneOf"].into_iter().filter_map(list));
            if self.attempt > 0 && subschema.get("if").is_some() {
                let side: &[&str] = if self.rng.bool() { &["if", "then"] } else { &["else"] };
                demands.0.extend(side.iter().filter_map(|keyword| subschema.get(keyword)));
            }
        }
        // Refusing to go round again makes a union take its other branch, which ends recursion.
        let most_rounds = if self.mode == Mode::Varied && self.has_room(place) { 4 } else { 2 };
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
            None => self.settled(place, &demands),
            Some(branches) => self.branches(branches).into_iter().find_map(|branch| {
                self.burn(1)?;
                let mut demands = demands.clone();
                demands.0.push(branch);
                self.settle(place, demands, next, unions.clone())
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

    fn settled(&mut self, place: &Place<'s>, demands: &Demands<'s>) -> Option<Value> {
        if let Some(options) = demands.options() {
            return self.option(place, demands, options);
        }
        let mut types = demands.types();
        let is_path = place.is_path();
        if is_path || place.purpose.is_delicate() && types.contains(&"string") {
            // Null or a number would leave the choice of a place to the server.
            types.retain(|name| ["string", "array", "object"].contains(name));
        }
        if types.contains(&"number") {
            types.retain(|name| *name != "integer");
        }
        let start = self.pick(types.len());
        types.rotate_left(start);
        types.into_iter().find_map(|name| match name {
            "string" => self.text(place, demands).map(Value::from),
            "integer" | "number" => self.number(place, demands, name == "integer"),
            "boolean" if self.is_free() => Some(self.rng.bool().into()),
            "boolean" => Some(demands.first("default").is_some_and(|it| it == true).into()),
            "object" => self.object(place, demands).map(Value::from),
            "array" => self.array(place, demands).map(Value::from),
            _ => Some(Value::Null),
        })
    }

    fn option(&mut self, place: &Place, demands: &Demands, options: &[Value]) -> Option<Value> {
        let default = demands.first("default").filter(|it| !it.is_null() && options.contains(it));
        let default = default.filter(|_| !self.is_free());
        let start = self.pick(options.len());
        let rotated = options.iter().cycle().skip(start).take(options.len().min(MOST_SUBSCHEMAS));
        self.burn(options.len() / 256)?;
        for option in default.into_iter().chain(rotated) {
            self.burn(size(option))?;
            if may_send(option, place) {
                return Some(option.clone());
            }
        }
        None
    }

    fn number(&mut self, place: &Place, demands: &Demands, integer: bool) -> Option<Value> {
        let range = Range::new(demands, integer);
        if self.mode == Mode::Varied {
            return range.varied(self.rng, place.purpose);
        }
        if self.attempt == 0 {
            return range.plain(demands, place.purpose, 1.0);
        }
        let near = f64::from(self.rng.u32(..=2 * self.attempt as u32));
        let near = near + if integer { 0.0 } else { 0.5 };
        range.plain(&Demands::default(), place.purpose, near)
    }

    fn object(&mut self, place: &Place<'s>, demands: &Demands<'s>) -> Option<Map<String, Value>> {
        let (least, most) = demands.span("minProperties", "maxProperties");
        let least = self.within_reach(least)?;
        let mut object = Map::new();
        for name in demands.listed("required").filter_map(Value::as_str) {
            self.add(&mut object, name, place, demands)?;
        }
        for (index, (name, _)) in demands.named("properties").enumerate() {
            self.burn(usize::from(index % 16 == 15))?;
            if object.len() < least || (object.len() < most && self.wants_extra(place)) {
                self.add(&mut object, name, place, demands);
            }
        }
        let is_map = demands.first("properties").is_none() && place.depth > 0;
        let extra = if is_map && self.wants_extra(place) { 1 + self.pick(3) } else { 0 };
        for index in object.len()..least.max(extra).min(most) {
            self.burn(1)?;
            if let Some(name) = self.key(place, demands, index) {
                self.add(&mut object, &name, place, demands);
            }
        }
        for (name, needed) in
            demands.named("dependentRequired").chain(demands.named("dependencies"))
        {
            if object.contains_key(name) {
                let needed = needed.get("required").unwrap_or(needed).as_array();
                for name in needed.into_iter().flatten().filter_map(Value::as_str) {
                    self.add(&mut object, name, place, demands)?;
                }
            }
        }
        (object.len() >= least).then_some(object)
    }

    fn add(
        &mut self,
        object: &mut Map<String, Value>,
        name: &str,
        place: &Place<'s>,
        demands: &Demands<'s>,
    ) -> Option<()> {
        if !object.contains_key(name) {
            self.burn(name.len() / 64)?;
            let value = self.value(&place.member(name), demands.member(name))?;
            object.insert(name.to_owned(), value);
        }
        Some(())
    }

    /// A name for a member that the schema does not declare.
    fn key(&mut self, place: &Place<'s>, demands: &Demands<'s>, index: usize) -> Option<String> {
        if let Some((pattern, _)) = demands.named("patternProperties").next() {
            let name = self.patterns.get(pattern).sample(self.rng, 3);
            return name.filter(|name| is_harmless(name) && !place.purpose.is_delicate());
        }
        let mut names = Demands(demands.all("propertyNames").collect());
        names.0.extend(names.0.first().and_then(|names| self.schema?.referent(names)));
        self.unlike(index, |draw| match names.options() {
            Some(options) => draw.option(place, &names, options)?.as_str().map(str::to_owned),
            None => draw.text(place, &names),
        })
    }

    fn array(&mut self, place: &Place<'s>, demands: &Demands<'s>) -> Option<Vec<Value>> {
        let (least, most) = demands.span("minItems", "maxItems");
        let contained = demands
            .first("contains")
            .map(|subschema| (subschema, demands.span("minContains", "maxContains").0.max(1)));
        let least = self.within_reach(least.max(contained.map_or(0, |(_, count)| count)))?;
        let tuple = demands.tuple_slots();
        let slots = place.possible.tuple_slots();
        let wanted = match self.mode {
            _ if !self.has_room(place) => 0,
            Mode::Varied if self.rng.u8(..16) == 0 => self.rng.u8(..=64).into(),
            Mode::Varied => tuple + usize::from(self.rng.u8(..4)),
            // An empty list is valid, but seldom what a server is meant to get.
            Mode::Minimal | Mode::Full => tuple.max(1),
        };
        let unique = demands.all("uniqueItems").any(|unique| unique == true);
        let mut items = Vec::new();
        let past_tuple = OnceCell::new();
        for index in 0..wanted.max(least).min(most) {
            let place = if index < slots {
                &place.item(index)
            } else {
                past_tuple.get_or_init(|| place.item(index))
            };
            let mut demands = demands.item(index);
            demands.0.extend(contained.filter(|(_, count)| index < *count).map(|(it, _)| it));
            // A plausible list repeats nothing, even where it may.
            let tries = if unique || (self.mode != Mode::Varied && index < 8) { 32 } else { 1 };
            let item = (0..tries).find_map(|retry| {
                self.burn(if unique { index / 16 } else { 0 })?;
                let item = self.unlike(index + retry, |draw| draw.value(place, demands.clone()))?;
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

    fn wants_extra(&mut self, place: &Place) -> bool {
        self.has_room(place)
            && match self.mode {
                Mode::Minimal => false,
                // Optional properties may exclude one another, so later attempts take fewer.
                Mode::Full => self.attempt < 2 || self.rng.u32(..14) >= self.attempt as u32,
                Mode::Varied => self.rng.u32(..24) >= 10 + self.attempt as u32,
            }
    }

    fn has_room(&self, place: &Place) -> bool {
        place.depth < DEPTH_FOR_EXTRAS && self.spent < FUEL_FOR_EXTRAS
    }
}
