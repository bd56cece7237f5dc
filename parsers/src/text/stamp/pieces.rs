//! A line as numbers, words and marks, from which the parts of a stamp are taken one by one.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Piece<'a> {
    Number(&'a str),
    Word(&'a str),
    /// Any other character. A run of blanks is one space.
    Mark(char),
    Used,
}

pub struct Pieces<'a>(Vec<Piece<'a>>);

impl<'a> Pieces<'a> {
    pub fn new(mut text: &'a str) -> Self {
        let is_letter = |char: char| char.is_ascii_alphabetic() || !char.is_ascii();
        let mut pieces = Vec::new();
        while let Some(first) = text.chars().next() {
            let run = |same: fn(char) -> bool| text.split_at(text.find(|char| !same(char)).unwrap_or(text.len()));
            text = if first.is_ascii_digit() {
                let (digits, rest) = run(|char| char.is_ascii_digit());
                // `date +%Y%m%d%H%M%S` has no mark between the day and the hour.
                let (date, time) = digits.split_at(if digits.len() == 14 { 8 } else { digits.len() });
                pieces.extend([date, time].into_iter().filter(|digits| !digits.is_empty()).map(Piece::Number));
                rest
            } else if is_letter(first) {
                let (word, rest) = run(is_letter);
                pieces.push(Piece::Word(word));
                rest
            } else if first.is_ascii_whitespace() {
                pieces.push(Piece::Mark(' '));
                text.trim_ascii_start()
            } else {
                pieces.push(Piece::Mark(first));
                &text[1..]
            };
        }
        Self(pieces)
    }

    /// The first thing that `read` finds. It returns that, and how many pieces it took.
    pub fn take<T>(&mut self, read: impl Fn(&[Piece<'a>]) -> Option<(T, usize)>) -> Option<T> {
        let mut places = (0..self.0.len()).filter(|&at| !self.is_inside_address(at));
        let (at, (value, used)) = places.find_map(|at| Some((at, read(&self.0[at..])?)))?;
        self.0[at..at + used].fill(Piece::Used);
        Some(value)
    }

    /// A short group after `00:`, `5e:` or `192.`, as in a hardware or IP address.
    fn is_inside_address(&self, at: usize) -> bool {
        use Piece::{Mark, Number, Word};
        let after_group = match self.0[..at] {
            [.., Number(digits), Mark(':' | '.')] => digits.len() <= 3,
            [.., Number(_) | Mark(':'), Word(letters), Mark(':')] => letters.len() <= 2,
            _ => false,
        };
        match self.0[at..] {
            // A time with a fraction, after grep's line number.
            [Number(_), Mark(':'), Number(_), Mark(':'), Number(_), Mark('.'), Number(_), ..] => false,
            [Number(digits), ..] => after_group && digits.len() <= 3,
            _ => false,
        }
    }

    pub fn take_word<T>(&mut self, read: impl Fn(&str) -> Option<T>) -> Option<T> {
        self.take_last_word(read).map(|(value, _)| value)
    }

    pub fn take_last_word<T>(&mut self, read: impl Fn(&str) -> Option<T>) -> Option<(T, usize)> {
        let found = self.0.iter().enumerate().rev().find_map(|(at, piece)| match piece {
            Piece::Word(word) => Some((read(word)?, at)),
            _ => None,
        })?;
        self.0[found.1] = Piece::Used;
        Some(found)
    }

    /// The number nearest to a place, which keeps those in a host's name or a command out of the date.
    pub fn take_number_near<T>(&mut self, place: usize, read: impl Fn(&str) -> Option<T>) -> Option<T> {
        /// As in `14 de jul`.
        const MAX_PIECES_BEFORE: usize = 4;
        let numbers = self.0.iter().enumerate().skip(place.saturating_sub(MAX_PIECES_BEFORE)).filter_map(
            |(at, piece)| match piece {
                Piece::Number(digits) if self.stands_alone(at) => Some((at, read(digits)?)),
                _ => None,
            },
        );
        let (at, value) = numbers.min_by_key(|(at, _)| (at.abs_diff(place), *at < place))?;
        self.0[at] = Piece::Used;
        Some(value)
    }

    /// Not a process id as in `ss[2026]`, nor the end of a name as in `web2`.
    fn stands_alone(&self, at: usize) -> bool {
        !matches!(self.0[..at], [.., Piece::Word(_)] | [.., Piece::Word(_), Piece::Mark('[' | '-')])
    }

    pub fn unused(&self) -> usize {
        self.0.iter().filter(|piece| matches!(piece, Piece::Number(_) | Piece::Word(_))).count()
    }
}

/// Three numbers with the same mark between them, that mark, and the count of pieces. A space may follow a dot.
pub fn with_marks<'a>(at: &[Piece<'a>], marks: &[char]) -> Option<([&'a str; 3], char, usize)> {
    use Piece::{Mark, Number};
    match *at {
        [Number(a), Mark(mark), Number(b), Mark(again), Number(c), ..] if mark == again && marks.contains(&mark) => {
            Some(([a, b, c], mark, 5))
        }
        [Number(a), Mark('.'), Mark(' '), Number(b), Mark('.'), Mark(' '), Number(c), ..] => Some(([a, b, c], '.', 7)),
        _ => None,
    }
}

/// Three numbers that are each followed by one of their units, and the count of pieces.
pub fn with_units<'a>(at: &[Piece<'a>], units: [&[&str]; 3]) -> Option<([&'a str; 3], usize)> {
    let mut numbers = [""; 3];
    let mut used = 0;
    for (number, units) in numbers.iter_mut().zip(units) {
        used += usize::from(used > 0 && at.get(used) == Some(&Piece::Mark(' ')));
        let [Piece::Number(digits), Piece::Word(unit)] = *at.get(used..used + 2)? else { return None };
        units.iter().find(|known| unit.starts_with(**known))?;
        *number = digits;
        used += 2;
    }
    Some((numbers, used))
}
