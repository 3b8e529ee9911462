//! The embedded folders are read by a macro, which Cargo cannot see through.

fn main() {
    for folder in ["prompts", "themes", "fixtures/demo"] {
        println!("cargo::rerun-if-changed={folder}");
    }
}
