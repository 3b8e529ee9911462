//! `pip-audit --format json`. It names packages and no files.

use serde::Deserialize;

use crate::domain::report::advisory::{Advisory, Vulnerability};
use crate::domain::report::json;
use crate::domain::report::raw::Report;
use crate::domain::report::reader::{JsonReader, Reader};

pub const READER: Reader = Reader::Json(JsonReader::new(
    &[
        &["dependencies", "fixes"],
        &["name", "vulns"],
        &["name", "skip_reason"],
    ],
    read,
));

#[derive(Deserialize)]
struct Dependency {
    name: String,
    #[serde(default)]
    version: String,
    #[serde(default)]
    vulns: Vec<Vulnerability>,
    skip_reason: Option<String>,
}

fn read(record: &str, report: &mut Report) -> serde_json::Result<()> {
    for dependency in json::entries::<Dependency>(record, "dependencies")? {
        if let Some(reason) = dependency.skip_reason {
            let name = dependency.name;
            report
                .notes
                .push(format!("{name} was not audited: {reason}"));
        } else if !dependency.vulns.is_empty() {
            report.advisories.push(Advisory {
                name: dependency.name.trim().to_owned(),
                version: dependency.version.trim().to_owned(),
                vulnerabilities: dependency.vulns,
            });
        }
    }
    Ok(())
}
