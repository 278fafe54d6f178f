//! Reads PNG and JPEG files, and writes PNG files.
//!
//! The `image` crate takes a cut JPEG file for a whole one, so its decoders are used directly.

use std::fs::File;
use std::io::{BufWriter, Cursor, Read};
use std::path::Path;

use anyhow::{Context, Result};
use gpu_runtime::ndarray::{Array3, Axis};
use png::{BitDepth, ColorType};
use zune_jpeg::JpegDecoder;
use zune_jpeg::zune_core::options::DecoderOptions;

pub struct Picture {
    /// By row, column and channel. The channels are grey or RGB, and then perhaps alpha.
    pub samples: Array3<u16>,
    /// 255 or 65535.
    pub white: u16,
}

impl Picture {
    /// `None` if the file is in another format.
    pub fn read(path: &Path) -> Result<Option<Self>> {
        let (mut file, mut bytes) = (File::open(path)?, Vec::new());
        file.by_ref().take(4).read_to_end(&mut bytes)?;
        let decode = match bytes[..] {
            [0xff, 0xd8, ..] => Self::from_jpeg,
            [0x89, b'P', b'N', b'G'] => Self::from_png,
            _ => return Ok(None),
        };
        file.read_to_end(&mut bytes)?;
        Ok(Some(decode(&bytes)?.upright(orientation(&bytes).unwrap_or(1))))
    }

    fn from_jpeg(file: &[u8]) -> Result<Self> {
        let options = DecoderOptions::default().set_max_width(65535).set_max_height(65535);
        let mut decoder =
            JpegDecoder::new_with_options(Cursor::new(file), options.set_strict_mode(true));
        let samples = decoder.decode()?.into_iter().map(u16::from).collect();
        let (width, height) = decoder.dimensions().context("it has no size")?;
        Ok(Self { samples: Array3::from_shape_vec((height, width, 3), samples)?, white: 255 })
    }

    fn from_png(file: &[u8]) -> Result<Self> {
        let mut decoder = png::Decoder::new(Cursor::new(file));
        decoder.set_transformations(png::Transformations::EXPAND);
        let mut reader = decoder.read_info()?;
        let mut bytes = vec![0; reader.output_buffer_size().context("it is too large")?];
        let info = reader.next_frame(&mut bytes)?;
        bytes.truncate(info.buffer_size());
        let (samples, white) = match info.bit_depth {
            BitDepth::Sixteen => {
                (bytes.as_chunks().0.iter().copied().map(u16::from_be_bytes).collect(), 65535)
            }
            _ => (bytes.into_iter().map(u16::from).collect(), 255),
        };
        let shape = (info.height as usize, info.width as usize, info.color_type.samples());
        Ok(Self { samples: Array3::from_shape_vec(shape, samples)?, white })
    }

    fn upright(mut self, orientation: u32) -> Self {
        if matches!(orientation, 5..=8) {
            self.samples.swap_axes(0, 1);
        }
        if matches!(orientation, 3 | 4 | 7 | 8) {
            self.samples.invert_axis(Axis(0));
        }
        if matches!(orientation, 2 | 3 | 6 | 7) {
            self.samples.invert_axis(Axis(1));
        }
        self
    }

    pub fn alpha_channel(&self) -> Option<usize> {
        Some(self.samples.dim().2 - 1).filter(|last| last % 2 == 1)
    }

    pub fn write(&self, path: &Path) -> Result<()> {
        use ColorType::{Grayscale, GrayscaleAlpha, Rgb, Rgba};
        let (height, width, channels) = self.samples.dim();
        let (depth, bytes): (_, Vec<_>) = match self.white {
            255 => (BitDepth::Eight, self.samples.iter().map(|&it| it as u8).collect()),
            _ => (BitDepth::Sixteen, self.samples.iter().flat_map(|it| it.to_be_bytes()).collect()),
        };
        let file = BufWriter::new(File::create(path)?);
        let mut encoder = png::Encoder::new(file, width as u32, height as u32);
        encoder.set_color([Grayscale, GrayscaleAlpha, Rgb, Rgba][channels - 1]);
        encoder.set_depth(depth);
        encoder.set_compression(png::Compression::Fast);
        let mut writer = encoder.write_header()?;
        writer.write_image_data(&bytes)?;
        Ok(writer.finish()?)
    }
}

/// How the camera was held, as EXIF numbers it. A flaw in another field does not hide it.
fn orientation(file: &[u8]) -> Option<u32> {
    let exif =
        exif::Reader::new().continue_on_error(true).read_from_container(&mut Cursor::new(file));
    let exif = exif.or_else(|error| error.distill_partial_result(drop)).ok()?;
    exif.get_field(exif::Tag::Orientation, exif::In::PRIMARY)?.value.get_uint(0)
}
