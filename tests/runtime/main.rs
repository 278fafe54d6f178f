//! The runtime's behaviour through the public API, on every target.

mod arrays;
mod errors;
mod faults;
mod functions;
mod kernels;
mod layout;
mod machines;
mod operands;
mod properties;
mod queued_faults;
mod shapes;
#[path = "../support/mod.rs"]
mod support;
mod targets;
mod values;

fn main() -> std::process::ExitCode {
    let mut suite = support::Suite::default();
    arrays::register(&mut suite);
    errors::register(&mut suite);
    faults::register(&mut suite);
    kernels::register(&mut suite);
    machines::register(&mut suite);
    operands::register(&mut suite);
    properties::register(&mut suite);
    queued_faults::register(&mut suite);
    shapes::register(&mut suite);
    targets::register(&mut suite);
    values::register(&mut suite);
    suite.run()
}
