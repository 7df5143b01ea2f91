//! Reads numbers with a decimal point or a decimal comma, but never guesses which a file has.

use anyhow::{Result, anyhow, bail, ensure};

/// Whether a cell is meant as a number, be it finite or not.
pub fn is_number(cell: &str) -> bool {
    precisely(cell).is_some()
}

/// A number with more of its digits than an `f32` keeps.
#[derive(Clone, Copy)]
pub struct Precise {
    pub value: f64,
    /// Whether it was written with so many digits that another number may read as the same `f64`.
    pub has_lost_digits: bool,
}

impl Precise {
    pub fn of(cell: &str) -> Option<Self> {
        let (value, digits) = (precisely(cell)?, significant_digits(cell));
        let is_exact = || significant_digits(&format!("{value:.40e}")).eq(digits.clone());
        Some(Self { value, has_lost_digits: digits.clone().count() > f64::DIGITS as usize && !is_exact() })
    }
}

fn significant_digits(number: &str) -> impl Iterator<Item = u8> + Clone {
    let mantissa = number.split(['e', 'E']).next().unwrap_or(number);
    mantissa.trim_matches(|c| !matches!(c, '1'..='9')).bytes().filter(u8::is_ascii_digit)
}

fn precisely(cell: &str) -> Option<f64> {
    cell.parse().or_else(|_| standardise(cell).parse()).ok()
}

fn shortened(cell: &str) -> String {
    cell.chars().take(40).collect()
}

fn standardise(cell: &str) -> String {
    cell.replace(',', ".").replace('\u{2212}', "-")
}

/// Whether the comma could separate thousands, as in `12,345`.
fn could_be_grouped(cell: &str) -> bool {
    let Some((whole, rest)) = cell.trim_start_matches(['-', '+', '\u{2212}']).split_once(',') else {
        return false;
    };
    (1..=3).contains(&whole.len())
        && !whole.starts_with('0')
        && rest.len() == 3
        && rest.bytes().all(|byte| byte.is_ascii_digit())
}

/// Whether an unparsable cell looks like a number with thousands separators, such as `1'234.5`.
fn has_thousands_separators(cell: &str) -> bool {
    const MARKS: [char; 6] = [',', '.', '\'', ' ', '\u{A0}', '\u{202F}'];
    is_number(&cell.replace(MARKS, ""))
        && cell.split(MARKS).skip(1).any(|group| group.len() == 3)
        && cell.split(' ').rev().skip(1).all(|group| !group.contains([',', '.']))
}

/// What the numbers so far have shown of a file's decimal mark.
#[derive(Clone, PartialEq)]
pub struct Notation {
    first_point: Option<(u64, String)>,
    first_comma: Option<(u64, String)>,
    comma_is_decimal: bool,
    /// `--decimal-comma` was given, so a point can only separate thousands.
    refuses_points: bool,
}

impl Notation {
    pub fn new(decimal_comma: bool, separator: u8) -> Self {
        let comma_is_decimal = decimal_comma || separator == b';';
        Self { first_point: None, first_comma: None, comma_is_decimal, refuses_points: decimal_comma }
    }

    fn admit(&self, cell: &str) -> Result<()> {
        ensure!(!cell.is_empty(), "the cell is empty");
        ensure!(
            !(self.refuses_points && cell.contains('.')),
            "{:?} has a point, but --decimal-comma is given; leave that out, or remove the thousands separators",
            shortened(cell)
        );
        Ok(())
    }

    /// A whole number, which a spreadsheet or NumPy may have written as a float.
    pub fn integer(&self, cell: &str) -> Result<i64> {
        const GREATEST_EXACT: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;
        self.admit(cell)?;
        let as_float = || {
            let is_grouped = could_be_grouped(cell)
                || (self.first_comma.is_some() && could_be_grouped(&cell.replace('.', ",")));
            let value = precisely(cell)?;
            (value.fract() == 0.0 && value.abs() < GREATEST_EXACT && !is_grouped).then_some(value as i64)
        };
        cell.parse()
            .ok()
            .or_else(as_float)
            .ok_or_else(|| anyhow!("{:?} is not a whole number", shortened(cell)))
    }

    pub fn parse(&mut self, cell: &str, line: u64) -> Result<f32> {
        self.admit(cell)?;
        let value: f32 = cell.parse().or_else(|_| standardise(cell).parse()).map_err(|_| {
            let advice =
                if has_thousands_separators(cell) { "; write it without thousands separators" } else { "" };
            anyhow!("{:?} is not a number{advice}", shortened(cell))
        })?;
        ensure!(value.is_finite(), "{cell:?} is not a finite number within ±3.4e38");

        let (same, other) = if cell.contains('.') {
            (&mut self.first_point, &self.first_comma)
        } else if cell.contains(',') {
            self.comma_is_decimal |= !could_be_grouped(cell);
            (&mut self.first_comma, &self.first_point)
        } else {
            return Ok(value);
        };
        if let Some((other_line, other_cell)) = other {
            bail!(
                "{cell:?} does not go with {other_cell:?} in line {other_line}; \
                 use one decimal mark throughout, and no thousands separators"
            );
        }
        same.get_or_insert_with(|| (line, cell.to_owned()));
        Ok(value)
    }

    /// Fails if every comma in the file could as well have separated thousands.
    pub fn ensure_unambiguous(&self) -> Result<()> {
        match &self.first_comma {
            Some((line, cell)) if !self.comma_is_decimal => bail!(
                "line {line}: the comma in {cell:?} could mark decimals or thousands; \
                 pass --decimal-comma, or remove the thousands separators"
            ),
            _ => Ok(()),
        }
    }
}
