//! A model's reply: as a review's fields, as a score, and as a fix that is spliced into a file.
#![no_main]

use std::sync::Arc;

use fixdeck_fuzz::domain::{
    language::syntax::Syntax,
    llm::{
        reply::{Reply, Score},
        splice::splice,
        window::windows,
    },
    report::{Position, RawFinding, locate},
    text::{Column, RepoPath, Text},
};

const SOURCE: &str =
    "import os\r\n\r\n\r\nclass A:\r\n    def f(self, é):\r\n        return os.sep + é\r\n";

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let content = String::from_utf8_lossy(bytes).into_owned();
    let _ = (
        fixdeck_fuzz::domain::review::reply::read(&content),
        Score::read(&content),
    );
    let reasoning = String::new();
    let parts = Reply { reasoning, content }.parts();
    let (path, text) = (RepoPath::new("a.py").unwrap(), Text::new(SOURCE));
    let finding = RawFinding {
        start: Some(Position::At(6, Column::Unknown)),
        ..RawFinding::default()
    };
    let signals = locate::signals("t", &path, &text, vec![finding], &mut Default::default());
    let signals: Vec<_> = signals.into_iter().map(Arc::new).collect();
    for window in windows(&text, Syntax::parse(&path, &text).as_ref(), &signals) {
        let _ = splice(&path, &text, &window, "", &parts);
    }
});
