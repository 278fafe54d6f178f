//! Finds what has moved since the last frame. Every array stays on the target.

use gpu_runtime::Error;
use gpu_runtime::prelude::*;

pub type Rgb = [u8; 3];
pub type Frame = DeviceArray2<Rgb>;

/// BT.601's weights, in 15 bits.
#[vectorize]
fn grey(pixel: Rgb) -> u8 {
    let [red, green, blue] = pixel;
    ((9798 * red as u32 + 19_235 * green as u32 + 3735 * blue as u32 + 16_384) >> 15) as u8
}

#[vectorize]
fn differs(now: u8, before: u8, threshold: u8) -> bool {
    now.abs_diff(before) > threshold
}

#[vectorize]
fn all_three(a: bool, b: bool, c: bool) -> bool {
    a && b && c
}

#[vectorize]
fn redden(pixel: Rgb, moved: bool) -> Rgb {
    if moved { [255, pixel[1], pixel[2]] } else { pixel }
}

pub struct Detector {
    threshold: u8,
    before: DeviceArray2<u8>,
    /// Has a border of `true`, so that the frame's edge erodes nothing.
    changed: DeviceArray2<bool>,
}

impl Detector {
    pub fn new(first: &Frame, threshold: u8) -> Result<Self, Error> {
        let (height, width) = first.dim();
        let changed = DeviceArray::full(first.target(), (height + 2, width + 2), true)?;
        Ok(Self { threshold, before: grey::map(first)?, changed })
    }

    /// Fills the red channel wherever a pixel and its eight neighbours have all changed.
    #[allow(clippy::reversed_empty_ranges, reason = "a negative index counts from the end")]
    pub fn mark(&mut self, frame: &mut Frame) -> Result<(), Error> {
        let now = grey::map(&*frame)?;
        let inside = self.changed.slice_mut(s![1..-1, 1..-1]);
        differs::map_into(&now, &self.before, self.threshold, inside)?;
        self.before = now;

        // An erosion by a square is one along the rows and one along the columns.
        let [left, middle, right] =
            [s![.., ..-2], s![.., 1..-1], s![.., 2..]].map(|it| self.changed.slice(it));
        let across = all_three::map(left, middle, right)?;
        let [above, middle, below] =
            [s![..-2, ..], s![1..-1, ..], s![2.., ..]].map(|it| across.slice(it));
        redden::map_inplace(frame, &all_three::map(above, middle, below)?)
    }
}
