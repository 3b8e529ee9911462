//! Holds the layering that docs/architecture.md describes and `src/main.rs` lists.

use std::{collections::HashMap, path::Path};

use crate::support::files_in;

#[test]
fn a_module_imports_only_from_its_own_layer_and_those_above() {
    let files = files_in(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"));
    let main = String::from_utf8_lossy(&files["main.rs"]);
    let paragraphs = main
        .split("\n\n")
        .filter(|paragraph| paragraph.contains("\nmod "));
    let modules = |(layer, paragraph): (usize, &str)| {
        paragraph
            .lines()
            .filter_map(|line| {
                Some((
                    line.strip_prefix("mod ")?.trim_end_matches(';').to_owned(),
                    layer,
                ))
            })
            .collect::<Vec<_>>()
    };
    let layers: HashMap<String, usize> = paragraphs.enumerate().flat_map(modules).collect();
    assert_eq!(
        (layers["text"], layers["git"], layers["scan"], layers["tui"]),
        (0, 1, 2, 3)
    );
    let imported = regex::Regex::new(r"(?m)crate::(\w+)|^use crate::\{((?s:.*?))\};").unwrap();
    let nested = regex::Regex::new(r"\{[^{}]*\}").unwrap();
    let outside =
        regex::Regex::new(r"\b(tokio|ratatui|jiff|std::(fs|process|env|time|net))\b").unwrap();
    for (path, bytes) in files
        .iter()
        .filter(|(path, _)| path.ends_with(".rs") && *path != "main.rs")
    {
        let (source, own) = (
            String::from_utf8_lossy(bytes),
            layers[path.split(['/', '.']).next().unwrap()],
        );
        for found in imported.captures_iter(&source) {
            let names = (0..3).fold(
                found.get(1).or(found.get(2)).unwrap().as_str().to_owned(),
                |names, _| nested.replace_all(&names, "").into(),
            );
            for name in names
                .split(',')
                .filter_map(|name| name.trim().split("::").next())
                .filter(|name| !name.is_empty())
            {
                assert!(layers[name] <= own, "{path} imports {name}");
            }
        }
        assert!(
            own > 0 || !outside.is_match(&source),
            "{path} is in the core, and reaches outside"
        );
    }
}
