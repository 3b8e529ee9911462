//! A saved report: unpacked, detected, read and placed.
#![no_main]

use fixdeck_fuzz::domain::report::archive::{Member, Unpacker};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut unpacker = Unpacker::default();
    let _ = unpacker.add(Member {
        name: String::new(),
        bytes: bytes.to_vec(),
        among_others: false,
    });
    for member in unpacker.members {
        fixdeck_fuzz::place_everywhere(&member.bytes);
    }
});
