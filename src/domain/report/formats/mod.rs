//! One reader for each report format.

pub mod bandit;
pub mod cargo_test;
pub mod checkstyle;
pub mod clippy;
pub mod eslint;
pub mod github;
pub mod gitlab;
pub mod junit;
pub mod lines;
pub mod mypy;
pub mod nunit;
pub mod pattern;
pub mod pip_audit;
pub mod psscriptanalyzer;
pub mod pydocstyle;
pub mod pylint;
pub mod pytest;
pub mod rdjson;
pub mod ruff;
pub mod rustfmt;
pub mod sarif;
pub mod shellcheck;
pub mod test_summary;
pub mod unified;
