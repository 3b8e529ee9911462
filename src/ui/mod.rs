//! The ways in: the command line, the workbench, MCP and webhooks. No product rule lives here.

pub mod cli;
pub mod mcp;
pub mod tui;
pub mod webhook;
