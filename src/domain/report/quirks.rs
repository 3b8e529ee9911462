//! Where tools depart from the formats that they share, or leave open what those do not settle.

use crate::domain::text::Column;

pub struct Quirks {
    /// What its columns count.
    pub unit: fn(usize) -> Column,
    /// Whether its SARIF declares another unit than that.
    pub declares_wrong_unit: bool,
    /// Whether U+2028 and U+2029 end a line for it.
    pub counts_script_lines: bool,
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
    fixes: Fixes::AsTheFormatSays,
};
const BYTES: Quirks = Quirks {
    unit: Column::Utf8,
    ..CHARS
};

pub fn of(tool: &str) -> Option<Quirks> {
    Some(match tool {
        "ruff" | "shellcheck" | "ty" => CHARS,
        "pylint" | "bandit" | "staticcheck" | "golangci-lint" | "go-vet" => BYTES,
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
