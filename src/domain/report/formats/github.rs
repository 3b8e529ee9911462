//! GitHub's workflow commands: `::error file=a.py,line=1,col=2,title=Rule::message`.

use regex::regex;

use super::ruff;
use crate::domain::report::producer::{CommonFinding, Producer};
use crate::domain::report::raw::RawFinding;
use crate::domain::text::Column;

/// `None` for any other line, and for an annotation of no file.
pub fn finding(line: &str) -> Option<RawFinding> {
    let command = regex!(r"(?i)^::(error|warning|notice)\s+(.*?)::(.*)$").captures(line)?;
    let property = |wanted: &[&str]| {
        let mut pairs = command[2]
            .split(',')
            .filter_map(|pair| pair.split_once('='));
        let (_, value) = pairs.find(|(key, _)| wanted.contains(&&*key.trim().to_lowercase()))?;
        Some(unescaped(value.trim()))
    };
    let number = |names: &[&str]| property(names)?.parse().ok();
    let path = property(&["file"])?;
    let title = property(&["title"]).unwrap_or_default();
    let (producer, rule) = match regex!(r"^([\w-]+) ?\((.+)\)$").captures(&title) {
        Some(both) if Producer::of_rule(&title) == Producer::unnamed() => {
            (Producer::named(&both[1]), both[2].to_owned())
        }
        None if title == "oxlint" => (Producer::named(&title), String::new()),
        _ => (Producer::of_rule(&title), title.clone()),
    };
    let message = unescaped(&command[3]);
    let mut entry = CommonFinding {
        path: &path,
        rule: Some(&rule),
        message: &message,
        level: Some(&command[1]),
        start: (number(&["line"]), number(&["col", "column"])),
        end: (number(&["endline"]), number(&["endcolumn", "endcol"])),
    };
    // Ruff repeats the place in the message, and has the column of a long span only there.
    let repeated = regex!(r"^.+?:\d+:(\d+): \S+ (.*)").captures(&message);
    if let Some(repeated) = repeated
        && matches!(&*producer.name(), "ruff" | "ty")
    {
        entry.start.1 = repeated[1].parse().ok();
        entry.message = repeated.get(2)?.as_str();
    }
    if producer.name() == "oxlint"
        && let Some(place) = regex!(r"^.+?:\d+:\d+: ").find(&message)
    {
        entry.message = &message[place.end()..];
    }
    let mut finding = producer.finding(entry, Column::Near);
    ruff::unplace_in_notebook(&mut finding);
    Some(finding)
}

fn unescaped(text: &str) -> String {
    let code = |found: &regex::Captures| {
        char::from(u8::from_str_radix(&found[1], 16).unwrap_or(b'%')).to_string()
    };
    regex!("(?i)%(0A|0D|3A|2C|25)")
        .replace_all(text, code)
        .into_owned()
}
