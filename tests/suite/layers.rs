//! Holds the import rules that docs/architecture.md describes.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use regex::regex;

use crate::support::files_in;

/// A module imports only those that are listed before it.
const ORDER: [(&str, &str); 4] = [
    (
        "domain",
        "id text language names rules signal edit report baseline llm verdict backlog triage \
         adopt escalation split audit review",
    ),
    (
        "infra",
        "log wait fs process git config store scratch bundle agent tools llm forge",
    ),
    (
        "app",
        "events checker adoptions workspace explain baseline verify carry scan plan approve \
         suppress fix adopt publish audit review escalation setup assistant",
    ),
    ("ui", "tui mcp webhook cli"),
];

/// The text of each module, by its path: `domain::text`, `domain::text::diff`.
fn modules() -> BTreeMap<String, String> {
    let mut modules = BTreeMap::new();
    for (file, bytes) in files_in(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src")) {
        if let Some(name) = file.strip_suffix(".rs") {
            let name = name.trim_end_matches("/mod").replace('/', "::");
            modules.insert(name, String::from_utf8(bytes).unwrap());
        }
    }
    modules.remove("main");
    modules
}

fn parent(module: &str) -> &str {
    module.rsplit_once("::").map_or("", |(parent, _)| parent)
}

fn is_within(module: &str, folder: &str) -> bool {
    module == folder || module.starts_with(&format!("{folder}::"))
}

/// The modules that a module names, through `crate::` or `super::`.
fn imports(module: &str, all: &BTreeMap<String, String>) -> BTreeSet<String> {
    let product = all[module].split("\nmod tests {").next().unwrap();
    let mut imported = BTreeSet::new();
    for found in regex!(r"\b((?:crate|super)::(?:\w+::)*)(\w+|\{[^;]*\})").captures_iter(product) {
        for name in found[2].trim_matches(['{', '}']).split(',') {
            let mut path = module.to_owned();
            for part in format!("{}{}", &found[1], name.trim()).split("::") {
                path = match part {
                    "crate" => String::new(),
                    "super" => parent(&path).to_owned(),
                    _ if path.is_empty() => part.to_owned(),
                    _ => format!("{path}::{part}"),
                };
            }
            while !path.is_empty() && !all.contains_key(&path) {
                path = parent(&path).to_owned();
            }
            assert!(!path.is_empty(), "{module}: cannot read {}", &found[0]);
            imported.insert(path);
        }
    }
    imported
}

/// The folder that holds a module's file.
fn folder<'a>(module: &'a str, all: &BTreeMap<String, String>) -> &'a str {
    if all.keys().any(|other| parent(other) == module) {
        module
    } else {
        parent(module)
    }
}

#[test]
fn a_module_imports_only_those_listed_before_it() {
    let mut listed = Vec::new();
    for (layer, names) in ORDER {
        listed.extend(names.split(' ').map(|name| format!("{layer}::{name}")));
    }
    let rank = |module: &str| {
        let rank = listed.iter().position(|top| is_within(module, top));
        rank.unwrap_or_else(|| panic!("add {module} to ORDER"))
    };
    let all = modules();
    for module in all.keys().filter(|module| module.contains("::")) {
        for imported in imports(module, &all) {
            assert!(
                rank(&imported) <= rank(module),
                "{module} imports {imported}"
            );
        }
    }
}

#[test]
fn no_circle_of_imports_crosses_a_folder() {
    let all = modules();
    let mut graph = BTreeMap::new();
    for (module, text) in &all {
        let mut imported = imports(module, &all);
        // A module names its children with no `crate::` or `super::`.
        for found in regex!(r"(?:^|[^:\w])(?:self::)?((?:[a-z_0-9]+::)+)").captures_iter(text) {
            let mut path = module.clone();
            for part in found[1].split_terminator("::") {
                path = format!("{path}::{part}");
                if all.contains_key(&path) {
                    imported.insert(path.clone());
                }
            }
        }
        graph.insert(module, imported);
    }
    let mut circles = Vec::new();
    for (start, imported) in &graph {
        for first in imported {
            if folder(first, &all) == folder(start, &all) {
                continue;
            }
            let mut seen = BTreeSet::new();
            let mut waiting = vec![first];
            while let Some(module) = waiting.pop() {
                if seen.insert(module) {
                    waiting.extend(&graph[module]);
                }
            }
            if seen.contains(start) {
                circles.push(format!("{start} imports {first}, which leads back to it"));
            }
        }
    }
    assert!(circles.is_empty(), "{}", circles.join("\n"));
}

#[test]
fn the_domain_reaches_nothing_outside() {
    let outside = regex!(r"\b((tokio|ratatui|jiff)::|std::(fs|process|env|time|net))");
    for (module, text) in modules() {
        if is_within(&module, "domain") {
            assert_eq!(outside.find(&text), None, "{module}");
        }
    }
}

#[test]
fn the_map_names_every_module() {
    let map = include_str!("../../docs/architecture.md");
    let tree = map.split("```text").nth(1).unwrap();
    let tree = tree.split("```").next().unwrap();
    let mut named = Vec::new();
    for line in regex!(r"(?m)^(?:  )?(\w+)(?:/|\.rs)").captures_iter(tree) {
        named.push(line[1].to_owned());
    }
    let mut listed = Vec::new();
    for (layer, names) in ORDER {
        listed.push(layer);
        listed.extend(names.split(' '));
    }
    assert_eq!(named, listed);
}
