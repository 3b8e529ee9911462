//! mypy's error codes, and the options that some of them need.

use regex::regex;

use super::ini_file::IniSection;
use super::toml_file::TomlFile;
use super::{Configs, Rewritten};
use crate::domain::edit::{Setting, SettingAction};

const CONFIGS: [(&str, &str); 4] = [
    ("mypy.ini", ""),
    (".mypy.ini", ""),
    ("pyproject.toml", "[tool.mypy]"),
    ("setup.cfg", "[mypy]"),
];
const ENABLE: &str = "enable_error_code";
const DISABLE: &str = "disable_error_code";

/// The option without which mypy never reports a code.
fn option(code: &str) -> Option<&'static str> {
    Some(match code {
        "no-untyped-def" => "disallow_untyped_defs",
        "no-untyped-call" => "disallow_untyped_calls",
        "untyped-decorator" => "disallow_untyped_decorators",
        "type-arg" => "disallow_any_generics",
        "no-any-unimported" => "disallow_any_unimported",
        "explicit-any" => "disallow_any_explicit",
        "no-any-return" => "warn_return_any",
        "unused-ignore" => "warn_unused_ignores",
        "redundant-cast" => "warn_redundant_casts",
        "unreachable" => "warn_unreachable",
        "comparison-overlap" => "strict_equality",
        _ => return None,
    })
}

pub fn flag(code: &str) -> Option<String> {
    Some(format!("--{}", option(code)?.replace('_', "-")))
}

pub fn rewrite(setting: &Setting, configs: &Configs) -> Option<Rewritten> {
    if let SettingAction::TurnOff(Some(path)) = &setting.action {
        let line = format!(
            "# mypy: disable-error-code=\"{}\"",
            setting.rules.join(", ")
        );
        let content = configs.content(path);
        let header = regex!(r"\A(#(!|.*coding[:=]).*\n)*").find(&content)?;
        let (above, below) = content.split_at(header.end());
        return Some(vec![(path.clone(), format!("{above}{line}\n{below}"))]);
    }
    let (from, to) = if setting.adopts() {
        (DISABLE, ENABLE)
    } else {
        (ENABLE, DISABLE)
    };
    let mut files = Vec::new();
    for path in configs.find_or_make(&CONFIGS, "mypy.ini") {
        let mut content = configs.content(&path);
        for code in &setting.rules {
            let option = option(code).filter(|_| setting.adopts());
            if path.extension() == "toml" {
                let mut file = TomlFile(content);
                file.remove(&["tool", "mypy", from], code);
                match option {
                    Some(option) => file.set(&["tool", "mypy", option], true.into())?,
                    None => file.push(&["tool", "mypy", to], code)?,
                }
                content = file.0;
            } else {
                let mut section = IniSection::open(&content, "mypy");
                section.remove(from, code);
                match option {
                    Some(option) => section.set(option, "True"),
                    None => section.push(to, code),
                }
                content = section.content();
            }
        }
        files.push((path, content));
    }
    Some(files)
}
