//! Undoes what shells, editors and CI systems do to a tool's output.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use regex::bytes;

/// A saved file as UTF-8, without a BOM or colour codes. PowerShell's `>` writes UTF-16.
pub fn decode(bytes: &[u8]) -> Cow<'_, [u8]> {
    let (encoding, bom) = Encoding::for_bom(bytes).unwrap_or(match bytes {
        [1..=255, 0, 1..=255, 0, ..] => (UTF_16LE, 0),
        [0, 1..=255, 0, 1..=255, ..] => (UTF_16BE, 0),
        _ => (UTF_8, 0),
    });
    // A diff holds each file's own bytes, so what is not UTF-16 stays as it is.
    let plain = if encoding == UTF_8 {
        Cow::Borrowed(&bytes[bom..])
    } else {
        let (text, _) = encoding.decode_without_bom_handling(&bytes[bom..]);
        Cow::Owned(text.into_owned().into_bytes())
    };
    match memchr::memchr(0x1b, &plain) {
        None => plain,
        Some(_) => {
            let codes =
                bytes::regex!(r"(?-u)\x1b(\[[0-9;:?]*[A-Za-z]|\(B|\][^\x07\x1b\n]*(\x07|\x1b\\))");
            Cow::Owned(codes.replace_all(&plain, b"").into_owned())
        }
    }
}

/// `decode`, without a copy where nothing but a BOM goes.
pub fn decoded(mut bytes: Vec<u8>) -> Vec<u8> {
    let kept = match decode(&bytes) {
        Cow::Owned(changed) => return changed,
        Cow::Borrowed(kept) => kept.len(),
    };
    bytes.drain(..bytes.len() - kept);
    bytes
}

/// Decoded, and without what a CI log puts before each line.
pub fn plain(bytes: Vec<u8>) -> Vec<u8> {
    let prefix = bytes::regex!(
        r"(?mx-u)^(?:
            # GitHub and Azure, also as `gh run view --log` prints them; GitLab
            (?:[^\t\n]*\t[^\t\n]*\t)? (?:\xef\xbb\xbf)? \d{4}-\d\d-\d\dT[\d:.]+Z (?:\ \d\d[OE][\ +] | \ )?
            # Jenkins and TeamCity, docker build, docker compose
          | \[(?:\d{4}-\d\d-\d\d[T\ ])?\d\d:\d\d:\d\d[\d.]*Z?\]\ ? | \#\d+\ \d+\.\d+\ ? | \w[\w-]*[-_]\d+\ +\|\ ?
        )"
    );
    let marker = bytes::regex!(r"(?m-u)^##\[(?:error|warning|notice)\]");
    let mut bytes = decoded(bytes);
    // The last undoes a conversion to CRLF of lines that already ended so.
    for (pattern, with) in [
        (prefix, ""),
        (marker, ""),
        (bytes::regex!("\r\r\n"), "\r\n"),
    ] {
        if pattern.is_match(&bytes[..bytes.len().min(1 << 20)]) {
            bytes = pattern.replace_all(&bytes, with.as_bytes()).into_owned();
        }
    }
    bytes
}
