//! Names the file in an error, and checks the names of outputs.

use std::collections::HashSet;
use std::fmt::Display;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, ensure};
use file_id::get_file_id;

pub trait InFile<T> {
    fn in_file(self, path: &Path) -> Result<T>;
}

impl<T, E: Display> InFile<T> for Result<T, E> {
    fn in_file(self, path: &Path) -> Result<T> {
        self.map_err(|error| anyhow!("{}: {error}", path.display()))
    }
}

/// Refuses an output that is named for another format, or that is an input under any name.
pub fn check_outputs(outputs: &[PathBuf], extension: &str, inputs: &[PathBuf]) -> Result<()> {
    let inputs: HashSet<_> = inputs.iter().flat_map(get_file_id).collect();
    for output in outputs {
        let (name, found) = (output.display(), output.extension());
        let fits = output != "-" && found.is_none_or(|it| it.eq_ignore_ascii_case(extension));
        ensure!(fits, "{name}: the output is a .{extension} file, so give it such a name");
        let is_input = get_file_id(output).is_ok_and(|it| inputs.contains(&it));
        ensure!(!is_input, "{name}: the output would overwrite the input; give another --output");
    }
    Ok(())
}
