//! What test runners say of themselves, in the output of a command that may run several.

use regex::regex;

use crate::domain::signal::TestSummary;
use crate::domain::text::escape::without_colour;

pub fn read(output: &str) -> TestSummary {
    let output = without_colour(output).replace("\r\n", "\n");
    let mut summary = TestSummary::default();
    let mut add = |passed: usize| *summary.passed.get_or_insert(0) += passed;
    let number = |digits: &str| digits.parse::<usize>().unwrap_or(0);

    // pytest, cargo test, jest, vitest, mocha, and Node's own runner.
    let totals = regex!(
        r"(?mx) ^ (?:
            =*\ ? (?:\d+\ \w+,\ )* (\d+)\ passed\b .* \ in\ \d
            | test\ result:\ \w+\.\ (\d+)\ passed
            | \s* Tests:?\s+ (?:\d+\ \w+(?:,|\ \|)\ )* (\d+)\ passed
            | \s+ (\d+)\ passing\ \(
            | [\#ℹ]\ pass\ (\d+) $
        )"
    );
    for found in totals.captures_iter(&output) {
        if let Some(passed) = found.iter().skip(1).flatten().next() {
            add(number(passed.as_str()));
        }
    }
    let unittest = regex!(r"(?m)^Ran (\d+) tests? in .*\n+(?:(?:OK|FAILED)(.*))?");
    for found in unittest.captures_iter(&output) {
        let others = found.get(2).map_or("", |others| others.as_str());
        let others = regex!(r"=(\d+)").captures_iter(others);
        let others: usize = others.map(|count| number(&count[1])).sum();
        add(number(&found[1]).saturating_sub(others));
    }

    // unittest, pytest, cargo test, go test, vitest and jest.
    let failure = regex!(
        r"(?mx) ^ (?:
            (?:FAIL|ERROR)(?:\ \[[\d.]+s\])?:\ (\w+\ \([\w.]+\))
            | (?:FAILED|ERROR)\ (\S+\.py\S*)
            | test\ (\S+)\ \.\.\.\ FAILED
            | \s*---\ FAIL:\ (\S+)
            | \ FAIL\ +(\S+\ >\ .+)
            | \ \ ●\ (.+\ ›\ .+)
        )"
    );
    for found in failure.captures_iter(&output) {
        let name = found.iter().skip(1).flatten().next();
        summary
            .failed
            .extend(name.map(|name| name.as_str().to_owned()));
    }
    summary
}

#[cfg(test)]
mod tests {
    #[track_caller]
    fn check(output: &str, passed: Option<usize>, failed: &[&str]) {
        let summary = super::read(output);
        assert_eq!(summary.passed, passed);
        assert_eq!(Vec::from_iter(summary.failed), failed);
    }

    #[test]
    fn counts_what_passed_and_names_what_failed() {
        check(
            "Ran 519 tests in 1.2s\n\nOK (skipped=16, expected failures=3)\n",
            Some(500),
            &[],
        );
        let failed = "FAIL: test_a (t.T.test_a)\nRan 3 tests in 0.0s\n\nFAILED (failures=1)\n";
        check(failed, Some(2), &["test_a (t.T.test_a)"]);
        check(
            "FAILED t.py::b - no\n=== 1 failed, 7 passed in 0.1s ===\n",
            Some(7),
            &["t.py::b"],
        );
        check(
            "test result: ok. 2 passed; 0 failed\ntest result: ok. 3 passed;",
            Some(5),
            &[],
        );
        check(
            " Test Files  2 passed (2)\n      Tests  1 failed | 9 passed (10)\n",
            Some(9),
            &[],
        );
        check(
            "Test Suites: 1 passed, 1 total\nTests:       4 passed, 4 total\n",
            Some(4),
            &[],
        );
        check("  12 passing (3ms)\n# pass 2\n", Some(14), &[]);
        check("all good\n", None, &[]);
    }
}
