//! Keeps outside text from acting on a terminal.

use itertools::Itertools;
use regex::{bytes, regex};

/// The visible stand-in for a character that would move the cursor, recolour or reorder text.
pub fn visible_char(c: char) -> char {
    match c {
        '\0'..='\x1f' => char::from_u32(0x2400 + c as u32).unwrap_or('␦'),
        '\x7f' => '␡',
        '\u{80}'..='\u{9f}'
        | '\u{61c}'
        | '\u{200b}'
        | '\u{200e}'..='\u{200f}'
        | '\u{2028}'..='\u{202e}'
        | '\u{2066}'..='\u{2069}'
        | '\u{feff}' => '␦',
        _ => c,
    }
}

/// Text that is safe to print. Line feeds and tabs stay.
pub fn visible(text: &str) -> String {
    text.chars()
        .map(|c| {
            if matches!(c, '\n' | '\t') {
                c
            } else {
                visible_char(c)
            }
        })
        .collect()
}

pub fn one_line(text: &str) -> String {
    visible(&text.split_whitespace().join(" "))
}

pub fn without_colour(text: &str) -> std::borrow::Cow<'_, str> {
    regex!(r"\x1b(\[[0-9;?]*[A-Za-z]|\(B)").replace_all(text, "")
}

/// git quotes an unusual name as C does, with its bytes in octal.
pub fn unquoted(name: &str) -> String {
    let Some(inner) = name.strip_prefix('"').and_then(|n| n.strip_suffix('"')) else {
        return name.to_owned();
    };
    let byte = |escape: &regex::bytes::Captures| match &escape[1] {
        b"t" => [b'\t'],
        b"n" => [b'\n'],
        [other] => [*other],
        digits => [digits
            .iter()
            .fold(0, |byte, digit| byte << 3 | (digit - b'0'))],
    };
    let bytes = bytes::regex!(r"(?-u)\\([0-3][0-7]{2}|.)").replace_all(inner.as_bytes(), byte);
    String::from_utf8_lossy(&bytes).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::text::markdown::{code_span, plain_words, sanitize_line};

    #[test]
    fn outside_text_stays_text() {
        assert_eq!(visible("a\x1b[2Jb\u{202e}c\r\n"), "a␛[2Jb␦c␍\n");
        assert_eq!(code_span("`@name`\n/merge | x"), "`'@name' /merge ¦ x`");
        assert_eq!(
            sanitize_line("a\ncloses #7, GH-8 !9 @me [skip ci] https://host/issues/1"),
            "a closes # 7, GH- 8 ! 9 me (skip ci) https: //host/issues/1"
        );
        assert_eq!(
            plain_words("f-string <b> fixes GH-7 #8"),
            "f-string b fixes GH 7 8"
        );
    }
}
