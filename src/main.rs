mod context;
mod edit;
mod ledger;
mod report;
mod signal;
mod text;
mod triage;
mod verdict;

fn main() {}
