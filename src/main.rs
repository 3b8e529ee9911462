mod check;
mod config;
mod context;
mod demo;
mod edit;
mod events;
mod fix;
mod forge;
mod git;
mod ledger;
mod llm;
mod plan;
mod process;
mod publish;
mod report;
mod scan;
mod scratch;
mod settle;
mod signal;
mod store;
mod text;
mod tool;
mod triage;
mod verdict;
mod verify;
mod workspace;

fn main() {}
