//! Drives the real binary, with real git and real linters. Models and GitHub are loopback fakes.
#![cfg(unix)]

mod edits;
mod layers;
mod models;
mod prompts;
mod publish;
mod reports;
mod settings;
mod support;
mod verdicts;
mod workbench;
