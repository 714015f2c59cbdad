//! The least that an author writes on rmcp.

use rmcp::handler::server::wrapper::Parameters;
use rmcp::{ServiceExt, schemars, tool, tool_router};

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Word {
    word: String,
}

#[derive(Clone)]
struct Minimal;

#[tool_router(server_handler)]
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

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    Minimal.serve(rmcp::transport::stdio()).await?.waiting().await?;
    Ok(())
}
