//! Writes a variant's kernel, in the terms of `map.cuh`.

use super::variant::{Access, Variant, Walk};
use crate::job::{Body, Job};

pub(in crate::cuda) const HEADER: &str = include_str!("map.cuh");

/// A complete source file with one kernel, `name`. Its parameters are the space, the operands in
/// order, and for a function the positions and the report.
pub(super) fn source(job: &Job, variant: &Variant, name: &str) -> String {
    let inputs = job.inputs.len();
    let (types, call, results): (Vec<_>, _, Vec<_>) = match job.body {
        Body::Function { program, .. } => {
            let arguments: String = (0..inputs).map(|it| format!(", x{it}.at[i]")).collect();
            let call = format!("{}(rs::Cx{{report, element.at[i]}}{arguments})", program.entry());
            let field =
                |it| if program.returns_tuple() { format!("._{it}") } else { String::new() };
            let types = program.params().iter().chain(program.results()).cloned().collect();
            (types, call, (0..job.outputs.len()).map(field).collect())
        }
        Body::Copy => {
            let element = job.inputs[0].element;
            let bytes = format!("map::Bytes<{}, {}>", element.size(), element.align().min(16));
            (vec![bytes; 2], "x0.at[i]".to_owned(), vec![String::new()])
        }
    };

    let (rank, threads) = (variant.rank, variant.walk.threads());
    let mut parameters = Vec::new();
    for (index, c_type) in types.iter().enumerate() {
        let arguments = match variant.access(index) {
            Access::Scalar => c_type.clone(),
            Access::Transposed => format!("{c_type}, {rank}, {index}"),
            _ => format!("{c_type}, {rank}"),
        };
        let name = index.checked_sub(inputs).map_or(format!("in{index}"), |it| format!("out{it}"));
        parameters.push((format!("map::{:?}<{arguments}>", variant.access(index)), name));
    }

    // A transposed input ends with a barrier, which the other loads should not wait behind.
    let mut loads: Vec<_> = (0..inputs).collect();
    loads.sort_by_key(|&it| variant.access(it) == Access::Transposed);
    let mut body: Vec<_> =
        loads.iter().map(|it| format!("auto x{it} = in{it}.load(batch);")).collect();
    if let Body::Function { .. } = job.body {
        parameters.push((format!("map::Counter<u64, {rank}>"), "positions".to_owned()));
        parameters.push(("rs::Report*".to_owned(), "report".to_owned()));
        body.push("auto element = positions.load(batch);".to_owned());
    }
    let outputs = || types[inputs..].iter().zip(&results).enumerate();
    body.extend(
        outputs().map(|(it, (c_type, _))| format!("map::Values<{c_type}, Batch::SIZE> y{it};")),
    );
    body.push("MAP_EACH(i, 1) if (batch.has(i)) {".to_owned());
    body.push(format!("    auto result = {call};"));
    body.extend(outputs().map(|(it, (_, field))| format!("    y{it}.at[i] = result{field};")));
    body.push("}".to_owned());
    body.extend(outputs().map(|(it, _)| format!("out{it}.store(batch, y{it});")));

    let index = if variant.wide { "map::Word" } else { "unsigned" };
    let walk = match variant.walk {
        Walk::Runs { groups, lanes } => format!("in_runs<{index}, {groups}, {lanes}>"),
        Walk::Tiles { side } => format!("in_tiles<{index}, {side}, {threads}>"),
    };
    let declarations: Vec<_> = parameters.iter().map(|(ty, name)| format!("{ty} {name}")).collect();
    let names: Vec<_> = parameters.iter().map(|(_, name)| name.as_str()).collect();
    let (fields, parameters) = (declarations.join(";\n    "), declarations.join(",\n    "));
    let (names, body) = (names.join(", "), body.join("\n        "));
    let kernel = format!(
        r#"{HEADER}
struct Evaluate {{
    {fields};

    template <class Batch> MAP_FN void operator()(const Batch& batch) const {{
        {body}
    }}
}};

extern "C" __global__ void __launch_bounds__({threads}) {name}(
    map::Space<{rank}> space,
    {parameters}
) {{
    map::{walk}(space, Evaluate{{{names}}});
}}
"#
    );
    match job.body {
        Body::Function { program, .. } => program.source(&kernel),
        Body::Copy => kernel,
    }
}
