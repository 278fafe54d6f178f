//! PNG and JPEG files, or a made-up scene. The results are numbered PNG files.

use std::fs;
use std::path::{Path, PathBuf};

use gpu_runtime::prelude::*;

use crate::detector::{Frame, Rgb};
use crate::images::{decode, encode};
use crate::{Footage, Result};

const SCENE_FRAMES: usize = 30;

/// A ball that bounces past a chequered wall.
#[vectorize]
fn scene(row: i32, column: i32, time: i32) -> Rgb {
    let (x, y) = (column - 40 - 19 * time, row - 300 + 25 * (10 - (time % 20 - 10).abs()));
    match (x * x + y * y < 40 * 40, (row / 40 + column / 40) % 2) {
        (true, _) => [40, 230, 230],
        (false, 0) => [30, 40, 70],
        (false, _) => [50, 70, 100],
    }
}

pub struct Pictures {
    /// Empty for the scene.
    paths: Vec<PathBuf>,
    folder: PathBuf,
    done: usize,
    size: Option<(usize, usize)>,
}

impl Pictures {
    pub fn new(paths: Vec<PathBuf>, folder: &Path) -> Result<Self> {
        fs::create_dir_all(folder).map_err(|error| format!("{}: {error}", folder.display()))?;
        Ok(Self { paths, folder: folder.to_owned(), done: 0, size: None })
    }
}

impl Footage for Pictures {
    fn read(&mut self, target: Target) -> Result<Option<Frame>> {
        if self.paths.is_empty() && self.done < SCENE_FRAMES {
            let rows = DeviceArray::from_host(target, 0..360)?.into_shape((360, 1))?;
            return Ok(Some(scene::map(&rows, 0..640, self.done as i32)?));
        }
        let Some(path) = self.paths.get(self.done) else { return Ok(None) };
        let pixels = decode(path).map_err(|error| format!("{}: {error}", path.display()))?;
        let (found, first) = (pixels.dim(), *self.size.get_or_insert(pixels.dim()));
        if found != first {
            let [found, first] =
                [found, first].map(|(height, width)| format!("{width} x {height}"));
            return Err(
                format!("{} is {found}, but the first frame is {first}", path.display()).into()
            );
        }
        Ok(Some(DeviceArray::from_host(target, &pixels)?))
    }

    fn write(&mut self, frame: &Frame) -> Result<()> {
        let path = self.folder.join(format!("motion-{:04}.png", self.done));
        self.done += 1;
        Ok(encode(&path, frame.to_host()?).map_err(|it| format!("{}: {it}", path.display()))?)
    }
}
