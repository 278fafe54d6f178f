//! `#[guvectorize]` through the public API, on every target.

mod cases;
mod functions;
mod kernels;
#[path = "../support/mod.rs"]
mod support;

fn main() -> std::process::ExitCode {
    let mut suite = support::Suite::default();
    cases::register(&mut suite);
    kernels::register(&mut suite);
    suite.run()
}
