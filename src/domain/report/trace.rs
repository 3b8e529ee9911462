//! Places a failed test by its stack trace.

use regex::regex;

use super::raw::{Position, RawFinding};
use crate::domain::signal::{Kind, Severity};
use crate::domain::text::Column;

/// The files and lines that a trace names, in its order, without those of libraries.
pub fn frames(trace: &str) -> impl Iterator<Item = (&str, usize)> {
    let frame = regex!(
        r#"(?mx)
          ^\s*File\ "([^"]+)",\ line\ (\d+)                               # Python
        | ^\s*at\ .*(?:,|\ in)\ (.+?\.\w+):\ ?(?:line\ )?(\d+)\s*$        # PowerShell, .NET
        | ^\s*at\ .*\((?:file://)?(.+?\.\w+):(\d+)(?::\d+)?\)             # JavaScript, Java
        | (?:^\s*(?:at|❯)|panicked\ at)\ (?:file://)?(\S+\.\w+):(\d+)     # JavaScript, Rust
        | ^\s*((?:[A-Za-z]:)?[^\s:>][^:\n]*\.[A-Za-z]\w*):(\d+)(?::|\s*$) # pytest, Go
        "#
    );
    let library = regex!(
        r"(site|dist)-packages|node_modules|[/\\][Ll]ib[/\\](python|importlib)|^node:|^/rustc/|^E\s"
    );
    frame.captures_iter(trace).filter_map(move |found| {
        let mut groups = found.iter().skip(1).flatten().map(|group| group.as_str());
        let path = groups.next()?;
        let line = groups.next()?.parse().ok()?;
        if library.is_match(path) {
            return None;
        }
        Some((path, line))
    })
}

/// The line of the first frame in a file.
pub fn line_in(trace: &str, file: &str) -> Option<usize> {
    let file = file.replace('\\', "/");
    let is_it = |path: &str| {
        let path = path.replace('\\', "/");
        path.ends_with(&file) || file.ends_with(&format!("/{path}"))
    };
    frames(trace)
        .find(|(path, _)| is_it(path))
        .map(|(_, line)| line)
}

/// The first line of its message is the test's name, by which a later run is asked about it.
pub fn failure(
    tool: &'static str,
    test: &str,
    message: &str,
    path: &str,
    line: Option<usize>,
) -> RawFinding {
    RawFinding {
        tool: tool.into(),
        path: path.to_owned(),
        kind: Kind::Test,
        severity: Severity::High,
        rule: "test-failure".into(),
        message: format!("{test}\n{message}"),
        start: line.map(|line| Position::At(line, Column::Unknown)),
        ..RawFinding::default()
    }
}
