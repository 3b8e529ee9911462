//! fixdeck turns a backlog of findings into one pull request that a person has read.
//!
//! docs/architecture.md is the map. Imports go one way: `ui`, `app`, `infra`, `domain`.

mod app;
mod domain;
mod infra;
mod ui;

fn main() -> std::process::ExitCode {
    ui::cli::main()
}
