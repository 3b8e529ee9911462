//! Completions, the man page, help and the schema. None needs a repository.

use serde_json::Value;

use crate::support::{Repo, list};

fn printed(args: &str) -> String {
    Repo::bare_folder().run(args).exits(0).stdout
}

fn commands() -> Vec<String> {
    let help = printed("--help");
    let listed = help.split("Commands:\n").nth(1).unwrap();
    let names = listed
        .lines()
        .map_while(|line| line.split_whitespace().next());
    let names: Vec<_> = names
        .filter(|name| *name != "help")
        .map(String::from)
        .collect();
    assert!(names.len() > 15, "{help}");
    names
}

#[test]
fn completions_and_the_man_page_know_every_command() {
    let commands = commands();
    let man = printed("man");
    assert!(man.contains(".TH fixdeck 1") && man.contains("\\-\\-no\\-forge"));
    for command in &commands {
        let heading = format!(".SH \"FIXDECK {}\"", command.to_uppercase());
        assert!(man.contains(&heading), "{heading}");
    }
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        let script = printed(&format!("completions {shell}"));
        assert!(commands.iter().all(|name| script.contains(name)), "{shell}");
    }
    let refused = Repo::bare_folder().run("completions csh");
    refused.exits(2).says("possible values");
}

#[test]
fn help_has_examples() {
    for command in [
        "",
        "init",
        "doctor",
        "trust",
        "clean",
        "completions",
        "man",
        "schema",
    ] {
        let help = printed(&format!("{command} --help"));
        let examples = help.split("Examples:\n").nth(1).unwrap_or_default();
        assert!(examples.contains(&format!("fixdeck {command}")), "{help}");
    }
}

/// Whether each key of some settings is one that the schema describes.
fn describes(root: &Value, schema: &Value, settings: &toml::Value) -> bool {
    if let Some(name) = schema["$ref"].as_str() {
        return describes(root, root.pointer(&name[1..]).unwrap(), settings);
    }
    if let Some(choices) = ["anyOf", "allOf"].iter().find_map(|key| schema.get(key)) {
        return (list(choices).iter()).any(|choice| describes(root, choice, settings));
    }
    settings
        .as_table()
        .into_iter()
        .flatten()
        .all(|(key, value)| {
            let of_key = schema["properties"].get(key);
            let of_key = of_key.unwrap_or(&schema["additionalProperties"]);
            of_key.is_object() && describes(root, of_key, value)
        })
}

#[test]
fn the_schema_has_every_default_and_requires_nothing() {
    let printed = printed("schema");
    assert!(!printed.contains("\"required\""));
    let schema: Value = serde_json::from_str(&printed).unwrap();
    let fits = |settings: &str| describes(&schema, &schema, &toml::from_str(settings).unwrap());
    assert!(fits(include_str!(
        "../../../src/infra/config/defaults.toml"
    )));
    assert!(fits(include_str!("../../../src/infra/config/tools.toml")));
    assert!(!fits("llm.modle = 'x'") && !fits("tools.mine.comand = []"));
}
