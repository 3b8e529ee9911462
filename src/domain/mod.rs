//! The data and its rules, with no I/O, clock, tokio or ratatui.

pub mod adopt;
pub mod audit;
pub mod backlog;
pub mod baseline;
pub mod edit;
pub mod escalation;
pub mod id;
pub mod language;
pub mod llm;
pub mod names;
pub mod report;
pub mod review;
pub mod rules;
pub mod signal;
pub mod split;
pub mod text;
pub mod triage;
pub mod verdict;
