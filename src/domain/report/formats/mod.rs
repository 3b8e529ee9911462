//! A file for each report format, and the list of them.

mod bandit;
mod biome;
mod biome_text;
mod cargo_test;
mod checkstyle;
mod clippy;
mod eslint;
mod github;
mod gitlab;
mod go_test;
mod go_text;
mod go_vet;
mod golangci;
mod jest;
mod junit;
mod lines;
mod mypy;
mod nunit;
mod oxlint;
pub mod pattern;
mod pip_audit;
mod psscriptanalyzer;
mod pydocstyle;
mod pylint;
mod pyright;
mod pytest;
mod rdjson;
mod rewrite;
mod ruff;
mod rustc_text;
mod rustfmt;
pub mod sarif;
mod semgrep;
mod shellcheck;
mod staticcheck;
pub mod test_summary;
mod unified;

use serde::{Deserialize, Serialize};

use super::reader::Reader;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Format {
    /// Detected from the content, as a saved report's is.
    Auto,
    Ruff,
    Diff,
    Mypy,
    Pydocstyle,
    Bandit,
    Pylint,
    Eslint,
    Shellcheck,
    Clippy,
    Rustfmt,
    PipAudit,
    Psscriptanalyzer,
    Sarif,
    Rdjson,
    Checkstyle,
    Gitlab,
    /// `file:line:column: message` and its dialects, and GitHub annotations.
    #[serde(alias = "text", alias = "github", alias = "flake8", alias = "tsc")]
    Lines,
    Junit,
    Nunit,
    CargoTest,
    Biome,
    Oxlint,
    Pyright,
    Semgrep,
    GoVet,
    GolangciLint,
    GoTest,
    /// The JSON of jest, and of vitest.
    Jest,
    /// The tool rewrites the files, and the difference is its report.
    Rewrite,
    /// Nothing but the exit status is read.
    ExitCode,
}

/// Each reader with its name in the settings, if it has one. Readers of one kind try a saved report
/// in this order.
pub const FORMATS: &[(Option<Format>, Reader)] = &[
    (Some(Format::Junit), junit::READER),
    (Some(Format::Nunit), nunit::READER),
    (Some(Format::Checkstyle), checkstyle::READER),
    (None, pytest::READER),
    (Some(Format::Diff), unified::READER),
    (Some(Format::Rustfmt), rustfmt::READER),
    (None, rustc_text::READER),
    (None, biome_text::READER),
    (None, oxlint::TEXT_READER),
    (None, pyright::TEXT_READER),
    (None, semgrep::TEXT_READER),
    (Some(Format::GoVet), go_vet::READER),
    (Some(Format::GoTest), go_test::READER),
    (None, go_text::READER),
    (Some(Format::Biome), biome::RUN_READER),
    (Some(Format::Sarif), sarif::READER),
    (None, biome::READER),
    (Some(Format::Oxlint), oxlint::READER),
    (Some(Format::Pyright), pyright::READER),
    (Some(Format::Semgrep), semgrep::READER),
    (Some(Format::GolangciLint), golangci::READER),
    (None, staticcheck::READER),
    (Some(Format::Jest), jest::READER),
    (Some(Format::Ruff), ruff::READER),
    (Some(Format::Mypy), mypy::READER),
    (Some(Format::Clippy), clippy::READER),
    (Some(Format::Bandit), bandit::READER),
    (Some(Format::Eslint), eslint::READER),
    (Some(Format::Pylint), pylint::READER),
    (Some(Format::Shellcheck), shellcheck::READER),
    (Some(Format::PipAudit), pip_audit::READER),
    (Some(Format::Psscriptanalyzer), psscriptanalyzer::READER),
    (Some(Format::Rdjson), rdjson::READER),
    (Some(Format::Gitlab), gitlab::READER),
    (Some(Format::Pydocstyle), pydocstyle::READER),
    (Some(Format::Lines), lines::READER),
    (Some(Format::CargoTest), cargo_test::READER),
    (Some(Format::Rewrite), rewrite::READER),
];
