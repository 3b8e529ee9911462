//! The outside world, one system in each module.

pub mod agent;
pub mod bundle;
pub mod config;
pub mod forge;
pub mod fs;
pub mod git;
pub mod llm;
pub mod log;
pub mod process;
pub mod scratch;
pub mod store;
pub mod tools;
pub mod wait;
