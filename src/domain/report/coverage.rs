//! Coverage reports in the lcov and Cobertura formats, and Go's profiles.

use std::collections::{BTreeMap, BTreeSet};

use regex::regex;

use super::paths::Resolver;
use super::xml::{self, Element};
use crate::domain::signal::coverage::{Coverage, FileCoverage};
use crate::domain::text::RepoPath;

/// The tests ran in `folder`, below `root`. Files outside the repository are passed over.
pub fn read(
    bytes: &[u8],
    files: &BTreeSet<RepoPath>,
    root: &str,
    folder: &str,
) -> Result<Coverage, String> {
    let bytes = super::decode(bytes);
    let text = String::from_utf8_lossy(&bytes);
    let text = text.trim_start_matches('\u{feff}').trim();
    let named = if text.starts_with('<') {
        cobertura(&xml::parse(text)?.0)?
    } else if text.starts_with("mode: ") {
        go_profile(text)?
    } else {
        lcov(text)?
    };
    let resolver = Resolver::foreign(files, root, folder);
    let mut coverage = Coverage::default();
    for (names, lines) in named {
        let Some(path) = names.iter().find_map(|name| resolver.resolve(name).ok()) else {
            continue;
        };
        let file: &mut FileCoverage = coverage.files.entry(path).or_default();
        for (line, runs) in lines {
            file.add(line, runs);
        }
    }
    if coverage.files.is_empty() {
        return Err("it names no file of this repository".into());
    }
    Ok(coverage)
}

/// The paths that a file may have, and how often each 0-based line of it ran.
type Named = (Vec<String>, Vec<(usize, u32)>);

fn line_and_runs(line: &str, runs: &str) -> Option<(usize, u32)> {
    let line = line.trim().parse::<usize>().ok()?.checked_sub(1)?;
    let runs = runs.trim().parse::<f64>().ok()?;
    Some((line, runs as u32))
}

fn lcov(text: &str) -> Result<Vec<Named>, String> {
    let mut files: Vec<Named> = Vec::new();
    for line in text.split(['\n', '\r']).map(str::trim) {
        if let Some(path) = line.strip_prefix("SF:") {
            files.push((vec![path.to_owned()], Vec::new()));
        } else if let Some((fields, (_, lines))) = line.strip_prefix("DA:").zip(files.last_mut()) {
            let mut fields = fields.split(',');
            let entry = fields.next().zip(fields.next());
            let entry = entry.and_then(|(line, runs)| line_and_runs(line, runs));
            lines.push(entry.ok_or_else(|| format!("{line:?} is no line of lcov"))?);
        }
    }
    if files.is_empty() {
        return Err("it is neither lcov nor Cobertura".into());
    }
    if !text.ends_with("end_of_record") {
        return Err("it is cut off".into());
    }
    Ok(files)
}

/// A profile counts blocks, once for each package whose tests ran.
fn go_profile(text: &str) -> Result<Vec<Named>, String> {
    const MAX_BLOCK_LINES: usize = 10_000;
    let row = regex!(r"^(.+):(\d{1,7})\.(\d{1,7}),(\d{1,7})\.\d+ \d+ (\d+)$");
    let mut blocks: BTreeMap<(&str, [usize; 3]), u32> = BTreeMap::new();
    for line in text
        .lines()
        .map(str::trim)
        .filter(|line| !line.starts_with("mode: "))
    {
        let (_, [path, first, column, last, runs]) = row
            .captures(line)
            .ok_or_else(|| format!("{line:?} is no line of a Go profile"))?
            .extract();
        let place = [first, column, last].map(|number| number.parse().unwrap_or(0));
        let known = blocks.entry((path, place)).or_default();
        *known = known.saturating_add(runs.parse().unwrap_or(u32::MAX));
    }
    let mut files: BTreeMap<&str, BTreeMap<usize, u32>> = BTreeMap::new();
    for ((path, [first, _, last]), runs) in blocks {
        let lines = files.entry(path).or_default();
        for line in (first.max(1)..=last).take(MAX_BLOCK_LINES) {
            // A line that opens a block belongs to the one before, unless it holds all of it.
            let known = lines.entry(line - 1).or_insert(runs);
            if first == last {
                *known = runs.min(*known);
            }
        }
    }
    let named = |(path, lines): (&str, _)| (vec![path.to_owned()], Vec::from_iter(lines));
    Ok(files.into_iter().map(named).collect())
}

fn cobertura(root: &Element) -> Result<Vec<Named>, String> {
    if root.name != "coverage" {
        return Err("it is neither lcov nor Cobertura".into());
    }
    fn below<'a>(element: &'a Element, list: &str) -> impl Iterator<Item = &'a Element> + use<'a> {
        element
            .child(list)
            .into_iter()
            .flat_map(|list| &list.children)
    }
    let mut files = Vec::new();
    for class in below(root, "packages").flat_map(|package| below(package, "classes")) {
        let name = class.get("filename").unwrap_or_default();
        let mut names = Vec::new();
        for source in below(root, "sources") {
            names.push(format!("{}/{name}", source.text.trim()));
        }
        names.push(name.to_owned());
        let entry = |line: &Element| line_and_runs(line.get("number")?, line.get("hits")?);
        files.push((names, below(class, "lines").filter_map(entry).collect()));
    }
    Ok(files)
}
