//! Bounds the work that a schema can cause. The validator cannot be interrupted, so each job is
//! priced first, as if every branch were taken.

use std::collections::{BTreeMap, HashMap};

use serde_json::Value;

use super::fault::SchemaFault;
use super::references::References;
use crate::spec::pointer::child;

const MOST_VALUES: usize = 100_000;
const MOST_NESTING: usize = 64;
const LONGEST_POINTER: usize = 2048;
/// The automata that patterns compile to, of which each may take a megabyte or two.
const MOST_AUTOMATA: usize = 80;
/// Subschemas that apply to one value, and the longest chain of them.
const MOST_SPREAD: usize = 10_000;
const LONGEST_CHAIN: usize = 48;
/// Subschemas entered and not yet left, which is what the validator's stack holds.
const MOST_OPEN: usize = 400;
const BASE_STEPS: usize = 500_000;
const MOST_STEPS: usize = 50_000_000;
const STEPS_PER_VALUE: usize = 200;

const IN_PLACE: [&str; 7] = ["allOf", "anyOf", "oneOf", "not", "if", "then", "else"];
const DEPENDENT: [&str; 2] = ["dependentSchemas", "dependencies"];
const REFERENCES: [&str; 3] = ["$ref", "$dynamicRef", "$recursiveRef"];
const ANY_MEMBER: [&str; 3] = ["additionalProperties", "unevaluatedProperties", "propertyNames"];
const ANY_ITEM: [&str; 4] = ["items", "additionalItems", "unevaluatedItems", "contains"];

/// The subschemas that can be reached from the root, which is the first.
pub(super) struct Graph {
    nodes: Vec<Node>,
    /// Without references, patterns or much branching, validation is linear and needs no price.
    linear: bool,
}

#[derive(Default)]
struct Node {
    in_place: Vec<usize>,
    members: BTreeMap<String, usize>,
    any_member: Vec<usize>,
    any_item: Vec<usize>,
    /// The length of the lists that one application may go through.
    listed: usize,
    patterns: usize,
    backtracks: bool,
    /// `unevaluated…` goes through the subschemas beside it a second time.
    revisits: bool,
}

#[derive(Default)]
struct Builder<'s> {
    ids: HashMap<*const Value, usize>,
    subschemas: Vec<(String, &'s Value)>,
    /// Each pattern, and how many automata it needs.
    patterns: HashMap<&'s str, usize>,
    refers: bool,
}

/// What is left to spend on one value.
struct Budget {
    steps: usize,
    /// Whether errors are built, each of which may hold a copy of the value that it is about.
    copying: bool,
}

pub(super) fn check_size(source: &Value) -> Result<(), SchemaFault> {
    let mut pending = vec![(source, 0, 0)];
    let mut seen = 0;
    while let Some((value, depth, pointer)) = pending.pop() {
        seen += 1;
        if depth > MOST_NESTING || pointer > LONGEST_POINTER {
            return unjudgeable("it nests too deeply");
        }
        let members = value.as_object().into_iter().flatten();
        let members = members.map(|(name, member)| (member, depth + 1, pointer + name.len()));
        let items = value.as_array().into_iter().flatten().map(|item| (item, depth + 1, pointer));
        pending.extend(members.chain(items).take(MOST_VALUES));
        if seen + pending.len() > MOST_VALUES {
            return unjudgeable("it is too large");
        }
    }
    Ok(())
}

impl Graph {
    pub(super) fn build(source: &Value, references: &mut References) -> Result<Self, SchemaFault> {
        let mut builder = Builder::default();
        builder.id(String::new(), source);
        let mut nodes = Vec::new();
        while let Some((at, subschema)) = builder.subschemas.get(nodes.len()).cloned() {
            let mut node = builder.node(&at, subschema);
            for reference in REFERENCES.iter().filter_map(|word| subschema.get(word)?.as_str()) {
                let (pointer, target) = references.resolve(source, reference, &at)?;
                node.in_place.push(builder.id(pointer, target));
                builder.refers = true;
            }
            nodes.push(node);
        }
        if builder.patterns.values().sum::<usize>() > MOST_AUTOMATA {
            return unjudgeable("it has too many patterns");
        }
        let branches: usize = nodes.iter().map(|node| node.in_place.len() + node.patterns).sum();
        let plain = |node: &Node| !node.backtracks && !node.revisits && node.listed < 256;
        let graph =
            Self { linear: !builder.refers && branches <= 32 && nodes.iter().all(plain), nodes };
        let mut spreads = vec![None; graph.nodes.len()];
        for id in 0..graph.nodes.len() {
            graph.spread(id, 0, &mut spreads)?;
        }
        Ok(graph)
    }

    /// Whether the value can be validated.
    pub(super) fn affords(&self, value: &Value) -> bool {
        self.linear || {
            let steps = BASE_STEPS + size(value).saturating_mul(STEPS_PER_VALUE).min(MOST_STEPS);
            self.spend(0, value, 0, &mut Budget { steps, copying: false }).is_some()
        }
    }

    /// Whether errors can be built within this many steps.
    pub(super) fn affords_errors(&self, value: &Value, steps: usize) -> bool {
        self.spend(0, value, 0, &mut Budget { steps, copying: true }).is_some()
    }

    /// How many subschemas apply to a value along with this one, and the longest chain of them.
    fn spread(
        &self,
        id: usize,
        chain: usize,
        known: &mut [Option<(usize, usize)>],
    ) -> Result<(usize, usize), SchemaFault> {
        let (mut count, mut longest) = known[id].unwrap_or((1, 0));
        if known[id].is_none() && chain <= LONGEST_CHAIN {
            let node = &self.nodes[id];
            for &next in &node.in_place {
                let (more, length) = self.spread(next, chain + 1, known)?;
                count += more << usize::from(node.revisits);
                longest = longest.max(length + 1);
            }
        }
        if chain + longest > LONGEST_CHAIN {
            return unjudgeable("its references go round in a circle, or too far");
        }
        if count > MOST_SPREAD {
            return unjudgeable("it expands into too many subschemas");
        }
        known[id] = Some((count, longest));
        Ok((count, longest))
    }

    fn spend(&self, id: usize, value: &Value, open: usize, budget: &mut Budget) -> Option<()> {
        let node = self.nodes.get(id).filter(|_| open < MOST_OPEN)?;
        budget.take(1 + node.listed / 8)?;
        if budget.copying && !node.in_place.is_empty() {
            budget.take(size(value).saturating_mul(node.in_place.len()) / 4)?;
        }
        for _ in 0..=usize::from(node.revisits) {
            for &next in &node.in_place {
                self.spend(next, value, open + 1, budget)?;
            }
            match value {
                Value::String(text) => budget.take(node.matching(text))?,
                Value::Array(items) => {
                    budget.take(items.len())?;
                    for &next in &node.any_item {
                        items.iter().try_for_each(|it| self.spend(next, it, open + 1, budget))?;
                    }
                }
                Value::Object(members) => {
                    for (name, member) in members {
                        budget.take(1 + node.matching(name))?;
                        for &next in node.members.get(name).into_iter().chain(&node.any_member) {
                            self.spend(next, member, open + 1, budget)?;
                        }
                    }
                }
                _ => {}
            }
        }
        Some(())
    }
}

impl<'s> Builder<'s> {
    fn id(&mut self, at: String, subschema: &'s Value) -> usize {
        *self.ids.entry(subschema).or_insert_with(|| {
            self.subschemas.push((at, subschema));
            self.subschemas.len() - 1
        })
    }

    fn node(&mut self, at: &str, subschema: &'s Value) -> Node {
        let mut node = Node::default();
        for (keyword, value) in subschema.as_object().into_iter().flatten() {
            let keyword = keyword.as_str();
            let at = child(at, keyword);
            node.revisits |= keyword.starts_with("unevaluated");
            match keyword {
                "properties" => node.members.extend(self.named(&at, value)),
                "patternProperties" => {
                    node.any_member.extend(self.named(&at, value).into_iter().map(|(_, id)| id));
                    for (pattern, _) in value.as_object().into_iter().flatten() {
                        self.pattern(&mut node, pattern);
                    }
                }
                "pattern" => self.pattern(&mut node, value.as_str().unwrap_or_default()),
                "prefixItems" => node.any_item.extend(self.listed(at, value)),
                "enum" | "const" | "required" | "dependentRequired" => node.listed += size(value),
                _ if DEPENDENT.contains(&keyword) => {
                    node.in_place.extend(self.named(&at, value).into_iter().map(|(_, id)| id));
                }
                _ if IN_PLACE.contains(&keyword) => node.in_place.extend(self.listed(at, value)),
                _ if ANY_MEMBER.contains(&keyword) => node.any_member.push(self.id(at, value)),
                _ if ANY_ITEM.contains(&keyword) => node.any_item.extend(self.listed(at, value)),
                _ => {}
            }
        }
        node
    }

    /// The subschemas of a keyword that holds one, or an array of them.
    fn listed(&mut self, at: String, value: &'s Value) -> Vec<usize> {
        let Value::Array(items) = value else { return vec![self.id(at, value)] };
        items.iter().enumerate().map(|(index, it)| self.id(format!("{at}/{index}"), it)).collect()
    }

    fn named(&mut self, at: &str, value: &'s Value) -> Vec<(String, usize)> {
        let members = value.as_object().into_iter().flatten();
        members.map(|(name, it)| (name.clone(), self.id(child(at, name), it))).collect()
    }

    fn pattern(&mut self, node: &mut Node, pattern: &'s str) {
        // Only these need the backtracking engine, which splits a pattern at each of them.
        let escapes = pattern.as_bytes().windows(2);
        let escapes =
            escapes.filter(|pair| matches!(pair, [b'\\', b'1'..=b'9' | b'k' | b'b' | b'B']));
        let looks = ["(?=", "(?!", "(?<=", "(?<!"].map(|open| pattern.matches(open).count());
        let splits = escapes.count() + looks.iter().sum::<usize>();
        self.patterns.insert(pattern, 1 + splits + pattern.len() / 1024);
        node.patterns += 1;
        node.backtracks |= splits > 0;
    }
}

impl Node {
    /// The steps that this subschema may spend on a piece of text.
    fn matching(&self, text: &str) -> usize {
        let scan = text.len() / 64;
        let each = if self.backtracks { scan.saturating_mul(text.len()) / 8 + 500 } else { scan };
        each.saturating_mul(self.patterns).saturating_add(scan / 8)
    }
}

impl Budget {
    fn take(&mut self, steps: usize) -> Option<()> {
        self.steps = self.steps.checked_sub(steps)?;
        Some(())
    }
}

/// The number of values inside, with long text counting as several.
pub(crate) fn size(value: &Value) -> usize {
    1 + match value {
        Value::String(text) => text.len() / 64,
        Value::Array(items) => items.iter().map(size).sum(),
        Value::Object(members) => members.iter().map(|(name, it)| name.len() / 64 + size(it)).sum(),
        _ => 0,
    }
}

fn unjudgeable<T>(reason: &str) -> Result<T, SchemaFault> {
    Err(SchemaFault::Unjudgeable(reason.to_owned()))
}
