//! `rmcp-peer TOOLS QUESTION [--http]`: lists the tools in one file, and answers a call of any of
//! them with the `input_required` result in the other. It checks no argument and signs nothing,
//! so what is measured is the SDK alone.

use std::error::Error;
use std::sync::Arc;
use std::{env, fs};

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, InputRequiredResult, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool,
};
use rmcp::service::RequestContext;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService, stdio};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use tokio::net::TcpListener;

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let [tools, question, flags @ ..] = &arguments[..] else {
        return Err("usage: rmcp-peer TOOLS QUESTION [--http]".into());
    };
    let peer = Arc::new(Peer {
        tools: serde_json::from_slice(&fs::read(tools)?)?,
        question: serde_json::from_slice(&fs::read(question)?)?,
    });
    if flags != ["--http"] {
        peer.serve(stdio()).await?.waiting().await?;
        return Ok(());
    }
    // The SDK's fastest settings: no sessions, and plain JSON in place of an event stream.
    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_json_response(true);
    let sessions = Arc::new(NeverSessionManager::default());
    let service = StreamableHttpService::new(move || Ok(peer.clone()), sessions, config);
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    println!("http://{}/mcp", listener.local_addr()?);
    Ok(axum::serve(listener, axum::Router::new().route_service("/mcp", service)).await?)
}

struct Peer {
    tools: Vec<Tool>,
    question: InputRequiredResult,
}

impl ServerHandler for Peer {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(self.tools.clone()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        if self.tools.iter().any(|tool| tool.name == request.name) {
            Ok(self.question.clone().into())
        } else {
            Err(ErrorData::invalid_params("no such tool", None))
        }
    }
}
