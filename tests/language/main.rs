//! The language: each construct against plain Rust.

#![allow(confusable_idents, mixed_script_confusables, reason = "Greek names are under test")]

#[path = "../compare/mod.rs"]
mod compare;
#[path = "../support/mod.rs"]
mod support;

mod control;
mod faults;
mod floats;
mod integers;
mod items;
mod iterators;
mod long;
mod pitfalls;

fn main() -> std::process::ExitCode {
    let mut suite = support::Suite::default();
    control::register(&mut suite);
    faults::register(&mut suite);
    faults::others(&mut suite);
    floats::register(&mut suite);
    integers::register(&mut suite);
    items::register(&mut suite);
    items::calls(&mut suite);
    iterators::register(&mut suite);
    long::register(&mut suite);
    pitfalls::register(&mut suite);
    suite.run()
}
