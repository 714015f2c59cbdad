//! What `inspect` found out.

mod snapshot;

use serde::Serialize;
use serde_json::Value;

pub(crate) use self::snapshot::{
    Authentication, FORMAT, HostView, Server, Snapshot, capability_names, index,
};
use crate::Revision;
use crate::hosts::codex::approval::Decision;
use crate::hosts::codex::requests::Asked;
use crate::hosts::codex::result::DeliveredResult;

#[derive(Serialize)]
#[serde(untagged)]
pub(crate) enum Inspection {
    Snapshot(Snapshot),
    Comparison { changes: Vec<SnapshotChange>, format: u64 },
    Exchange(Box<Exchange>),
}

/// One way in which a server differs from a saved snapshot.
#[derive(Debug, Serialize)]
pub(crate) struct SnapshotChange {
    pub(crate) breaking: bool,
    pub(crate) message: String,
    pub(crate) server: String,
    /// Such as `tool search`.
    pub(crate) subject: String,
}

/// A request, with the questions and the reply that it drew.
#[derive(Debug, Serialize)]
pub(crate) struct Exchange {
    pub(crate) format: u64,
    pub(crate) revision: Revision,
    pub(crate) asked: Vec<Asked>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) result: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) error: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) codex: Option<InCodex>,
}

#[derive(Debug, Serialize)]
pub(crate) struct InCodex {
    /// The name that the model calls.
    pub(crate) name: String,
    pub(crate) approval: Decision,
    #[serde(flatten)]
    pub(crate) delivery: DeliveredResult,
}

impl Inspection {
    pub(crate) fn has_failed(&self) -> bool {
        match self {
            Self::Snapshot(_) => false,
            Self::Comparison { changes, .. } => changes.iter().any(|change| change.breaking),
            Self::Exchange(exchange) => {
                let result = exchange.codex.as_ref().map(|codex| &codex.delivery.code_mode);
                result.or(exchange.result.as_ref()).is_none_or(|result| {
                    result["isError"] == true || result["resultType"] == "input_required"
                })
            }
        }
    }
}
