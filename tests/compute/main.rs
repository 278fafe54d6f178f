//! Reductions, expressions and the libraries, on every target.

mod built_in;
mod constructors;
mod expressions;
mod functions;
mod kernels;
#[allow(dead_code)]
#[path = "../runtime/layout.rs"]
mod layout;
mod order;
mod reductions;
mod seeds;
#[path = "../support/mod.rs"]
mod support;

fn main() -> std::process::ExitCode {
    let mut suite = support::Suite::default();
    built_in::register(&mut suite);
    constructors::register(&mut suite);
    expressions::register(&mut suite);
    kernels::register(&mut suite);
    order::register(&mut suite);
    reductions::register(&mut suite);
    suite.run()
}
