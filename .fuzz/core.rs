//! fixdeck has no library, so the fuzz targets build its `domain` folder themselves.
#![allow(dead_code, unused_imports, private_interfaces)]

#[path = "../src/domain/mod.rs"]
pub mod domain;

use domain::report::{self, Format, Reading, locate};
use domain::text::{Replacement, RepoPath, Text};

/// A BOM, every kind of line end, wide characters, Latin-1, a notebook, and nothing.
const FILES: [(&str, &[u8]); 4] = [
    (
        "a.py",
        "\u{feff}import os\r\n\tx = ('é😀', f'x')\r\u{2028}y = 1\n\nflask==0.5".as_bytes(),
    ),
    ("b.py", b"# caf\xe9\nimport os\n"),
    (
        "c.ipynb",
        include_bytes!("../fixtures/corpus/project/notebooks/analysis.ipynb"),
    ),
    ("d.js", b""),
];

/// Reads a report as a saved one, as a tool's own output, and as a coverage report.
pub fn place_everywhere(bytes: &[u8]) {
    place(|| Reading::detect(bytes.to_vec()).ok().flatten());
    // These readers treat a run of our own in another way.
    for format in [Format::Biome, Format::GoVet, Format::GoTest] {
        place(|| Reading::of_tool(format, bytes.to_vec(), &String::from_utf8_lossy(bytes)).ok());
    }
    let names = FILES.map(|(path, _)| RepoPath::new(path).unwrap());
    let _ = report::coverage::read(bytes, &names.into(), "/r", "");
}

/// Places all that a report holds in each file, whichever file it names.
fn place(read: impl Fn() -> Option<Reading>) {
    for (path, content) in FILES {
        let (path, text) = (RepoPath::new(path).unwrap(), Text::new(content));
        let Some(reading) = read() else {
            return;
        };
        let files = [(path.clone(), text.clone())];
        let names = std::collections::BTreeSet::from([path.clone()]);
        let mut resolver = report::paths::Resolver::foreign(&names, "/r", "");
        for mut part in reading.flatten() {
            resolver.learn(part.findings.iter().map(|finding| finding.path.as_str()));
            for finding in &part.findings {
                let _ = resolver.resolve(&finding.path);
            }
            part.findings
                .extend(part.advisories.iter().flat_map(|one| one.findings(&files)));
            let only_in_cells = part.findings.iter().all(|finding| finding.cell.is_some());
            for signal in locate::signals("t", &path, &text, part.findings, &mut Default::default())
            {
                assert!(signal.span.start <= signal.span.end && signal.span.end <= content.len());
                let Some(fix) = signal.fix else { continue };
                let fixed = Replacement::apply(&text, &fix.replacements);
                if only_in_cells {
                    serde_json::from_slice::<serde_json::Value>(fixed.bytes())
                        .expect("the notebook stays JSON");
                }
            }
        }
    }
}
