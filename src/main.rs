mod config;
mod context;
mod edit;
mod forge;
mod git;
mod ledger;
mod llm;
mod process;
mod report;
mod scratch;
mod signal;
mod store;
mod text;
mod tool;
mod triage;
mod verdict;

fn main() {}
