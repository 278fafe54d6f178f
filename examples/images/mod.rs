//! Reads PNG and JPEG files, and writes PNG files.

use std::fs::{self, File};
use std::io::{BufWriter, Cursor};
use std::path::Path;

use gpu_runtime::ndarray::Array2;
use zune_jpeg::JpegDecoder;
use zune_jpeg::zune_core::options::DecoderOptions;

type Rgb = [u8; 3];
type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Grey becomes colour, 16 bits become 8, and alpha is dropped.
pub fn decode(path: &Path) -> Result<Array2<Rgb>> {
    let file = Cursor::new(fs::read(path)?);
    let (samples, (width, height)) = match file.get_ref()[..] {
        [0xff, 0xd8, ..] => {
            let options = DecoderOptions::default().set_strict_mode(true);
            let mut decoder = JpegDecoder::new_with_options(file, options);
            (decoder.decode()?, decoder.dimensions().ok_or("it has no size")?)
        }
        [0x89, b'P', b'N', b'G', ..] => {
            let mut decoder = png::Decoder::new(file);
            decoder.set_transformations(png::Transformations::normalize_to_color8());
            let mut reader = decoder.read_info()?;
            let mut samples = vec![0; reader.output_buffer_size().ok_or("it is too large")?];
            let info = reader.next_frame(&mut samples)?;
            samples.truncate(info.buffer_size());
            (samples, (info.width as usize, info.height as usize))
        }
        _ => return Err("it is neither PNG nor JPEG".into()),
    };
    let pixels = samples.chunks(samples.len() / (width * height)).map(|pixel| match *pixel {
        [red, green, blue, ..] => [red, green, blue],
        _ => [pixel[0]; 3],
    });
    Ok(Array2::from_shape_vec((height, width), pixels.collect())?)
}

pub fn encode(path: &Path, pixels: Array2<Rgb>) -> Result<()> {
    let (file, (height, width)) = (BufWriter::new(File::create(path)?), pixels.dim());
    let mut encoder = png::Encoder::new(file, width as u32, height as u32);
    encoder.set_color(png::ColorType::Rgb);
    encoder.set_compression(png::Compression::Fast);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(pixels.into_raw_vec_and_offset().0.as_flattened())?;
    Ok(writer.finish()?)
}
