//! Where tools depart from the formats that they share, or leave open what those do not settle.

use crate::domain::text::Column;

pub struct Quirks {
    /// What its columns count.
    pub unit: fn(usize) -> Column,
    /// Whether its SARIF declares another unit than that.
    pub declares_wrong_unit: bool,
    /// Whether U+2028 and U+2029 end a line for it.
    pub counts_script_lines: bool,
    /// Whether its SARIF has no list of results when all is well. To others that means a failed run.
    pub omits_empty_results: bool,
    pub fixes: Fixes,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Fixes {
    AsTheFormatSays,
    /// The region is the match, and the text is all of the lines that hold it.
    WholeLines,
    /// Old versions put their advice where the new code belongs. Those give no severity.
    OnlyBesideASeverity,
}

const CHARS: Quirks = Quirks {
    unit: Column::Chars,
    declares_wrong_unit: false,
    counts_script_lines: false,
    omits_empty_results: false,
    fixes: Fixes::AsTheFormatSays,
};
const BYTES: Quirks = Quirks {
    unit: Column::Utf8,
    ..CHARS
};

pub fn of(tool: &str) -> Option<Quirks> {
    Some(match tool {
        "ruff" | "shellcheck" | "ty" => CHARS,
        "pylint" | "bandit" | "golangci-lint" | "go-vet" => BYTES,
        "staticcheck" => Quirks {
            omits_empty_results: true,
            ..BYTES
        },
        "flake8" => Quirks {
            unit: Column::Near,
            ..CHARS
        },
        "mypy" => Quirks {
            unit: Column::AsciiOnly,
            ..CHARS
        },
        "pyright" | "basedpyright" => Quirks {
            unit: Column::Utf16,
            ..CHARS
        },
        "eslint" | "tsc" => Quirks {
            unit: Column::Utf16,
            counts_script_lines: true,
            ..CHARS
        },
        "biome" => Quirks {
            fixes: Fixes::OnlyBesideASeverity,
            ..CHARS
        },
        "oxlint" => Quirks {
            declares_wrong_unit: true,
            ..BYTES
        },
        "semgrep" | "opengrep" => Quirks {
            fixes: Fixes::WholeLines,
            ..BYTES
        },
        _ => return None,
    })
}
