//! Drives the real binary, with real git and real linters. Models, GitHub and GitLab are loopback fakes.

#[cfg(unix)]
mod agents;
#[cfg(unix)]
mod bundles;
#[cfg(unix)]
mod campaign;
#[cfg(unix)]
mod delivery;
#[cfg(unix)]
mod edits;
#[cfg(unix)]
mod escalation;
#[cfg(unix)]
mod evidence;
#[cfg(unix)]
mod faults;
#[cfg(unix)]
mod languages;
#[cfg(unix)]
mod layers;
#[cfg(unix)]
mod mcp;
#[cfg(unix)]
mod models;
mod portable;
#[cfg(unix)]
mod project;
#[cfg(unix)]
mod prompts;
#[cfg(unix)]
mod publish;
#[cfg(unix)]
mod pulls;
#[cfg(unix)]
mod reports;
#[cfg(unix)]
mod settings;
#[cfg(unix)]
mod support;
#[cfg(unix)]
mod upkeep;
#[cfg(unix)]
mod verdicts;
#[cfg(unix)]
mod workbench;
