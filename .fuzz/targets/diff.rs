//! A diff, as a pull request's and as a formatter's.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let _ = fixdeck_fuzz::domain::review::diff::parse(bytes);
    fixdeck_fuzz::place_everywhere(&[b"--- a.py\n+++ a.py\n", bytes].concat());
});
