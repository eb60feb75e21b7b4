//! What fills the model's window, as a grid and its legend.

use mermaid_agent::ContextUse;
use ratatui::style::{Color, Style};

use super::sheet::{Glyphs, Sheet, Wrap};
use crate::theme::Theme;

/// One for each percent.
const CELLS: u64 = 100;

pub(super) fn write(sheet: &mut Sheet, context: &ContextUse, theme: Theme) {
    let (used, window, faint) = (context.used(), context.window.max(1), theme.faint());
    // The shapes tell the parts apart where there is no colour.
    let parts = [
        ("System", context.system, "█", theme.accent()),
        ("Instructions", context.instructions, "▓", theme.good()),
        ("Tools", context.tools, "▒", theme.warning()),
        ("Messages", context.messages, "■", theme.colour(Color::LightBlue, Color::Cyan)),
        ("Results", context.results, "▲", Style::new()),
        ("Images", context.images, "●", theme.bad()),
        ("Free", window.saturating_sub(used), "·", faint),
    ];
    sheet.hang(Glyphs::spaces(2));
    let mut title = Glyphs::of("Context", None, Style::new().bold());
    title.push(&format!(" {} of {} tokens", grouped(used), grouped(window)), None, Style::new());
    sheet.write(title, Wrap::Words);

    let (mut grid, mut sum, mut filled) = (Glyphs::default(), 0, 0);
    for (_, tokens, shape, style) in parts {
        sum += tokens;
        // A part that is there at all gets a cell.
        let end = (sum * CELLS).div_ceil(window.max(used)).max(filled + tokens.min(1)).min(CELLS);
        grid.push(&shape.repeat((end - filled) as usize), None, style);
        filled = end;
    }
    let width = [50, 25, 20, 10].into_iter().find(|&it| it <= sheet.room()).unwrap_or(1);
    grid.wrap(width, Wrap::Anywhere).into_iter().for_each(|row| sheet.row(row));

    for (name, tokens, shape, style) in parts {
        let mut row = Glyphs::of(shape, None, style);
        row.push(&format!(" {name:12} {:>9}", grouped(tokens)), None, Style::new());
        row.push(&format!(" {:5.1}%", percent(tokens, window)), None, faint);
        sheet.write(row, Wrap::Words);
    }
    let cache = match context.sent {
        0 => "Cache hits: nothing sent yet".into(),
        sent => {
            format!("Cache hits: {:.0}% of {} sent", percent(context.cached, sent), grouped(sent))
        }
    };
    sheet.write(Glyphs::of(&cache, None, faint), Wrap::Words);
}

fn percent(part: u64, whole: u64) -> f64 {
    part as f64 * 100.0 / whole as f64
}

/// Such as `12,345`.
pub(super) fn grouped(number: u64) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", grouped(number / 1000), number % 1000),
    }
}
