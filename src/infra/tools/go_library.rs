//! Reads what the installed Go knows of its standard library's history.

use std::{fs, path::Path};

use regex::regex;

use super::Tool;
use crate::domain::verdict::go_version::StandardLibrary;

impl Tool {
    /// `None` if this tool is no `go` command, or that has no such lists.
    pub async fn go_library(&self) -> Option<StandardLibrary> {
        if self.spec.command.first()? != "go" {
            return None;
        }
        let mut job = self.job(self.program.as_ref()?, &self.programs.root, "");
        job.command.args(["env", "GOROOT"]);
        let printed = job.run().await.ok()?.stdout;
        let folder = Path::new(String::from_utf8_lossy(&printed).trim()).join("api");
        let mut library = StandardLibrary::default();
        for entry in fs::read_dir(folder).ok()?.flatten() {
            let name = entry.file_name().to_string_lossy().into_owned();
            if let Some(found) = regex!(r"^go1(?:\.(\d+))?\.txt$").captures(&name) {
                let minor = found.get(1).map_or("0", |digits| digits.as_str());
                library.add(minor.parse().ok()?, &fs::read_to_string(entry.path()).ok()?);
            }
        }
        Some(library)
    }
}
