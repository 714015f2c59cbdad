//! The least that an author writes on rmcp. The feature `tasks` changes how a task is refused.
#![allow(deprecated, unused_imports)]

use rmcp::handler::server::wrapper::Parameters;
use rmcp::model::{ServerCapabilities, ServerInfo, SetLevelRequestParams};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt, schemars};
use rmcp::{tool, tool_handler, tool_router};

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Word {
    word: String,
}

#[derive(Clone)]
struct Minimal;

#[tool_router]
impl Minimal {
    /// Counts letters.
    #[tool(annotations(read_only_hint = true, open_world_hint = false))]
    fn measure(&self, Parameters(Word { word }): Parameters<Word>) -> String {
        word.len().to_string()
    }

    /// Says how it is.
    #[tool(annotations(read_only_hint = true, open_world_hint = false))]
    fn status(&self) -> String {
        "Fine.".to_owned()
    }
}

#[cfg(not(feature = "tasks"))]
#[tool_handler(router = Self::tool_router())]
impl ServerHandler for Minimal {
    fn get_info(&self) -> ServerInfo {
        let mut info = ServerInfo::default();
        info.capabilities = ServerCapabilities::builder().enable_logging().enable_tools().build();
        info
    }

    async fn set_level(
        &self,
        _: SetLevelRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<(), ErrorData> {
        Ok(())
    }
}

#[cfg(feature = "tasks")]
#[tool_handler]
impl ServerHandler for Minimal {
    /// The trait's default, which a handler has if it is written without the macro.
    fn get_tool(&self, _: &str) -> Option<rmcp::model::Tool> {
        None
    }
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    Minimal.serve(rmcp::transport::stdio()).await?.waiting().await?;
    Ok(())
}
