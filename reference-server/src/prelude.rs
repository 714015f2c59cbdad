//! What nearly every tool and prompt needs.

pub use crate::call::{Call, Failure, Handler, Outcome, Position};
pub use crate::error::{RpcError, RpcResult};
pub use crate::json::{Json, quote};
pub use crate::question::{Answer, Ask, Question};
pub use crate::revision::Revision;
pub use crate::tools::Tool;
