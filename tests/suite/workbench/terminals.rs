//! Terminals of every kind, the mouse, and the user's own keys.

use vt100::Color;

use super::{CONFIG, THREE, open};
use crate::support::{Repo, terminal::Terminal};

fn colours(terminal: &mut Terminal) -> Vec<Color> {
    terminal.sees("verified").at_rest();
    let screen = terminal.screen();
    let cells = (0..24)
        .flat_map(|row| (0..80).map(move |column| (row, column)))
        .map(|(row, column)| screen.cell(row, column).unwrap());
    cells
        .flat_map(|cell| [cell.fgcolor(), cell.bgcolor()])
        .collect()
}

#[test]
fn colours_come_down_to_what_the_terminal_has() {
    let repo = Repo::new(&THREE);
    let indexed = colours(&mut open(&repo));
    assert!(
        indexed
            .iter()
            .all(|colour| matches!(colour, Color::Idx(_) | Color::Default))
            && indexed.contains(&Color::Idx(52))
    );
    let repo = repo.with("COLORTERM", "truecolor");
    for (theme, removed) in [
        ("high-contrast", (0x33, 0, 0)),
        ("colour-blind", (0x3a, 0x26, 0x10)),
        ("colour-blind-light", (0xfd, 0xec, 0xd6)),
    ] {
        let shown = colours(&mut Terminal::open(
            &repo,
            &format!("--tool ruff --set ui.theme={theme}"),
        ));
        assert!(
            shown.contains(&Color::Rgb(removed.0, removed.1, removed.2)),
            "{theme}"
        );
    }
    let repo = repo.with("NO_COLOR", "1");
    let mut terminal = open(&repo);
    assert!(
        colours(&mut terminal)
            .iter()
            .all(|colour| *colour == Color::Default)
    );
    assert!(terminal.screen().cell(5, 8).unwrap().inverse());
}

#[test]
fn wide_characters_and_tabs_line_up_in_unicode_and_in_ascii() {
    let repo = Repo::new(&[
        CONFIG,
        (
            "名前.py",
            "if 1:\n\tx = f'数据😀'\t# a\n\tyy = 'abcdef'\t# b\n",
        ),
    ]);
    let mut terminal = open(&repo);
    insta::assert_snapshot!("wide_characters", terminal.sees("verified").at_rest());
    let screen = terminal.screen();
    assert!((13..22).all(|row| screen.cell(row, 79).unwrap().contents() == "│"));
    drop(terminal);
    let repo = repo.with("LANG", "C");
    let mut terminal = open(&repo);
    insta::assert_snapshot!("ascii", terminal.sees("* verified").at_rest());
    terminal.press("?").sees("Help").press("qo").sees("By rule");
    assert!(terminal.written.lock().unwrap().is_ascii());
}

#[test]
fn the_mouse_picks_folds_and_scrolls_and_a_paste_is_no_keys() {
    let repo = Repo::new(&THREE);
    let mut terminal = open(&repo);
    let click = |row: usize| format!("\x1b[<0;9;{row}M\x1b[<0;9;{row}m");
    terminal
        .press(&click(8))
        .sees("- import sys")
        .press("\x1b[<64;9;5M")
        .sees("- import re");
    terminal
        .press(&click(5).repeat(2))
        .sees("▸ F401")
        .press("l\x1b[200~aaAy\x1b[201~/\x1b[200~c.py\x1b[201~")
        .sees("1 open")
        .sees("✓ 0");
}

#[test]
fn keys_are_the_users_to_change() {
    let repo = Repo::new(&THREE);
    repo.configure("[keys]\napprove = ['r', 'ctrl+y']\nreject = 'd'\n");
    let mut terminal = open(&repo);
    terminal
        .sees(" r approve  d reject")
        .press("a")
        .press("r")
        .sees("✓ 1  ✗ 0")
        .press("\x19d")
        .sees("✓ 2  ✗ 1")
        .press("gr")
        .sees("A approves all")
        .press("?")
        .sees("r Ctrl+Y");
    for (keys, words) in [
        ("aprove = 'y'", "`keys.approve`"),
        ("undo = 'Hyper+Q'", "is no key"),
        ("undo = 'z'\nredo = 'z'", "both have z"),
    ] {
        repo.configure(&format!("[keys]\n{keys}\n"));
        assert_eq!(
            Terminal::open(&repo, "").resize(200, 24).sees(words).ends(),
            2
        );
    }
    repo.configure("");
    repo.write("fixdeck.toml", "[keys]\napprove = 'j'\n");
    repo.run("scan --tool ruff").exits(0).says("keys.approve");
}

#[test]
fn ctrl_z_gives_the_shell_its_terminal_and_fg_takes_it_back() {
    let repo = Repo::new(&THREE);
    let mut terminal = Terminal::running(&repo, "/bin/sh", "-i");
    terminal
        .press(&format!("{} --tool ruff\r", env!("CARGO_BIN_EXE_fixdeck")))
        .sees("- import os")
        .press("\x1a")
        .sees("Stopped");
    terminal.is_restored();
    terminal
        .press("fg\r")
        .sees("- import os")
        .press("a")
        .sees("✓ 1")
        .press("q")
        .sees("1 approved edit kept");
    terminal.is_restored();
}
