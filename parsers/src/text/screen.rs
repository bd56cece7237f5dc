//! A recording of a full-screen program such as `watch`, which redraws only the characters that change. It is played
//! on a virtual terminal, and each finished screen becomes lines of text.

use std::collections::VecDeque;

use avt::Terminal;

pub const ENTER: &[u8] = b"\x1b[?1049h";
const LEAVE: &str = "[?1049l";
/// Larger than any real terminal. The recording tells its true size as it goes.
const MAX_COLUMNS: usize = 1000;
const MAX_ROWS: usize = 300;

pub struct Screen {
    terminal: Terminal,
    columns: Option<usize>,
    rows: Option<usize>,
    /// Something was drawn below the title since the last screen.
    is_drawn: bool,
}

impl Default for Screen {
    fn default() -> Self {
        let terminal = Terminal::new(MAX_COLUMNS, MAX_ROWS).expect("neither size is 0");
        Self { terminal, columns: None, rows: None, is_drawn: false }
    }
}

impl Screen {
    /// Plays what stands between two escape characters. False once the program has left the screen.
    pub fn play(&mut self, piece: &str, lines: &mut VecDeque<String>) -> bool {
        if piece.starts_with(LEAVE) {
            self.finish(lines);
            return false;
        }
        if let Some((1, rows, _)) = two_numbers(piece, 'r').filter(|_| self.rows.is_none()) {
            self.rows = Some(rows.clamp(1, MAX_ROWS));
        }
        if let Some((row, column, text)) = two_numbers(piece, 'H') {
            // `watch` ends a screen by parking the cursor in the last corner, and starts the next with its clock.
            let is_last_column = self.columns.map_or(column > 1, |columns| column == columns);
            if Some(row) == self.rows && is_last_column && (text.is_empty() || text.starts_with('\r')) {
                self.resize(column.min(MAX_COLUMNS), row);
                self.show(lines);
            } else if row == 1 && column > 1 {
                self.finish(lines);
            } else {
                self.is_drawn |= !text.is_empty();
            }
        }
        self.terminal.feed(["\x1b", piece]);
        true
    }

    pub fn finish(&mut self, lines: &mut VecDeque<String>) {
        if self.is_drawn {
            self.show(lines);
        }
    }

    fn resize(&mut self, columns: usize, rows: usize) {
        if self.columns.replace(columns).is_none() {
            self.terminal.resize(columns, rows);
        }
    }

    fn show(&mut self, lines: &mut VecDeque<String>) {
        self.is_drawn = false;
        let mut rows: Vec<String> =
            self.terminal.screen().visible_rows().map(|row| row.text().trim_end().to_owned()).collect();
        // The bottom edge can cut a number short.
        if let Some(last) = rows.last_mut().filter(|last| Some(last.len()) >= self.columns) {
            last.truncate(last.rfind(' ').unwrap_or(0));
        }
        lines.extend(rows.into_iter().filter(|row| !row.is_empty()));
    }
}

/// The numbers of `[3;25H`, and the text after that.
fn two_numbers(piece: &str, command: char) -> Option<(usize, usize, &str)> {
    let (numbers, text) = piece.strip_prefix('[')?.split_once(command)?;
    let (first, second) = numbers.split_once(';')?;
    Some((first.parse().ok()?, second.parse().ok()?, text))
}
