//! The least that an author writes on rust-mcp-sdk.

use std::sync::Arc;

use rust_mcp_sdk::macros::{JsonSchema, mcp_tool};
use rust_mcp_sdk::mcp_server::{McpServerOptions, ServerHandler, server_runtime};
use rust_mcp_sdk::schema::{
    self, CallToolError, CallToolRequestParams, CallToolResult, ListToolsResult,
    PaginatedRequestParams, RpcError, SetLevelRequestParams,
};
use rust_mcp_sdk::{McpServer, StdioTransport, ToMcpServerHandler, tool_box};
use serde::{Deserialize, Serialize};

#[mcp_tool(name = "measure", description = "Counts letters.", read_only_hint = true, open_world_hint = false)]
#[derive(Debug, Deserialize, Serialize, JsonSchema)]
pub struct Measure {
    word: String,
}

#[mcp_tool(name = "status", description = "Says how it is.", read_only_hint = true, open_world_hint = false)]
#[derive(Debug, Deserialize, Serialize, JsonSchema)]
pub struct Status {}

tool_box!(Tools, [Measure, Status]);

struct Minimal;

#[async_trait::async_trait]
impl ServerHandler for Minimal {
    async fn handle_list_tools_request(
        &self,
        _: Option<PaginatedRequestParams>,
        _: Arc<dyn McpServer>,
    ) -> Result<ListToolsResult, RpcError> {
        Ok(ListToolsResult { tools: Tools::tools(), meta: None, next_cursor: None })
    }

    async fn handle_call_tool_request(
        &self,
        params: CallToolRequestParams,
        _: Arc<dyn McpServer>,
    ) -> Result<CallToolResult, CallToolError> {
        let text = match Tools::try_from(params)? {
            Tools::Measure(Measure { word }) => word.len().to_string(),
            Tools::Status(_) => "Fine.".to_owned(),
        };
        Ok(CallToolResult::text_content(vec![text.into()]))
    }

    async fn handle_set_level_request(
        &self,
        _: SetLevelRequestParams,
        _: Arc<dyn McpServer>,
    ) -> Result<schema::Result, RpcError> {
        Ok(schema::Result::default())
    }
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let details = serde_json::json!({
        "serverInfo": {"name": "minimal", "version": "1.0.0"},
        "capabilities": {"logging": {}, "tools": {}},
        "protocolVersion": schema::LATEST_PROTOCOL_VERSION,
    });
    let server = server_runtime::create_server(McpServerOptions {
        server_details: serde_json::from_value(details)?,
        handler: Minimal.to_mcp_server_handler(),
        transport: StdioTransport::new(Default::default())?,
        task_store: None,
        client_task_store: None,
        message_observer: None,
    });
    Ok(server.start().await?)
}
