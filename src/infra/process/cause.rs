//! Picks the cause out of all that a failed program has printed.

use regex::regex;

use crate::domain::text::{clip, escape};

pub fn of(printed: &str) -> String {
    let printed = escape::without_colour(printed);
    // The frames of Node, Java, Go and Rust, and what stands around them.
    let noise = regex!(
        r"(?x)^ ( \s*$ | hint: | \s+at\ \S | Node\.js\ v\d | Require\ stack: | \s*\^+\s*$ | goroutine\ \d+ | \t\S+\.go:\d+
        | [\w./*()-]+\((0x|\{0x|\.\.\.|\)).* | created\ by\  | \s+\d+:\ \S+$ | stack\ backtrace: | note:\ (run\ with|Some\ details) )"
    );
    let lines: Vec<&str> = printed
        .lines()
        .filter(|line| !noise.is_match(line))
        .collect();
    let names_it = regex!(
        r"^(error|\s*([\w.]*Error|Exception)(\ \[\w+\])?:|panic:|fatal\ error:|level=error|thread\ .*\ panicked|\s*[×✖]\ )"
    );
    let mut first = lines.iter().position(|line| names_it.is_match(line));
    // Python ends with the cause, after those that led to it.
    if printed.contains("Traceback (most recent call last)") {
        first = lines
            .iter()
            .rposition(|line| regex!(r"^[\w.]+(Error|Exception|Exit)\b").is_match(line));
    }
    let last_words = lines.len().saturating_sub(4);
    let start = match first {
        Some(first) if !lines[first].starts_with("error") => first,
        _ => first.unwrap_or(last_words).min(last_words),
    };
    clip(&escape::one_line(&lines[start..].join(" ")), 500)
}

#[cfg(test)]
mod tests {
    #[test]
    fn gives_the_cause_and_no_frames() {
        let frames = "    at load (node:internal/modules:1:2)\n".repeat(9);
        let node = format!("Oops!\n\nError [ERR_X]: Cannot find 'a'\n{frames}\nNode.js v20.1.0\n");
        let go = "panic: no config\n\ngoroutine 1 [running]:\nmain.load(0x1)\n\t/a/main.go:9 +0x1d\nmain.main()\n\t/a/main.go:3\n";
        let python = "Traceback (most recent call last):\n  File \"a.py\", line 1\n    f()\nKeyError: 1\n\nThen:\n\nValueError: bad\n";
        assert_eq!(super::of(&node), "Error [ERR_X]: Cannot find 'a'");
        assert_eq!(super::of(go), "panic: no config");
        assert_eq!(super::of(python), "ValueError: bad");
        assert_eq!(
            super::of("one\ntwo\nthree\nfour\nfive\n"),
            "two three four five"
        );
    }
}
