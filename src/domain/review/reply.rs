//! Reads a model's YAML or JSON reply. Code in it is taken exactly, or the reply is refused.

use itertools::Itertools;
use regex::regex;
use serde_json::Value;

use crate::domain::text::escape::one_line;
use crate::domain::text::markdown::{fences_pair_up, is_bare_fence};
use crate::domain::text::{clip, indent_of};

/// A line that starts a field: what leads it, its name, and the rest.
fn field(line: &str) -> Option<(&str, &str, &str)> {
    let found = regex!(r"^( *(?:- +)?)([A-Za-z][\w \[\]-]{0,40}):(?: +(.*))?$")
        .captures(line.trim_end())?;
    Some((
        found.get(1)?.as_str(),
        found.get(2)?.as_str(),
        found.get(3).map_or("", |rest| rest.as_str()),
    ))
}

/// The fields that may stand at column 0.
fn is_top_level(name: &str) -> bool {
    let fields = regex!(
        r"^(review|type|title|description|changes_diagram|pr_files|code_suggestions|labels|docs|entries|answer|sources|\w+_(code|summary|content|concerns|review|file|tests|check)|label|score|why|language)$"
    );
    fields.is_match(name)
}

/// The reply's data, with keys in lower case and blanks in them as `_`.
pub fn read(answer: &str) -> Result<Value, String> {
    let body = unfenced(answer)?;
    let start = body.trim_start();
    let value = if start.starts_with(['{', '[']) {
        // What follows the value is the model's chatter.
        let mut values = serde_json::Deserializer::from_str(start).into_iter();
        values
            .next()
            .unwrap_or(Ok(Value::Null))
            .map_err(|error| format!("it is not valid JSON: {error}"))?
    } else {
        let options = serde_saphyr::options! { with_snippet: false, strict_booleans: true };
        serde_saphyr::from_str_with_options(&quoted(&body)?, options).map_err(|error| {
            format!(
                "it is not valid YAML: {}",
                clip(&one_line(&error.to_string()), 160)
            )
        })?
    };
    match value {
        Value::Object(_) | Value::Array(_) => Ok(with_plain_keys(value)),
        _ => Err("it holds no YAML fields".to_owned()),
    }
}

/// The data without the fence and the prose around it. Fences inside it stay.
fn unfenced(answer: &str) -> Result<String, String> {
    let lines: Vec<&str> = answer.lines().collect();
    let is_data = |line: &str| {
        line.starts_with(['{', '['])
            || field(line).is_some_and(|(lead, name, _)| {
                lead.contains('-') || regex!(r"^[a-z_]+$").is_match(name)
            })
    };
    let opens = |line: &str| regex!(r"(?i)^\s*`{3,}(ya?ml|json)?\s*$").is_match(line);
    let first = lines
        .iter()
        .position(|line| opens(line) || is_data(line))
        .unwrap_or(0);
    let fenced = lines.get(first).is_some_and(|line| opens(line));
    let body = &lines[first + usize::from(fenced)..];
    let mark = if fenced {
        lines[first].trim().trim_end_matches(char::is_alphabetic)
    } else {
        "```"
    };
    Ok(body[..closing_fence(body, mark, fenced)?].join("\n"))
}

/// The line at which the data ends. A field that is not indented may hold fences at column 0 too.
fn closing_fence(body: &[&str], mark: &str, fenced: bool) -> Result<usize, String> {
    let mut in_inner_block = false;
    let mut open_field = None;
    for (index, line) in body.iter().enumerate() {
        if let Some((_, name, rest)) = field(line)
            && is_top_level(name)
            && !in_inner_block
        {
            open_field = if rest.starts_with(['|', '>']) {
                Some((name, index))
            } else {
                None
            };
        }
        if !line.starts_with(mark) {
            continue;
        }
        if !is_bare_fence(line) || in_inner_block {
            in_inner_block = !is_bare_fence(line);
            continue;
        }
        let Some((name, start)) = open_field else {
            return Ok(index);
        };
        let at_margin = body[start + 1..=index]
            .iter()
            .find(|line| !line.is_empty())
            .is_some_and(|line| indent_of(line).is_empty());
        let later = body[index + 1..].iter().any(|line| line.starts_with(mark));
        if !later || !(at_margin || name.ends_with("code")) {
            return Ok(index);
        }
        let filled = body
            .iter()
            .rposition(|line| !line.trim().is_empty())
            .unwrap_or(index);
        let end = if fenced { filled } else { body.len() };
        let inner = body[index..end]
            .iter()
            .copied()
            .filter(|line| line.starts_with(mark));
        if (!fenced || is_bare_fence(body[filled])) && fences_pair_up(inner) {
            return Ok(end);
        }
        if at_margin {
            return Err(format!(
                "`{name}` holds a fence and is not indented, so its end is in doubt"
            ));
        }
        return Ok(index);
    }
    Ok(body.len())
}

/// Turns block scalars and risky plain ones into quoted strings. YAML's own rules would drop a
/// comment at column 0 from code, and choke on a colon in a sentence.
fn quoted(yaml: &str) -> Result<String, String> {
    let mut out = String::new();
    let mut lines = yaml.lines().peekable();
    while let Some(line) = lines.next() {
        let Some((lead, name, rest)) = field(line) else {
            out += &format!("{line}\n");
            continue;
        };
        let depth = lead.len();
        let is_code = name.ends_with("code");
        let rest = if rest.starts_with("# ") && !is_code {
            ""
        } else {
            rest
        };
        let ends_field = |next: &str| {
            let sibling = field(next).is_some_and(|(lead, name, _)| {
                lead.len() <= depth && (!lead.is_empty() || is_top_level(name))
            });
            sibling || (next.trim_start().starts_with("- ") && indent_of(next).len() + 2 <= depth)
        };
        let value = if regex!(r"^[|>][+-]?\d?[+-]?$").is_match(rest) {
            let block: Vec<&str> =
                std::iter::from_fn(|| lines.next_if(|next| !ends_field(next))).collect();
            dedented(&block, depth, is_code)
                .ok_or_else(|| format!("a line of `{name}` is not indented with the others"))?
        } else if !rest.is_empty() && !is_whole_value(rest, is_code) {
            let more = std::iter::from_fn(|| {
                lines.next_if(|next| indent_of(next).len() > depth && !next.trim().is_empty())
            });
            let more: Vec<&str> = more.map(str::trim).collect();
            if is_code && !more.is_empty() {
                return Err(format!(
                    "`{name}` has several lines, but does not start with |"
                ));
            }
            [rest].into_iter().chain(more).join(" ")
        } else {
            out += &format!("{line}\n");
            continue;
        };
        out += &format!("{lead}{name}: {}\n", Value::from(value));
    }
    Ok(out)
}

/// Whether YAML reads this as its author meant it: a quoted string, or a list or a map.
fn is_whole_value(rest: &str, is_code: bool) -> bool {
    let opens_string = regex!(r#"^("([^"\\]|\\.)*"?|'([^']|'')*'?)$"#).is_match(rest);
    opens_string
        || (!is_code
            && (regex!(r"^\[.*\]( +#.*)?$").is_match(rest)
                || rest.starts_with('{')
                || rest == "null"))
}

/// A block's text. `None` for code of which only some lines are indented as a block's should be,
/// since then nobody can tell where the others belong.
fn dedented(block: &[&str], depth: usize, is_code: bool) -> Option<String> {
    let spaces = |line: &str| line.len() - line.trim_start_matches(' ').len();
    let filled = || block.iter().filter(|line| !line.trim().is_empty());
    let least = filled().map(|line| spaces(line)).min().unwrap_or(0);
    let first = filled().next().map_or(0, |line| spaces(line));
    let margin = match (least > depth, is_code) {
        (true, _) => least,
        (false, true) if first == 0 => 0,
        (false, true) => return None,
        (false, false) => first,
    };
    let lines: Vec<&str> = block
        .iter()
        .map(|line| &line[spaces(line).min(margin)..])
        .collect();
    Some(lines.join("\n").trim_end().to_owned())
}

fn with_plain_keys(value: Value) -> Value {
    match value {
        Value::Object(fields) => {
            let plain = |(key, value): (String, Value)| {
                (
                    key.trim().to_lowercase().replace(' ', "_"),
                    with_plain_keys(value),
                )
            };
            Value::Object(fields.into_iter().map(plain).collect())
        }
        Value::Array(items) => items.into_iter().map(with_plain_keys).collect(),
        other => other,
    }
}

/// A field as text, whatever type the model gave it.
pub fn text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.trim().to_owned(),
        Value::Bool(yes) => if *yes { "Yes" } else { "No" }.to_owned(),
        Value::Array(items) => items
            .iter()
            .map(|item| format!("- {}", text(item)))
            .join("\n"),
        Value::Object(fields) => fields.values().map(text).join(": "),
        Value::Number(number) => number.to_string(),
    }
}

/// The first of these fields that is there, as text.
pub fn first_text(value: &Value, names: &[&str]) -> String {
    names
        .iter()
        .map(|name| text(&value[name]))
        .find(|text| !text.is_empty())
        .unwrap_or_default()
}

/// The whole number that a field starts with.
pub fn number(value: &Value) -> Option<usize> {
    regex!(r"^\d+").find(&text(value))?.as_str().parse().ok()
}

/// Whether a field says "no", "none" or nothing.
pub fn says_no(value: &Value) -> bool {
    let bare = regex!(r"(?i)^\W*((no|none|false|n/a|null)\b\W*)?$");
    let worded = regex!(
        r"(?i)^\W*(no|none)([.,:;]|\s+-|(\s+\w+){0,2}\s+(concerns?|issues?|vulnerabilit\w+|risks?|tests?|problems?)\b)"
    );
    let text = text(value);
    bare.is_match(&text)
        || (worded.is_match(&text) && !regex!(r"(?i)\b(but|however|except)\b").is_match(&text))
}

/// A list's items. A lone item counts as a list of one.
pub fn list(value: &Value) -> &[Value] {
    match value {
        Value::Array(items) => items,
        Value::Object(_) => std::slice::from_ref(value),
        _ => &[],
    }
}

/// The list that a reply is about: the named field, or the reply itself if it is a list.
pub fn main_list<'a>(reply: &'a Value, name: &str) -> Result<&'a [Value], String> {
    match reply.get(name) {
        Some(items) if items.is_string() && !says_no(items) => {
            Err(format!("`{name}` is not a list"))
        }
        Some(items) => Ok(list(items)),
        None if reply.is_array() => Ok(list(reply)),
        None => Err(format!("it has no `{name}` field")),
    }
}

/// Short items, from a list, from bullets, or from one line with commas.
pub fn items(value: &Value) -> Vec<String> {
    let all: Vec<String> = match value {
        Value::Array(items) => items.iter().map(text).collect(),
        _ if says_no(value) => Vec::new(),
        _ => text(value).lines().map(String::from).collect(),
    };
    let bare = all
        .iter()
        .map(|item| item.trim().trim_start_matches(['-', '*']).trim().to_owned());
    bare.filter(|item| !item.is_empty()).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn reads_what_models_write() {
        let cases = [
            (
                "a_list: # worst first\n- x\nb: [] # none",
                json!({"a_list": ["x"], "b": []}),
            ),
            (
                "Here it is:\n```yaml\nlabels:\n- Bug fix\n```\nDone.",
                json!({"labels": ["Bug fix"]}),
            ),
            (
                "```json\n{\"Relevant File\": \"a\"}\n```",
                json!({"relevant_file": "a"}),
            ),
            (
                "Sure.\n{\"a\": \"\\\\d+\"} Hope it helps",
                json!({"a": "\\d+"}),
            ),
            (
                "title: Fix: the `x` # case\ntype: [A, B]",
                json!({"title": "Fix: the `x` # case", "type": ["A", "B"]}),
            ),
            (
                "- improved_code: x = {1: 2}  # why\n  label: a",
                json!([{"improved_code": "x = {1: 2}  # why", "label": "a"}]),
            ),
            (
                "- improved_code: |\n        a\n    else:\n\n    \tb\n  label: no",
                json!([{"improved_code": "    a\nelse:\n\n\tb", "label": "no"}]),
            ),
            (
                "- improved_code: |\n# c\nclass A:\n    x: int\n  label: a",
                json!([{"improved_code": "# c\nclass A:\n    x: int", "label": "a"}]),
            ),
            (
                "```yaml\nchanges_diagram: |\n```mermaid\nflowchart LR\n```\ntitle: t\n```",
                json!({"changes_diagram": "```mermaid\nflowchart LR\n```", "title": "t"}),
            ),
            (
                "```yaml\n- improved_code: |\nA = '''\n```\nrun\n```\n'''\n  label: a\n```\n",
                json!([{"improved_code": "A = '''\n```\nrun\n```\n'''", "label": "a"}]),
            ),
            (
                "````yaml\n- improved_code: |\n```\nrun\n```\n````\nDone.",
                json!([{"improved_code": "```\nrun\n```"}]),
            ),
            (
                "```yaml\n- improved_code: |\n    a\n```\nSo:\n```python\nb\n```",
                json!([{"improved_code": "a"}]),
            ),
        ];
        for (reply, expected) in cases {
            assert_eq!(read(reply), Ok(expected), "{reply}");
        }
    }

    #[test]
    fn refuses_what_it_would_have_to_guess() {
        for reply in [
            "- improved_code: |\n    a = 1\n# c\n    b = 2\n  label: x",
            "{\"a\": \"cut",
            "Looks good to me!",
            "",
            "- improved_code: if a:\n    b",
            "```yaml\n- improved_code: |\na\n```\nb\n```\nc\n```\nDone.",
            "```yaml\n- improved_code: |\n    a\n```\n    b\n```\n    c\n```",
        ] {
            assert!(read(reply).is_err(), "{reply}");
        }
    }

    #[test]
    fn a_no_is_not_found_by_substring() {
        for no in [
            "No",
            "none.",
            "",
            "No security concerns found",
            "No, nothing here",
        ] {
            assert!(says_no(&json!(no)), "{no}");
        }
        for yes in [
            "No input validation: SQL injection",
            "Notable leak",
            "No authorization check found on the route",
            "No issues, but the key is logged",
        ] {
            assert!(!says_no(&json!(yes)), "{yes}");
        }
    }
}
