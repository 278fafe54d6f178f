//! A Y4M video of 8 bits, in BT.601's colours. The result has full-size colour planes.
//!
//! The `y4m` crate reports a cut frame as the end of the video, so the format is read here.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::slice;

use anyhow::{Context, Result, anyhow, bail, ensure};
use gpu_runtime::ndarray::Array3;
use gpu_runtime::prelude::*;

use crate::detector::{Frame, Rgb};
use crate::files::{InFile, check_outputs};
use crate::{Footage, PIPELINE};

/// Which codes stand for black, for white and for the strongest colours.
#[derive(Clone, Copy, DeviceType)]
struct Levels {
    black: f32,
    luma: f32,
    chroma: f32,
}

#[device]
fn byte(level: f32) -> u8 {
    (level + 0.5) as u8
}

#[vectorize]
fn to_rgb(y: u8, u: u8, v: u8, levels: Levels) -> Rgb {
    let y = (y as f32 - levels.black) / levels.luma;
    let (u, v) = ((u as f32 - 128.0) / levels.chroma, (v as f32 - 128.0) / levels.chroma);
    [byte(y + 1.402 * v), byte(y - 0.344_136 * u - 0.714_136 * v), byte(y + 1.772 * u)]
}

#[vectorize]
fn to_yuv(pixel: Rgb, levels: Levels) -> (u8, u8, u8) {
    let (red, green, blue) = (pixel[0] as f32, pixel[1] as f32, pixel[2] as f32);
    let y = 0.299 * red + 0.587 * green + 0.114 * blue;
    let (u, v) = ((blue - y) / 1.772 * levels.chroma, (red - y) / 1.402 * levels.chroma);
    (byte(levels.black + y * levels.luma), byte(128.0 + u), byte(128.0 + v))
}

pub fn is_video(path: &Path) -> bool {
    path == "-" || path.extension().is_some_and(|it| it.eq_ignore_ascii_case("y4m"))
}

pub struct Video {
    input: Box<dyn BufRead>,
    output: Box<dyn Write>,
    from: PathBuf,
    to: PathBuf,
    format: Format,
    frames: usize,
}

struct Format {
    size: (usize, usize),
    /// How many rows and columns share a colour. A grey video has none.
    shared: Option<(usize, usize)>,
    levels: Levels,
    /// For the output.
    header: String,
}

impl Video {
    pub fn open(from: PathBuf, to: PathBuf) -> Result<Self> {
        let (mut input, source): (Box<dyn BufRead>, _) = match *from == *"-" {
            true => (Box::new(io::stdin().lock()), "/dev/stdin".into()),
            false => (Box::new(BufReader::new(File::open(&from).in_file(&from)?)), from.clone()),
        };
        let format = line(&mut input).and_then(|it| Format::parse(&it)).in_file(&from)?;
        let mut output: Box<dyn Write> = match *to == *"-" {
            true => Box::new(io::stdout().lock()),
            false => {
                check_outputs(slice::from_ref(&to), "y4m", &[source])?;
                Box::new(File::create(&to).in_file(&to)?)
            }
        };
        writeln!(output, "{}", format.header).in_file(&to)?;
        Ok(Self { input, output, from, to, format, frames: 0 })
    }

    fn plane(
        &mut self,
        target: Target,
        (height, width): (usize, usize),
    ) -> Result<DeviceArray2<u8>> {
        let mut bytes = Vec::new();
        self.input.by_ref().take((height * width) as u64).read_to_end(&mut bytes)?;
        ensure!(bytes.len() == height * width, "it is cut short");
        Ok(DeviceArray::from_host(target, ArrayView2::from_shape((height, width), &bytes)?)?)
    }

    fn frame(&mut self, target: Target) -> Result<Option<Frame>> {
        match line(&mut self.input)? {
            line if line.is_empty() => return Ok(None),
            line if !line.starts_with("FRAME") => bail!("it does not start with FRAME"),
            _ => {}
        }
        let Format { size, shared, levels, .. } = self.format;
        let y = self.plane(target, size)?;
        let Some((down, across)) = shared else {
            return Ok(Some(to_rgb::map(&y, 128, 128, levels)?));
        };
        let small = (size.0.div_ceil(down), size.1.div_ceil(across));
        let (u, v) = (self.plane(target, small)?, self.plane(target, small)?);
        let mut frame = DeviceArray::zeros(target, size)?;
        // One call for each place in the block of pixels that share a colour.
        for row in 0..down.min(size.0) {
            for column in 0..across.min(size.1) {
                let pixels = s![row..;down, column..;across];
                let y = y.slice(pixels);
                let colours = s![..y.dim().0, ..y.dim().1];
                to_rgb::map_into(
                    y,
                    u.slice(colours),
                    v.slice(colours),
                    levels,
                    frame.slice_mut(pixels),
                )?;
            }
        }
        Ok(Some(frame))
    }
}

impl Footage for Video {
    fn read(&mut self, target: Target) -> Result<Option<Frame>> {
        self.frames += 1;
        self.frame(target).map_err(|it| anyhow!("frame {}: {it}", self.frames)).in_file(&self.from)
    }

    fn write(&mut self, frame: &Frame) -> Result<()> {
        let mut planes = Array3::zeros((3, frame.dim().0, frame.dim().1));
        let outputs = planes.multi_slice_mut((s![0, .., ..], s![1, .., ..], s![2, .., ..]));
        to_yuv::map_into(frame, self.format.levels, outputs.0, outputs.1, outputs.2)?;
        let parts = [b"FRAME\n", planes.as_slice().expect("a new array is contiguous")];
        let written = parts.iter().try_for_each(|part| self.output.write_all(part));
        written.and_then(|()| self.output.flush()).in_file(&self.to)
    }
}

/// Empty at the end of the input.
fn line(input: &mut impl BufRead) -> Result<String> {
    let mut bytes = Vec::new();
    input.take(1024).read_until(b'\n', &mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

impl Format {
    fn parse(header: &str) -> Result<Self> {
        let fields = header
            .strip_prefix("YUV4MPEG2 ")
            .context(format!("it is not a Y4M video; convert it:\n  {PIPELINE}"))?
            .split_whitespace();
        let field = |letter| fields.clone().find_map(|it| it.strip_prefix(letter));
        let side =
            |letter| field(letter)?.parse::<u16>().ok().filter(|&it| it > 0).map(usize::from);
        let size = side('H').zip(side('W')).context("its header gives no usable size")?;
        let shared = match field('C').unwrap_or("420") {
            "420" | "420jpeg" | "420mpeg2" | "420paldv" => Some((2, 2)),
            "411" => Some((1, 4)),
            "422" => Some((1, 2)),
            "444" => Some((1, 1)),
            "mono" => None,
            other => bail!("its pixels are {other}; give ffmpeg `-pix_fmt yuv420p`"),
        };
        let levels = match header.contains("XCOLORRANGE=FULL") {
            true => Levels { black: 0.0, luma: 1.0, chroma: 1.0 },
            false => Levels { black: 16.0, luma: 219.0 / 255.0, chroma: 224.0 / 255.0 },
        };
        let kept: Vec<_> =
            fields.filter(|it| !it.starts_with('C') && !it.starts_with("XYSCSS")).collect();
        Ok(Self { size, shared, levels, header: format!("YUV4MPEG2 {} C444", kept.join(" ")) })
    }
}
