//! The types that random functions use, with their literals and patterns.

use std::fmt;

use crate::random::Random;

#[derive(Clone, PartialEq)]
pub enum Type {
    Bool,
    /// Whether it is signed, and what follows the `i` or `u`.
    Integer(bool, &'static str),
    Float(u32),
    Pair(Box<[Type; 2]>),
    Array(Box<Type>, usize),
    Option(Box<Type>),
    /// `Record` and `Mode` are in items.rs.
    Record,
    Mode,
    /// An iterator that knows its length and can be reversed. No variable holds one.
    Chain(Box<Type>),
}

pub const WIDTHS: [&str; 5] = ["8", "16", "32", "64", "size"];

impl Type {
    pub fn integer(random: &mut Random) -> Self {
        Self::Integer(random.one_in(2), random.pick(&WIDTHS))
    }

    pub fn float(random: &mut Random) -> Self {
        Self::Float(random.pick(&[32, 64]))
    }

    pub fn scalar(random: &mut Random) -> Self {
        match random.below(10) {
            0 => Self::Bool,
            1..=3 => Self::float(random),
            _ => Self::integer(random),
        }
    }

    pub fn any(random: &mut Random) -> Self {
        let part = |random: &mut Random| match random.one_in(6) {
            true => Self::any(random),
            false => Self::scalar(random),
        };
        match random.below(18) {
            0 => Self::Pair(Box::new([part(random), Self::scalar(random)])),
            1 | 2 => Self::Array(Box::new(part(random)), 2 + random.below(2)),
            3 => Self::Option(Box::new(part(random))),
            4 => Self::Record,
            5 => Self::Mode,
            _ => Self::scalar(random),
        }
    }

    /// The fields or elements, each with what selects it.
    pub fn parts(&self) -> Vec<(String, Self)> {
        match self {
            Self::Pair(pair) => {
                vec![(".0".into(), pair[0].clone()), (".1".into(), pair[1].clone())]
            }
            Self::Array(item, n) => (0..*n).map(|i| (format!("[{i}]"), (**item).clone())).collect(),
            Self::Record => vec![
                (".small".into(), Self::Integer(true, "8")),
                (".wide".into(), Self::Integer(false, "64")),
                (".real".into(), Self::Float(32)),
            ],
            _ => Vec::new(),
        }
    }

    /// Expressions of type `u64` that together tell every value of `place` from every other.
    pub fn words(&self, place: &str) -> Vec<String> {
        match self {
            Self::Float(_) => vec![format!("bits({place} as f64)")],
            Self::Option(inner) => {
                let words = inner.words("some").join(", ");
                vec![format!("match {place} {{ Some(some) => digest(&[{words}]), None => 1 }}")]
            }
            Self::Pair(_) | Self::Array(..) | Self::Record => {
                let each = |(part, ty): (String, Self)| ty.words(&format!("{place}{part}"));
                self.parts().into_iter().flat_map(each).collect()
            }
            _ => vec![format!("{place} as u64")],
        }
    }

    fn number(&self, random: &mut Random) -> i128 {
        let Self::Integer(signed, width) = *self else { unreachable!("{self} is no integer") };
        let bits = width.parse().unwrap_or(64);
        let (count, small) = (1_i128 << bits, random.below(9) as i128);
        let low = if signed { -count / 2 } else { 0 };
        let wanted = match random.below(8) {
            0 => low + small % 2,
            1 => low - 1 - small % 2,
            2 => 1 << random.below(bits),
            3 => random.bits().into(),
            4 => -small,
            _ => small,
        };
        (wanted - low).rem_euclid(count) + low
    }

    /// Without `suffix`, a number gets its type from where it is used.
    pub fn literal(&self, random: &mut Random, suffix: bool) -> String {
        let digits = match self {
            Self::Integer(..) => self.number(random).to_string(),
            Self::Float(_) => {
                let sizes = ["0.0", "0.1", "0.5", "1.0", "2.5", "3.3", "1e-3", "1e9", "16777217.0"];
                format!("{}{}", random.pick(&["", "", "-"]), random.pick(&sizes))
            }
            Self::Bool => return random.one_in(2).to_string(),
            Self::Mode => return format!("Mode::{}", random.pick(&["Low", "Off", "High"])),
            _ => unreachable!("{self} has no literals"),
        };
        let text = if suffix { format!("{digits}_{self}") } else { digits };
        if text.starts_with('-') { format!("({text})") } else { text }
    }

    /// A pattern that binds nothing.
    pub fn pattern(&self, random: &mut Random) -> String {
        let part = |ty: &Self, random: &mut Random| match random.one_in(3) {
            true => "_".to_owned(),
            false => ty.pattern(random),
        };
        match self {
            Self::Integer(..) => {
                let (a, b) = (self.number(random), self.number(random));
                match random.below(6) {
                    0 => format!("{a} | {b}"),
                    1 => format!("({a}..)"),
                    2 => format!("(..={a})"),
                    3 if a != b => format!("{}..{}", a.min(b), a.max(b)),
                    _ => format!("{}..={}", a.min(b), a.max(b)),
                }
            }
            Self::Float(_) => random.pick(&["0.0", "-1.0..=0.1", "(0.5..)", "(..0.0)"]).to_owned(),
            Self::Pair(pair) => format!("({}, {})", part(&pair[0], random), part(&pair[1], random)),
            Self::Array(item, _) if random.one_in(2) => format!("[{}, ..]", part(item, random)),
            Self::Array(item, _) => format!("[.., {}]", part(item, random)),
            Self::Option(_) if random.one_in(4) => "None".to_owned(),
            Self::Option(inner) => format!("Some({})", part(inner, random)),
            Self::Record => format!("Record {{ small: {}, .. }}", part(&self.parts()[0].1, random)),
            _ => self.literal(random, false),
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Bool => write!(out, "bool"),
            Self::Integer(signed, width) => {
                write!(out, "{}{width}", if *signed { 'i' } else { 'u' })
            }
            Self::Float(bits) => write!(out, "f{bits}"),
            Self::Pair(pair) => write!(out, "({}, {})", pair[0], pair[1]),
            Self::Array(item, length) => write!(out, "[{item}; {length}]"),
            Self::Option(inner) => write!(out, "Option<{inner}>"),
            Self::Record => write!(out, "Record"),
            Self::Mode => write!(out, "Mode"),
            Self::Chain(item) => write!(out, "impl Iterator<Item = {item}>"),
        }
    }
}
