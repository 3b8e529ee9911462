//! Go files that are for another platform, or for a build tag.

use regex::regex;

use super::Platform;
use crate::domain::language::syntax::Syntax;

pub fn doubt(file: &Syntax, platform: Platform) -> Option<String> {
    let path = &file.path;
    let by_name = regex!(
        r"(?x) (?:_(aix|android|darwin|dragonfly|freebsd|illumos|ios|js|linux|netbsd|openbsd|plan9|solaris|wasip1|windows|zos))?
        (?:_(386|amd64|arm|arm64|loong64|mips\w*|ppc64(?:le)?|riscv64|s390x|wasm))? (?:_test)? \.go$"
    );
    let found = by_name.captures(path.file_name())?;
    let mut constraints: Vec<&str> = found
        .iter()
        .skip(1)
        .flatten()
        .map(|tag| tag.as_str())
        .collect();
    let source = file.source(file.root());
    let top = source.split("\npackage ").next().unwrap_or_default();
    let written = regex!(r"(?m)^//go:build (.+)").captures(top);
    constraints.extend(written.as_ref().map(|found| found[1].trim()));
    let unmet = constraints
        .into_iter()
        .find(|constraint| !holds(constraint, platform))?;
    Some(format!(
        "{path} is built only for `{unmet}`, so no tool here has compiled it"
    ))
}

/// Works from the inside out, with `1` and `0` for what is known.
fn holds(constraint: &str, platform: Platform) -> bool {
    let digit = |is_true: bool| if is_true { "1" } else { "0" };
    let tags = regex!(r"[\w.]+").replace_all(constraint, |tag: &regex::Captures| {
        digit(is_set(&tag[0], platform))
    });
    let flat = |terms: &str| {
        let is_true =
            |term: &str| term.ends_with('1') == term.matches('!').count().is_multiple_of(2);
        terms
            .split("||")
            .any(|all| all.split("&&").map(str::trim).all(is_true))
    };
    let mut rest = tags.into_owned();
    while let Some(inner) = regex!(r"\(([^()]*)\)").captures(&rest) {
        let range = inner.get_match().range();
        let value = digit(flat(&inner[1]));
        rest.replace_range(range, value);
    }
    flat(&rest)
}

fn is_set(tag: &str, platform: Platform) -> bool {
    let own = match tag {
        "darwin" => "macos",
        "amd64" => "x86_64",
        "arm64" => "aarch64",
        "386" => "x86",
        other => other,
    };
    [platform.os, platform.arch, platform.family, "gc", "cgo"].contains(&own)
        || tag.starts_with("go1.")
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_constraint_is_read_as_go_reads_it() {
        let platform = super::Platform {
            os: "linux",
            arch: "x86_64",
            family: "unix",
        };
        let holds = |constraint| super::holds(constraint, platform);
        assert!(holds("go1.21 && !(plan9 || tools) || js"));
        assert!(holds("unix && amd64"));
        assert!(!holds("gc && (integration || !go1.1)"));
    }
}
