//! Burning a backlog down, and keeping it down.

mod adopt;
mod audit;
mod baseline;
mod shipped;
mod split;
mod workbench;

use crate::support::Repo;

const UNUSED: &str = "import os\n\nX = 1\n";
const FORMAT: &str = "def g(a):\n    return \"{}!\".format(a)\n";
const BARE: &str = "def f(a):\n    try:\n        return int(a)\n    except:\n        return 0\n";
const CONFIG: (&str, &str) = (
    "ruff.toml",
    "target-version = 'py311'\n[lint]\nselect = ['F', 'UP032', 'E722']\n",
);

/// A repository with these files, in which ruff is the only tool.
fn project(files: &[(&str, &str)]) -> Repo {
    let repo = Repo::new(&[&[CONFIG], files].concat());
    repo.configure("scan.extras = false");
    repo
}

fn approved(files: &[(&str, &str)]) -> Repo {
    let repo = project(files);
    repo.run("fix --no-llm --approve verified").exits(0);
    repo
}

impl Repo {
    fn change(&self, files: &[(&str, &str)]) {
        for (path, content) in files {
            self.write(path, content);
        }
        self.commit();
    }

    fn with_baseline(self) -> Self {
        self.run("baseline").exits(0);
        self.commit();
        self.git("push -q origin main");
        self
    }

    /// The baseline's entries, up to their rules.
    fn entries(&self) -> Vec<String> {
        let content = self.read("fixdeck.baseline");
        let lines = content
            .lines()
            .filter(|line| !line.is_empty() && !line.starts_with('#'));
        let start = regex::regex!(r"^.*?: \S+ [\w:-]*\w");
        lines
            .map(|line| start.find(line).unwrap().as_str().to_owned())
            .collect()
    }
}
