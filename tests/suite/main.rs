//! Drives the real binary, with real git and real linters. Models, GitHub and GitLab are loopback fakes.
#![cfg(unix)]

mod agents;
mod bundles;
mod delivery;
mod edits;
mod escalation;
mod evidence;
mod faults;
mod languages;
mod layers;
mod mcp;
mod models;
mod project;
mod prompts;
mod publish;
mod pulls;
mod reports;
mod settings;
mod support;
mod upkeep;
mod verdicts;
mod workbench;
