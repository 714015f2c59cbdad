//! What is timed, and what every kind of operation needs to make its requests.

use std::collections::HashMap;
use std::path::PathBuf;
use std::rc::Rc;

use serde_json::Value;

use super::reply::Failure;
use crate::judge::Tool;
use crate::probe::{Permission, Plan};
use crate::session::Session;
use crate::text::{RunError, brief};
use crate::transcript::Transcript;

/// What is repeated and timed.
pub(crate) enum Operation {
    List,
    /// With `is_flow`, through every round of `input_required`.
    Call {
        tool: String,
        arguments: Option<Value>,
        is_flow: bool,
    },
    Transcript(PathBuf, Transcript),
}

/// How far one operation has got.
#[derive(Default)]
pub(super) struct Progress {
    pub step: usize,
    pub captures: HashMap<String, Value>,
}

/// What follows the id in a request's line.
pub(super) type RequestText = Rc<str>;
/// The request that follows a reply, unless the operation is done.
pub(super) type Next = Result<Option<RequestText>, Failure>;

impl Operation {
    pub(super) fn label(&self) -> String {
        match self {
            Self::List => "tools/list".to_owned(),
            Self::Call { tool, is_flow: false, .. } => format!("call {}", brief(tool)),
            Self::Call { tool, is_flow: true, .. } => format!("flow {}", brief(tool)),
            Self::Transcript(path, _) => {
                format!("transcript {}", path.file_name().unwrap_or_default().display())
            }
        }
    }
}

/// Both arguments are JSON.
pub(super) fn request_text(method: &str, params: &str) -> RequestText {
    format!("\"method\":{method},\"params\":{params}}}\n").into()
}

/// The tool, if it may be called without limit.
pub(super) fn permitted<'a>(
    plan: &Plan,
    session: &'a Session,
    name: &str,
) -> Result<&'a Tool, RunError> {
    let shown = brief(name);
    let tool = session.conn().catalog.tools.get(name);
    let tool = tool.ok_or_else(|| RunError::NoSuchTool(shown.clone()))?;
    match (plan.permission(tool), plan.prohibition(name)) {
        (Permission::Unlimited, _) => Ok(tool),
        (_, Some(prohibition)) => Err(RunError::CallForbidden(prohibition)),
        _ => Err(RunError::ToolNotAllowed(shown)),
    }
}
