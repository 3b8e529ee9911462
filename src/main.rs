//! fixdeck turns a backlog of findings into one pull request that a person has read.
//!
//! docs/architecture.md is the map. A module imports only from its own layer and those above it.

// Core: no I/O, clock, tokio or ratatui.
mod context;
mod edit;
mod escalation;
mod ledger;
mod pull;
mod report;
mod signal;
mod text;
mod triage;
mod usage;
mod verdict;

// Adapters: one outside system each.
mod agent;
mod bundle;
mod config;
mod forge;
mod git;
mod llm;
mod log;
mod process;
mod scratch;
mod store;
mod tool;

// Workflows: commands in, events out.
mod assist;
mod carry;
mod check;
mod demo;
mod escalate;
mod events;
mod explain;
mod fix;
mod plan;
mod publish;
mod review;
mod scan;
mod settle;
mod upkeep;
mod verify;
mod workspace;

// Fronts: no product rules.
mod cli;
mod mcp;
mod serve;
mod tui;

fn main() -> std::process::ExitCode {
    cli::main()
}
