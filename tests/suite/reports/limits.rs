//! Input past a limit is refused with its name, within a small memory cap.

use super::saved::{gzip, zip};
use crate::support::{Output, Repo};

/// Far less than any of these inputs would take if it were read.
fn capped(repo: &Repo, name: &str) -> Output {
    let fixdeck = env!("CARGO_BIN_EXE_fixdeck");
    repo.exec(
        "sh",
        &format!("-c 'ulimit -d 150000; exec \"$0\" scan ../{name}' {fixdeck}"),
    )
    .exits(2)
}

#[test]
fn size_nesting_and_expansion() {
    let repo = Repo::new(&[("a.py", "")]);
    let sparse = std::fs::File::create(repo.root.join("../huge.json")).unwrap();
    sparse.set_len(3 << 30).unwrap();
    capped(&repo, "huge.json").says("huge.json: the reports are larger than 1 GiB");

    // Members of a gzip file add up.
    let bomb = gzip(&vec![b' '; 1 << 20]).repeat(200);
    let nested = (0..4).fold(b"[]".to_vec(), |inner, _| gzip(&inner));
    let mut lying = zip(&[("big.json", b"[]")]);
    let directory = lying
        .windows(4)
        .position(|bytes| bytes == b"PK\x01\x02")
        .unwrap();
    lying[directory + 24..directory + 28].copy_from_slice(&(1_u32 << 31).to_le_bytes());
    for (name, content, cause) in [
        (
            "deep.json",
            format!("{{\"runs\": {}", "[".repeat(100_000)).into_bytes(),
            "nested more than 100 deep",
        ),
        (
            "lists.json",
            "[".repeat(100_000).into_bytes(),
            "nested more than 100 deep",
        ),
        (
            "deep.xml",
            "<testsuite>".repeat(100_000).into_bytes(),
            "nested more than 100 deep",
        ),
        ("bomb.gz", gzip(&bomb), "250 times the archive's size"),
        ("nested.gz", nested, "archives are nested more than 3 deep"),
        (
            "lying.zip",
            lying,
            "big.json: it unpacks to more than 1 GiB",
        ),
    ] {
        repo.write(&format!("../{name}"), content);
        capped(&repo, name).says(name).says(cause);
    }
}

#[test]
fn xml_entities_are_not_expanded() {
    let repo = Repo::new(&[("a.py", "x = 1\n")]);
    let xml = "<?xml version='1.0'?>\n<!DOCTYPE a [<!ENTITY e 'expanded'>]>\n<checkstyle><file name='a.py'><error line='1' message='&e;'/></file></checkstyle>";
    let scan = repo.scan_saved(xml).exits(0).json();
    assert_eq!(scan["groups"][0]["signals"][0]["message"], "&e;");
}
