//! Fills the holes of the templates in [`grammar`], which explains their notation.

use std::mem;

use crate::grammar::{self, Templates};
use crate::random::Random;
use crate::scope::{Access, Jump, Scope, Variable};
use crate::types::Type;

/// How many templates a function may use before only leaves are left, and how deep they may nest.
const FUEL: usize = 14;
const DEPTH: usize = 4;

/// Few, so that they shadow each other. Some mean something in C++ or in the generated code.
const NAMES: [&str; 10] = ["a", "b", "c", "d", "a_1", "int", "new", "cx", "t0", "rs"];

pub struct Generator {
    seed: u64,
    maths: bool,
    random: Random,
    scope: Scope,
    fuel: usize,
    depth: usize,
    labels: usize,
    helpers: Vec<String>,
}

/// The state of one template while it is filled.
struct Filling {
    t: Type,
    a: Type,
    i: Type,
    f: Type,
    length: usize,
    /// These take effect when the next region opens.
    bindings: Vec<Variable>,
    jumps: Vec<Jump>,
    /// The scope outside each open region.
    regions: Vec<Scope>,
    borrowed: Vec<(usize, Access)>,
}

impl Filling {
    fn ty(&self, letter: char) -> Type {
        let (t, a) = (Box::new(self.t.clone()), Box::new(self.a.clone()));
        match (letter.to_ascii_uppercase(), &self.t) {
            ('T', _) => *t,
            ('A', _) => *a,
            ('I', _) => self.i.clone(),
            ('F', _) => self.f.clone(),
            ('B', _) => Type::Bool,
            ('N', _) => Type::Integer(false, "32"),
            ('Z', _) => Type::Integer(false, "size"),
            ('R', _) => Type::Record,
            ('M', _) => Type::Mode,
            ('O', _) => Type::Option(t),
            ('P', _) => Type::Option(a),
            ('L', _) => Type::Array(t, self.length),
            ('C', _) => Type::Chain(t),
            ('D', _) => Type::Chain(a),
            ('K', Type::Array(_, length)) => Type::Array(a, *length),
            ('X', Type::Integer(signed, width)) => Type::Integer(!signed, width),
            ('E', Type::Option(item) | Type::Array(item, _) | Type::Chain(item)) => {
                (**item).clone()
            }
            ('G', Type::Chain(item)) => Type::Array(item.clone(), self.length),
            ('V', Type::Pair(pair)) => pair[0].clone(),
            ('W', Type::Pair(pair)) => pair[1].clone(),
            _ => unreachable!("{letter} means nothing for {t}"),
        }
    }
}

impl Generator {
    pub fn new(seed: u64, maths: bool) -> Self {
        let (random, scope) = (Random::new(seed), Scope::default());
        Self { seed, maths, random, scope, fuel: FUEL, depth: 0, labels: 0, helpers: Vec::new() }
    }

    /// The function `seed_N` and its helpers.
    pub fn function(mut self) -> String {
        self.scope.traces = true;
        let mut body = String::new();
        for template in ["let @+A = !A;\n", "let @+I = !I;\n", "let @+F = !F;\n"] {
            body += &self.one_of(&[&[template]], &Type::Bool);
        }
        if self.maths {
            let float = Type::float(&mut self.random);
            body += &format!("let maths = {};\n", self.nested(&[grammar::MATHS], &float));
            body += "note(&mut trace, &[bits(maths as f64)]);\n";
        }
        self.scope.jumps.push(("return trace ^".to_owned(), Some(Type::Integer(false, "64"))));
        while self.fuel > 0 {
            body += &self.statement();
        }
        let (seed, helpers, record) = (self.seed, self.helpers.concat(), self.record(0));
        format!(
            "{helpers}#[device]\nfn seed_{seed}(x: Input) -> u64 {{\n\
             let mut trace = 0;\n{body}{record}trace\n}}\n"
        )
    }

    /// A statement that makes the result depend on the variables from `first` on.
    fn record(&self, first: usize) -> String {
        let variables = self.scope.visible(first, Access::Read);
        let words: Vec<_> = variables.flat_map(|(_, it)| it.ty.words(&it.place())).collect();
        match self.scope.traces && !words.is_empty() {
            true => format!("note(&mut trace, &[{}]);\n", words.join(", ")),
            false => String::new(),
        }
    }

    fn statement(&mut self) -> String {
        let places = self.scope.places(Access::Write);
        let ty = match places.is_empty() {
            true => Type::scalar(&mut self.random),
            false => self.random.pick(&places).ty,
        };
        if self.fuel == 0 || self.depth >= DEPTH {
            return self.one_of(&[grammar::SMALL_STATEMENTS], &ty) + "\n";
        }
        let lists = grammar::statements(&ty, self.random.one_in(16));
        self.nested(&lists, &ty) + "\n"
    }

    /// Unless `typed`, the place where the expression stands must settle its type.
    fn expression(&mut self, ty: &Type, typed: bool) -> String {
        if self.fuel == 0 || self.random.below(DEPTH) < self.depth {
            return self.leaf(ty, typed);
        }
        let lists = grammar::expressions(ty, self.maths, self.random.one_in(12));
        format!("({})", self.nested(&lists, ty))
    }

    fn leaf(&mut self, ty: &Type, typed: bool) -> String {
        let mut places = self.scope.places(Access::Read);
        places.retain(|place| place.ty == *ty);
        let scalar = matches!(ty, Type::Bool | Type::Integer(..) | Type::Float(_) | Type::Mode);
        if scalar && self.random.one_in(if typed { 8 } else { 3 }) {
            ty.literal(&mut self.random, typed)
        } else if !places.is_empty() && !self.random.one_in(5) {
            let place = self.random.pick(&places);
            self.one_of(&[&[&place.template]], ty)
        } else if scalar {
            format!("x.{}", ty.to_string().to_lowercase())
        } else {
            format!("({})", self.one_of(&[grammar::constructors(ty)], ty))
        }
    }

    fn nested(&mut self, lists: &[Templates], ty: &Type) -> String {
        (self.fuel, self.depth) = (self.fuel.saturating_sub(1), self.depth + 1);
        let text = self.one_of(lists, ty);
        self.depth -= 1;
        text
    }

    /// Tries templates, each list being as likely as another, until one suits the scope.
    fn one_of(&mut self, lists: &[&[&str]], ty: &Type) -> String {
        loop {
            let list = self.random.pick(lists);
            let template = self.random.pick(list);
            let before = (self.scope.clone(), self.fuel, self.helpers.len());
            match self.fill(template, ty) {
                Some(text) => return text,
                None => (self.scope, self.fuel) = (before.0, before.1),
            }
            self.helpers.truncate(before.2);
        }
    }

    /// Often a variable's type, so that variables get read.
    fn choose(&mut self, new: fn(&mut Random) -> Type, suits: fn(&Type) -> bool) -> Type {
        let types = self.scope.visible(0, Access::Read).map(|(_, variable)| variable.ty.clone());
        let types: Vec<_> = types.filter(suits).collect();
        match types.is_empty() || self.random.one_in(2) {
            true => new(&mut self.random),
            false => self.random.pick(&types),
        }
    }

    fn fill(&mut self, template: &str, ty: &Type) -> Option<String> {
        let mut filling = Filling {
            t: ty.clone(),
            a: self.choose(Type::any, |_| true),
            i: self.choose(Type::integer, |ty| matches!(ty, Type::Integer(..))),
            f: self.choose(Type::float, |ty| matches!(ty, Type::Float(_))),
            length: 2 + self.random.below(2),
            bindings: Vec::new(),
            jumps: Vec::new(),
            regions: Vec::new(),
            borrowed: Vec::new(),
        };
        let (mut text, mut rest) = (String::new(), template.chars().peekable());
        while let Some(sigil) = rest.next() {
            let is_hole = |next: &char| match sigil {
                '$' | '~' | '?' | '#' => true,
                '@' => *next != ' ',
                '%' | '^' | '=' | '!' => next.is_ascii_uppercase(),
                _ => false,
            };
            match rest.next_if(is_hole) {
                None => text.push(sigil),
                Some(mark) if sigil == '~' => text += &self.region(mark, &mut filling),
                Some(mode @ ('+' | '&' | '*')) if sigil == '@' => {
                    text += &self.binding(Some(mode), rest.next()?, &mut filling);
                }
                Some(letter) => text += &self.hole(sigil, letter, &mut filling)?,
            }
        }
        for (variable, access) in filling.borrowed {
            self.scope.variables[variable].access = access;
        }
        self.scope.variables.extend(filling.bindings);
        Some(text)
    }

    fn hole(&mut self, sigil: char, letter: char, filling: &mut Filling) -> Option<String> {
        let typed = letter.is_ascii_uppercase();
        Some(match (sigil, letter) {
            ('$', ';') => self.block(filling),
            ('$', '>') if self.scope.jumps.is_empty() => return None,
            ('$', '>') => {
                let latest = self.scope.jumps.len().saturating_sub(4);
                let (jump, ty) = self.random.pick(&self.scope.jumps[latest..]);
                format!("{jump} {}", ty.map(|ty| self.expression(&ty, true)).unwrap_or_default())
            }
            ('$', '.') => self.scope.traces.then(|| "&mut trace".to_owned())?,
            ('$', '(') => self.helper(filling),
            ('$', _) => self.expression(&filling.ty(letter), typed),
            ('!', _) => self.leaf(&filling.ty(letter), typed),
            ('?', _) => filling.ty(letter).literal(&mut self.random, typed),
            ('#', '#') => self.labels.to_string(),
            ('#', '=') if let Type::Array(_, length) = filling.t => length.to_string(),
            ('#', _) => filling.ty(letter).to_string(),
            ('=', _) => filling.ty(letter).pattern(&mut self.random),
            ('@', _) => self.binding(None, letter, filling),
            _ => {
                let (mut places, ty) = (self.scope.places(Access::Write), filling.ty(letter));
                places.retain(|place| place.ty == ty);
                let place = (!places.is_empty()).then(|| self.random.pick(&places))?;
                let text = self.fill(&place.template, &ty)?;
                if sigil == '^' {
                    let access = &mut self.scope.variables[place.variable].access;
                    filling.borrowed.push((place.variable, mem::replace(access, Access::None)));
                }
                text
            }
        })
    }

    /// Statements, and one that records the variables that the innermost region has declared.
    fn block(&mut self, filling: &Filling) -> String {
        let first = filling.regions.last().expect("statements are in a region").variables.len();
        let statements: String = (0..=self.random.below(2)).map(|_| self.statement()).collect();
        format!("\n{statements}{}", self.record(first))
    }

    fn binding(&mut self, mode: Option<char>, letter: char, filling: &mut Filling) -> String {
        let mut names = NAMES.to_vec();
        names.retain(|name| filling.bindings.iter().all(|other| other.name != *name));
        let name = self.random.pick(&names);
        filling.bindings.push(Variable {
            name: name.to_owned(),
            ty: filling.ty(letter),
            reference: matches!(mode, Some('&' | '*')),
            access: if matches!(mode, Some('+' | '*')) { Access::Write } else { Access::Read },
        });
        if mode == Some('+') { format!("mut {name}") } else { name.to_owned() }
    }

    fn region(&mut self, mark: char, filling: &mut Filling) -> String {
        match mark {
            ')' => self.scope = filling.regions.pop().expect("a region is open"),
            'l' | 'v' | 'b' => {
                self.labels += 1;
                let label = format!("'l{}", self.labels);
                let value = (mark != 'l').then(|| filling.t.clone());
                filling.jumps.push((format!("break {label}"), value));
                filling.jumps.extend((mark != 'b').then(|| (format!("continue {label}"), None)));
                return format!("{label}:");
            }
            _ => {
                filling.regions.push(self.scope.clone());
                if mark != '(' {
                    self.scope.jumps.clear();
                }
                if matches!(mark, '[' | '<') {
                    self.scope.freeze();
                }
                if mark == '<' {
                    self.scope.hide_references();
                }
                self.scope.variables.append(&mut filling.bindings);
                self.scope.jumps.append(&mut filling.jumps);
            }
        }
        String::new()
    }

    /// Writes a function of the input, `&mut T` and `A` that returns `I`, and opens a call of it.
    fn helper(&mut self, filling: &Filling) -> String {
        let Filling { t, a, i, .. } = filling;
        let parameter = |name: &str, ty: &Type, reference| Variable {
            name: name.to_owned(),
            ty: ty.clone(),
            reference,
            access: Access::Write,
        };
        let variables = vec![parameter("a", t, true), parameter("b", a, false)];
        let jumps = vec![("return".to_owned(), Some(i.clone()))];
        let outer = mem::replace(&mut self.scope, Scope { variables, jumps, traces: false });
        let (statement, change) = (self.statement(), self.one_of(&[grammar::SMALL_STATEMENTS], t));
        let result = self.expression(i, false);
        self.scope = outer;
        let name = format!("helper_{}_{}", self.seed, self.helpers.len());
        self.helpers.push(format!(
            "#[device]\nfn {name}(x: Input, a: &mut {t}, mut b: {a}) -> {i} {{\n\
             {statement}{change}\n{result}\n}}\n"
        ));
        format!("{name}(x, ")
    }
}
