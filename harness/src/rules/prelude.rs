//! What nearly every file of rules needs. No rule is in it, so an import of it closes no circle.

pub(super) use std::collections::{BTreeSet, HashMap, HashSet, VecDeque};
pub(super) use std::sync::Arc;
pub(super) use std::time::Duration;

pub(super) use hyper::Method;
pub(super) use mcp_assay_wire::{Frame, Id};
pub(super) use serde_json::{Map, Value, json};

pub(super) use super::{cases, shaped};
pub(super) use crate::Revision::{
    self, V2024_11_05, V2025_03_26, V2025_06_18, V2025_11_25, V2026_07_28,
};
pub(super) use crate::judge::{
    self, Call, Catalog, Claim, Connection, Exchange, Expects, Form, Input, Level, Message, Needs,
    Observer, Oddity, Phase, Piece, Priority, Response, Rule, Section, Sent, Severity, Skip,
    Symptom, Tool, Verdicts, id_of,
};
pub(super) use crate::probe::{
    Backlog, Group, LATE, Permission, Probe, Prober, Ration, Work, observer,
};
pub(super) use crate::session::{Session, SessionError, SessionResult};
pub(super) use crate::spec::http::{Credential, HttpStep};
pub(super) use crate::spec::protocol::{
    self, List, MADE_UP, PROMPTS, RESOURCES, TEMPLATES, TOOLS, code, meta,
};
pub(super) use crate::spec::schema::Schema;
pub(super) use crate::spec::{TransportKind, shape};
pub(super) use crate::text::brief;
pub(super) use crate::values::generate::Generator;
