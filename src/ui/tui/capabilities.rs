//! What a terminal can show. A frame is drawn in full, and then brought down to that.

use ratatui::{
    buffer::Buffer,
    style::{Color, Modifier},
};
use unicode_width::UnicodeWidthStr;

use super::theme::Palette;
use crate::infra::config::{self, Colours, variable_value};

#[derive(Clone, Copy)]
pub struct Capabilities {
    colours: Colours,
    ascii: bool,
}

impl Capabilities {
    pub fn find(settings: &config::Ui) -> Self {
        let term = variable_value("TERM").unwrap_or_default();
        let plain = matches!(term.as_str(), "dumb" | "linux") || term.starts_with("vt");
        let direct = variable_value("COLORTERM")
            .is_some_and(|value| matches!(value.as_str(), "truecolor" | "24bit"))
            || term.ends_with("-direct")
            || cfg!(windows);
        let colours = match settings.colours {
            Colours::Auto if plain || variable_value("NO_COLOR").is_some() => Colours::None,
            Colours::Auto if direct => Colours::Truecolor,
            Colours::Auto => Colours::Indexed,
            chosen => chosen,
        };
        // The settings outrank NO_COLOR, which crossterm would otherwise obey for us.
        crossterm::style::force_color_output(true);
        let locale = ["LC_ALL", "LC_CTYPE", "LANG"]
            .into_iter()
            .find_map(variable_value);
        let ascii = plain || locale.is_some_and(|locale| !locale.to_lowercase().contains("utf"));
        Self {
            colours,
            ascii: settings.ascii.unwrap_or(ascii),
        }
    }

    pub fn fit(self, buffer: &mut Buffer, palette: &Palette) {
        let mut covered = 0;
        for cell in &mut buffer.content {
            match self.colours {
                Colours::Indexed => {
                    cell.fg = indexed(cell.fg);
                    cell.bg = indexed(cell.bg);
                }
                Colours::None => {
                    if cell.bg != palette.background
                        && (cell.bg == palette.selection || cell.bg == palette.accent)
                    {
                        cell.modifier |= Modifier::REVERSED;
                    } else if cell.bg != palette.background
                        && (cell.bg == palette.added_word || cell.bg == palette.removed_word)
                    {
                        cell.modifier |= Modifier::UNDERLINED;
                    }
                    cell.fg = Color::Reset;
                    cell.bg = Color::Reset;
                }
                Colours::Auto | Colours::Truecolor => {}
            }
            // A wide character covers the next cell too, and the columns must stay in line.
            if covered > 0 {
                covered -= 1;
                cell.set_char('?');
            } else if self.ascii && !cell.symbol().is_ascii() {
                covered = cell.symbol().width().saturating_sub(1);
                cell.set_char(in_ascii(cell.symbol().chars().next().unwrap_or(' ')));
            }
        }
    }
}

fn in_ascii(symbol: char) -> char {
    match symbol {
        '─' | '⋯' | '░' => '-',
        '━' | '▒' => '=',
        '│' | '▍' => '|',
        '┃' | '█' | '◆' => '#',
        '╭' | '╮' | '╰' | '╯' | '┏' | '┓' | '┗' | '┛' | '✓' => '+',
        '▌' | '▸' | '→' | '›' => '>',
        '‹' => '<',
        '▾' | '↓' => 'v',
        '●' | '★' => '*',
        '○' => 'o',
        '✗' | '×' => 'x',
        '≈' => '=',
        '▲' | '␀'..='␦' => '^',
        '·' | '…' => '.',
        '↪' => '\\',
        '»' => 's',
        '⊘' => '/',
        '\u{2800}'..='\u{28ff}' => ['|', '/', '-', '\\'][symbol as usize % 4],
        _ => '?',
    }
}

/// The nearest of the 256. A colour with a hue keeps it, or the diff's tints would all be grey.
fn indexed(colour: Color) -> Color {
    let Color::Rgb(r, g, b) = colour else {
        return colour;
    };
    let least = r.min(g).min(b);
    let most = r.max(g).max(b);
    if most - least < 22 {
        let grey = (u16::from(r) + u16::from(g) + u16::from(b)) / 3;
        return Color::Indexed(match grey {
            ..4 => 16,
            244.. => 231,
            _ => 232 + (grey.saturating_sub(3) / 10).min(23) as u8,
        });
    }
    let step = |value: u8| match value {
        _ if most < 115 => u8::from(value == most),
        _ if least > 190 => 4 + u8::from(value == most),
        ..48 => 0,
        48..115 => 1,
        _ => (value - 35) / 40,
    };
    Color::Indexed(16 + 36 * step(r) + 6 * step(g) + step(b))
}
