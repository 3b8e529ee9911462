//! Go code that needs a newer standard library than its module promises. The installed Go compiles
//! it, and go vet says nothing of a module for a version before 1.21.

use std::collections::{BTreeSet, HashMap};

use regex::regex;

use crate::domain::language::syntax::{self, Syntax};
use crate::domain::names::Sources;

/// The minor version that brought each `import/path.Name`.
#[derive(Default)]
pub struct StandardLibrary(HashMap<String, u32>);

impl StandardLibrary {
    /// Takes in one of the lists in Go's `api` folder.
    pub fn add(&mut self, minor: u32, list: &str) {
        let entry = regex!(r"(?m)^pkg ([\w/]+), (?:func|const|var|type) (\w+)");
        for found in entry.captures_iter(list) {
            let name = format!("{}.{}", &found[1], &found[2]);
            let first = self.0.entry(name).or_insert(minor);
            *first = minor.min(*first);
        }
    }
}

/// Why only a person can judge an edit, if that is so. `manifest` is the text of its `go.mod`.
pub fn doubt(
    before: &Syntax,
    after: &Syntax,
    manifest: &str,
    library: &StandardLibrary,
    sources: &Sources,
) -> Option<String> {
    let minor = |found: regex::Captures| found[1].parse::<u32>().ok();
    let promised = minor(regex!(r"(?m)^go 1\.(\d+)").captures(manifest)?)?;
    let source = after.source(after.root());
    let of_file = regex!(r"(?m)^//go:build go1\.(\d+)").captures(&source);
    let oldest = of_file.and_then(minor).unwrap_or(0).max(promised);
    for (name, written) in imported_names(after).difference(&imported_names(before)) {
        let Some(since) = library.0.get(name).filter(|since| **since > oldest) else {
            continue;
        };
        // Where all builds need it already, the promise is out of date.
        let is_in_use = sources.mentioning(written).any(|(path, text)| {
            path.extension() == "go"
                && !regex::bytes::regex!(r"(?m)^//(go:| \+)build ").is_match(text.bytes())
        });
        if !is_in_use {
            return Some(format!(
                "in {} it uses `{written}`, which came with Go 1.{since}, and go.mod says 1.{promised}",
                after.path
            ));
        }
    }
    None
}

/// Each as `import/path.Name`, and as it is written.
fn imported_names(file: &Syntax) -> BTreeSet<(String, String)> {
    let mut packages = HashMap::new();
    let mut names = BTreeSet::new();
    for node in syntax::descendants(file.root()) {
        match node.kind() {
            "import_spec" => {
                let spec = regex!(r#"^(?:(\w+)\s+)?"((?:[^"]*?/)??([^"/]+)(?:/v\d+)?)""#);
                if let Some(found) = spec.captures(&file.source(node)) {
                    let name = found.get(1).map_or(&found[3], |alias| alias.as_str());
                    packages.insert(name.to_owned(), found[2].to_owned());
                }
            }
            "selector_expression" | "qualified_type" if node.byte_range().len() < 100 => {
                let written = file.source(node);
                if let Some((package, name)) = written.split_once('.')
                    && let Some(path) = packages.get(package)
                {
                    names.insert((format!("{path}.{name}"), written.clone()));
                }
            }
            _ => {}
        }
    }
    names
}
