//! The CPU's vector loops. Only a release build vectorises them, but both take the same paths.

#[path = "../compare/mod.rs"]
mod compare;
#[path = "../support/mod.rs"]
mod support;

mod faults;
mod loops;
mod maths;
mod threads;

fn main() -> std::process::ExitCode {
    let mut suite = support::Suite::default();
    faults::register(&mut suite);
    loops::register(&mut suite);
    maths::register(&mut suite);
    threads::register(&mut suite);
    suite.run()
}
