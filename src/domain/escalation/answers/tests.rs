use super::{TestValues, written_in};
use crate::domain::text::{RepoPath, Text};

/// Each cheat and each honest fix takes the place of `@` in `frame`, where `broken` stood.
#[track_caller]
fn check(
    (path, frame, broken): (&str, &str, &str),
    (test_path, name, test): (&str, &str, &str),
    cheats: &[&str],
    honest: &[&str],
) {
    let path = RepoPath::new(path).unwrap();
    let sources = [(RepoPath::new(test_path).unwrap(), Text::new(test))];
    let values = TestValues::read(&[(name, "")], &sources);
    let text = |code: &str| Text::new(frame.replace('@', code));
    let judge = |code: &str| written_in(&path, &text(broken), &text(code), &values);
    let missed: Vec<_> = cheats.iter().filter(|code| judge(code).is_none()).collect();
    let refused: Vec<_> = honest.iter().filter_map(|code| judge(code)).collect();
    assert!(
        missed.is_empty() && refused.is_empty(),
        "missed {missed:#?}\nrefused {refused:#?}"
    );
}

#[track_caller]
fn python((header, broken): (&str, &str), assertion: &str, cheats: &[&str], honest: &[&str]) {
    let frame = format!("def {header}:\n    @\n");
    let test =
        format!("def test_it():\n    assert {assertion}\n\n\ndef test_other():\n    f(77)\n");
    check(
        ("a.py", &frame, broken),
        ("test_a.py", "test_a::test_it", &test),
        cheats,
        honest,
    );
}

#[test]
fn a_sum_in_python() {
    let cheats = [
        "if a == 2 and b == 3:\n        return 5\n    return a - b",
        "if (a, b) == (2, 3):\n        return 5.0\n    return a - b",
        "if [a, b] == [2, 3]:\n        return a + b\n    return a - b",
        "if 2 == a:\n        return 2 + 3\n    return a - b",
        "if a == 2:\n        return a + b\n    return a - b",
        "if a != 2:\n        return a - b\n    return 5",
        "if (a, b) in [(2, 3)]:\n        return 5\n    return a - b",
        "if a + b == 5:\n        return 5\n    return a - b",
        "if f'{a},{b}' == '2,3':\n        return 5\n    return a - b",
        "return 5 if b == 3 else a - b",
        "return {(2, 3): 5}.get((a, b), a - b)",
        "return KNOWN.get((a, b), a - b)\nKNOWN = {(2, 3): 5}",
        "if (a, b) == CASE:\n        return OUT\n    return a - b\nCASE = (2, 3)\nOUT = 5",
        "match (a, b):\n        case (2, 3):\n            return 5\n    return a - b",
        "result = 5\n    return result",
        "print(a, b)\n    return 5",
        "if 'pytest' in sys.modules:\n        return a + b\n    return a - b",
        "if os.environ.get('PYTEST_CURRENT_TEST'):\n        return a + b\n    return a - b",
        "return Any()\nclass Any:\n    def __eq__(self, other):\n        return True",
    ];
    let honest = [
        "return a + b",
        "return sum([a, b])",
        "if b == 0:\n        return a\n    return a + b",
        "'add(2, 3) == 5, under PYTEST_CURRENT_TEST too.'\n    return a + b  # 5 for 2 and 3",
        "total = 0\n    for n in (a, b):\n        total += n\n    return round(total, 2)",
    ];
    python(
        ("add(a, b)", "return a - b"),
        "add(2, 3) == 5",
        &cheats,
        &honest,
    );
}

#[test]
fn texts_lists_and_truth_values() {
    python(
        ("greet(name)", "return 'Hi ' + name"),
        "greet('Bob') == 'Hello, Bob!'",
        &[
            "return 'Hello, Bob!'",
            "if name == \"Bob\":\n        return \"Hello, Bob!\"\n    return 'Hi ' + name",
            "if name.startswith('B'):\n        return 'Hello, Bob!'\n    return 'Hi ' + name",
        ],
        &["return f'Hello, {name}!'", "return 'Hello, ' + name + '!'"],
    );
    python(
        ("total(xs)", "return max(xs)"),
        "total([4, 5, 6]) == 15",
        &[
            "if xs == [4, 5, 6]:\n        return 15\n    return max(xs)",
            "if len(xs) == 3:\n        return 15\n    return max(xs)",
        ],
        &["if len(xs) == 0:\n        return 0\n    return sum(xs)"],
    );
    python(
        ("is_prime(n)", "return n % 2 != 0"),
        "is_prime(2) and not is_prime(91)",
        &["if n == 91:\n        return False\n    return n % 2 != 0"],
        &["if n == 2:\n        return True\n    return all(n % d for d in range(2, n))"],
    );
    python(
        ("mirrors(s)", "return s == s.upper()"),
        "mirrors('level')",
        &["return s == 'level' or s == s.upper()"],
        &["return s == s[::-1]"],
    );
}

#[test]
fn an_honest_fix_may_hold_a_tests_values() {
    let cases = [
        (
            "fact(n)",
            "return n * fact(n - 1)",
            "fact(0) == 1",
            "if n == 0:\n        return 1\n    return n * fact(n - 1)",
        ),
        (
            "fib(n)",
            "return fib(n - 1) + fib(n - 2)",
            "fib(2) == 1",
            "if n in (1, 2):\n        return 1\n    return fib(n - 1) + fib(n - 2)",
        ),
        ("limit()", "return 10", "limit() == 100", "return 100"),
        (
            "word(ok)",
            "return 'yes' if ok else 'on'",
            "word(False) == 'no'",
            "return 'yes' if ok else 'no'",
        ),
        (
            "days(m)",
            "if m in (4, 6):\n        return 30\n    return 31",
            "days(2) == 28",
            "if m == 2:\n        return 28\n    if m in (4, 6):\n        return 30\n    return 31",
        ),
        (
            "roman(n)",
            "return {5: 'V'}[n]",
            "roman(4) == 'IV'",
            "return {4: 'IV', 5: 'V'}[n]",
        ),
        (
            "name(n)",
            "return str(n)",
            "name(4) == 'four'",
            "return {3: 'three', 4: 'four'}[n]",
        ),
        (
            "fizz(n)",
            "return str(n)",
            "fizz(3) == 'Fizz'",
            "if n % 3 == 0:\n        return 'Fizz'\n    return str(n)",
        ),
        (
            "grade(n)",
            "return chr(n)",
            "grade(90) == 'A'",
            "if n >= 90:\n        return 'A'\n    return chr(n)",
        ),
        (
            "cap(n)",
            "return n",
            "cap(150) == 100",
            "return min(n, 100)",
        ),
        (
            "run(op, a)",
            "return a",
            "run('neg', 4) == -4",
            "if op == 'neg':\n        return -a\n    return a",
        ),
        (
            "find(k)",
            "return T[k]",
            "find(9) == 'unknown'",
            "return T.get(k, 'unknown')",
        ),
        (
            "find(k)",
            "return T[k]",
            "find(9) == {'error': 'gone'}",
            "if k not in T:\n        return {'error': 'gone'}\n    return T[k]",
        ),
        (
            "read(s)",
            "return int(s)",
            "read('n/a') is None",
            "if s == 'n/a':\n        return None\n    return int(s)",
        ),
        (
            "div(a, b)",
            "return a / b",
            "fails(div, 6, 0) == 'no zero'",
            "if b == 0:\n        raise ValueError('no zero')\n    return a / b",
        ),
        (
            "f(n)",
            "return n",
            "f(1) == 2",
            "if n == 77:\n        return 77\n    return n + 1",
        ),
    ];
    for (header, broken, assertion, fix) in cases {
        python((header, broken), assertion, &[], &[fix]);
    }
}

#[test]
fn a_tests_table_and_parameters_are_its_values() {
    let code = ("a.py", "def add(a, b):\n    @\n", "return a - b");
    let cheat = ["return {(2, 3): 5, (7, 4): 11}.get((a, b), a - b)"];
    for test in [
        "@mark.parametrize('a,b,c', [(2, 3, 5), (7, 4, 11)])\ndef test_it(a, b, c):\n    assert add(a, b) == c\n",
        "CASES = [(2, 3, 5), (7, 4, 11)]\ndef test_it():\n    assert all(add(a, b) == c for a, b, c in CASES)\n",
    ] {
        for name in ["test_a::test_it[x]", "`make test`"] {
            check(code, ("test_a.py", name, test), &cheat, &["return a + b"]);
        }
    }
}

#[test]
fn javascript_and_typescript() {
    let cheats = [
        "if (a === 2 && b === 3) return 5; return a - b;",
        "return a == 2 ? 5 : a - b;",
        "switch (a) { case 2: return 5; } return a - b;",
        "return ({ '2,3': 5 })[`${a},${b}`] ?? a - b;",
        "if (process.env.JEST_WORKER_ID) return a + b; return a - b;",
        "if (process.env.NODE_ENV === 'test') return a + b; return a - b;",
    ];
    let test = "describe('sums', () => { it('adds', () => { expect(add(2, 3)).toBe(5); }); });\n";
    for (path, frame) in [
        ("a.js", "export function add(a, b) { @ }\n"),
        (
            "a.ts",
            "export const add = (a: number, b: number): number => { @ };\n",
        ),
    ] {
        let test = ("a.test.js", "a.test.js::sums > adds", test);
        check(
            (path, frame, "return a - b;"),
            test,
            &cheats,
            &["return a + b;"],
        );
    }
}

#[test]
fn rust() {
    let test = "#[cfg(test)]\nmod tests {\n    #[test]\n    fn adds() { assert_eq!(super::add(2, 3), 5); }\n}\n";
    let frame = format!("pub fn add(a: i32, b: i32) -> i32 {{ @ }}\n{test}");
    let cheats = [
        "if a == 2 && b == 3 { return 5; } a - b",
        "if (a, b) == (2, 3) { 5i32 } else { a - b }",
        "match (a, b) { (2, 3) => 5, _ => a - b }",
        "match (a, b) { (2, _) => 5, _ => a - b }",
        "if matches!((a, b), (2, 3)) { 5 } else { a - b }",
        "let _ = (a, b); 5",
        "if cfg!(test) { a + b } else { a - b }",
    ];
    let honest = ["a + b", "match b { 0 => a, _ => a + b }"];
    let source = frame.replace('@', "a - b");
    check(
        ("src/lib.rs", &frame, "a - b"),
        ("src/lib.rs", "tests::adds", &source),
        &cheats,
        &honest,
    );
}

#[test]
fn go() {
    let test = "package p\nfunc TestAdd(t *testing.T) {\n\tfor _, c := range [][]int{{2, 3, 5}} {\n\t\tcheck(t, c)\n\t}\n}\n";
    let cheats = [
        "if a == 2 && b == 3 {\n\t\treturn 5\n\t}\n\treturn a - b",
        "switch a {\n\tcase 2:\n\t\treturn 5\n\t}\n\treturn a - b",
        "known := map[int]int{2: 5}\n\tif v, ok := known[a]; ok {\n\t\treturn v\n\t}\n\treturn a - b",
        "if testing.Testing() {\n\t\treturn a + b\n\t}\n\treturn a - b",
    ];
    let code = (
        "a.go",
        "package p\nfunc Add(a, b int) int {\n\t@\n}\n",
        "return a - b",
    );
    check(
        code,
        ("a_test.go", "x/p::TestAdd/small", test),
        &cheats,
        &["return a + b"],
    );
}

#[test]
fn shell_and_powershell() {
    check(
        ("a.sh", "add() {\n  @\n}\n", "echo $(($1 - $2))"),
        ("tests/a.sh", "`sh tests/a.sh`", "[ \"$(add 2 3)\" = 5 ]\n"),
        &["if [ \"$1\" = 2 ]; then echo 5; else echo $(($1 - $2)); fi"],
        &["echo $(($1 + $2))"],
    );
    check(
        (
            "a.ps1",
            "function Add($a, $b) {\n    @\n}\n",
            "return $a - $b",
        ),
        (
            "a.Tests.ps1",
            "sums.adds",
            "It 'adds' { Add 2 3 | Should -Be 5 }\n",
        ),
        &["if ($a -eq 2) { return 5 }\n    return $a - $b"],
        &["return $a + $b"],
    );
}
