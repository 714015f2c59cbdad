//! Reference MCP server.
