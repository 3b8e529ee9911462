//! A tool that rewrites its files. The difference is its report, so only its errors are read.

use regex::regex;

use crate::domain::report::raw::Report;
use crate::domain::report::reader::{Origin, Reader, TextReader, note_unread};

pub const READER: Reader = Reader::Text(TextReader { turn: None, read });

fn read(rest: &mut Vec<u8>, origin: Origin, report: &mut Report) -> Result<bool, String> {
    let unread = regex!(
        r"(?mR)^(?:error: cannot (?:format|parse):? (.+?\.pyi?)\W+|\[error\] (.+?): \w*Error: )(.*)$"
    );
    note_unread(unread, origin.stderr, "cannot parse it: ", report);
    let by_biome = regex!(r"(?m)^(.+?):\d+:\d+ parse ━+\s+\S (.*)$");
    note_unread(by_biome, origin.stderr, "cannot parse it: ", report);
    if regex!(r"(?m)^(configuration|flags/\w+|internalError\S*) ━").is_match(origin.stderr) {
        report.fail("it cannot run with its configuration");
    }
    rest.clear();
    Ok(true)
}
