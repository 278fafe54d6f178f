//! What the code being written may read, change and jump to, so that it passes the borrow checker.

use crate::types::Type;

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Access {
    None,
    Read,
    Write,
}

#[derive(Clone)]
pub struct Variable {
    pub name: String,
    /// The type of the value, or of what the reference points to.
    pub ty: Type,
    pub reference: bool,
    pub access: Access,
}

impl Variable {
    pub fn place(&self) -> String {
        if self.reference { format!("(*{})", self.name) } else { self.name.clone() }
    }
}

/// A `break`, `continue` or `return`, and the type of the value that it takes.
pub type Jump = (String, Option<Type>);

/// A variable or a part of one.
#[derive(Clone)]
pub struct Place {
    pub variable: usize,
    /// A template, since an index may be an expression.
    pub template: String,
    pub ty: Type,
}

#[derive(Clone, Default)]
pub struct Scope {
    pub variables: Vec<Variable>,
    pub jumps: Vec<Jump>,
    /// Whether `trace`, which records values and their order, may be borrowed.
    pub traces: bool,
}

impl Scope {
    /// The variables from `first` on that are not shadowed and allow `access`.
    pub fn visible(
        &self,
        first: usize,
        access: Access,
    ) -> impl Iterator<Item = (usize, &Variable)> {
        self.variables.iter().enumerate().skip(first).filter(move |(index, variable)| {
            let later = &self.variables[index + 1..];
            variable.access >= access && later.iter().all(|other| other.name != variable.name)
        })
    }

    pub fn places(&self, access: Access) -> Vec<Place> {
        let whole = |(variable, it): (usize, &Variable)| Place {
            variable,
            template: it.place(),
            ty: it.ty.clone(),
        };
        let mut places: Vec<_> = self.visible(0, access).map(whole).collect();
        let mut done = 0;
        while let Some(Place { variable, template, ty }) = places.get(done).cloned() {
            let mut parts = ty.parts();
            if let Type::Array(_, length) = ty {
                parts[1].0 = format!("[$Z % {length}]");
            }
            let part = |(part, ty)| Place { variable, template: format!("{template}{part}"), ty };
            places.extend(parts.into_iter().map(part));
            done += 1;
        }
        places
    }

    /// Allows reading only, as beside a borrow that may be of anything.
    pub fn freeze(&mut self) {
        self.traces = false;
        for variable in self.variables.iter_mut().filter(|it| it.access == Access::Write) {
            variable.access = Access::Read;
        }
    }

    pub fn hide_references(&mut self) {
        for variable in self.variables.iter_mut().filter(|it| it.reference) {
            variable.access = Access::None;
        }
    }
}
