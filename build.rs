//! The embedded folders are read by a macro, which Cargo cannot see through.

fn main() {
    for folder in [
        "docs",
        "prompts",
        "themes",
        "fixtures/demo",
        "fixtures/demo-branch",
        "fixtures/demo-quarantine",
        "fixtures/demo-reports",
    ] {
        println!("cargo::rerun-if-changed={folder}");
    }
}
