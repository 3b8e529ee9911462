//! The data and its rules, with no I/O, clock, tokio or ratatui.

pub mod backlog;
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
pub mod text;
pub mod triage;
pub mod verdict;
