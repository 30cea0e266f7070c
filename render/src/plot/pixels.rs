//! A small RGBA picture that plotters can draw on, to and from PNG.

use std::collections::HashMap;
use std::convert::Infallible;
use std::io::Cursor;

use plotters_backend::{BackendColor, BackendCoord, BackendStyle, DrawingBackend, DrawingErrorKind};

pub(crate) type Rgba = [u8; 4];

#[derive(Clone, Debug)]
pub(crate) struct Pixels {
    pub width: usize,
    pub height: usize,
    pub data: Vec<Rgba>,
}

impl Pixels {
    pub fn clear(width: usize, height: usize) -> Pixels {
        Pixels { width, height, data: vec![[0; 4]; width * height] }
    }

    /// Clear outside the picture.
    pub fn at(&self, x: usize, y: usize) -> Rgba {
        if x < self.width && y < self.height { self.data[y * self.width + x] } else { [0; 4] }
    }

    /// Repeats pixels to grow, and averages them to shrink.
    pub fn resized(&self, width: usize, height: usize) -> Pixels {
        let covered =
            |at: usize, from: usize, to: usize| at * from / to..((at + 1) * from / to).max(at * from / to + 1);
        let pixel = |at: usize| {
            let (xs, ys) = (covered(at % width, self.width, width), covered(at / width, self.height, height));
            let (count, mut sums) = (xs.len() * ys.len(), [0usize; 4]);
            for colour in ys.flat_map(|y| xs.clone().map(move |x| self.at(x, y))) {
                sums.iter_mut().zip(colour).for_each(|(sum, channel)| *sum += usize::from(channel));
            }
            sums.map(|sum| (sum / count) as u8)
        };
        Pixels { width, height, data: (0..width * height).map(pixel).collect() }
    }

    /// With a palette where one will do, which makes a heat map a third of the size.
    pub fn png(&self) -> Vec<u8> {
        let (mut palette, mut numbers) = (Vec::<Rgba>::new(), HashMap::new());
        let index = |&colour: &Rgba| {
            let number = *numbers.entry(colour).or_insert_with(|| {
                palette.push(colour);
                palette.len() - 1
            });
            u8::try_from(number).ok()
        };
        let indices: Option<Vec<u8>> = self.data.iter().map(index).collect();
        let mut png = Vec::new();
        let mut encoder = png::Encoder::new(&mut png, self.width as u32, self.height as u32);
        encoder.set_color(if indices.is_some() { png::ColorType::Indexed } else { png::ColorType::Rgba });
        if indices.is_some() {
            encoder.set_palette(palette.iter().flat_map(|colour| &colour[..3]).copied().collect::<Vec<u8>>());
            encoder.set_trns(palette.iter().map(|colour| colour[3]).collect::<Vec<u8>>());
        }
        let data = indices.as_deref().unwrap_or(self.data.as_flattened());
        let written = encoder.write_header().and_then(|mut writer| writer.write_image_data(data));
        written.expect("a picture is never empty, and writing to memory cannot fail");
        png
    }

    /// Laid on white, which is what a figure with a clear background expects.
    pub fn from_png(png: &[u8]) -> Option<Pixels> {
        const MAX_BYTES: usize = 1 << 28;
        let mut decoder = png::Decoder::new(Cursor::new(png));
        decoder.set_transformations(png::Transformations::normalize_to_color8());
        let mut reader = decoder.read_info().ok()?;
        let mut buffer = vec![0; reader.output_buffer_size().filter(|&size| size <= MAX_BYTES)?];
        let frame = reader.next_frame(&mut buffer).ok()?;
        let pixel = |samples: &[u8]| {
            let (colour, alpha) = match *samples {
                [grey] => ([grey; 3], 255),
                [grey, alpha] => ([grey; 3], alpha),
                [r, g, b, alpha] => ([r, g, b], alpha),
                _ => ([samples[0], samples[1], samples[2]], 255),
            };
            let [r, g, b] = colour.map(|channel| 255 - (u32::from(255 - channel) * u32::from(alpha) / 255) as u8);
            [r, g, b, 255]
        };
        let data = buffer[..frame.buffer_size()].chunks_exact(frame.color_type.samples()).map(pixel).collect();
        Some(Pixels { width: frame.width as usize, height: frame.height as usize, data })
    }
}

impl DrawingBackend for &mut Pixels {
    type ErrorType = Infallible;

    fn get_size(&self) -> (u32, u32) {
        (self.width as u32, self.height as u32)
    }

    fn ensure_prepared(&mut self) -> Result<(), DrawingErrorKind<Infallible>> {
        Ok(())
    }

    fn present(&mut self) -> Result<(), DrawingErrorKind<Infallible>> {
        Ok(())
    }

    /// Plotters smooths lines by blending, which needs a known background and leaves gaps without one.
    fn draw_line<S: BackendStyle>(
        &mut self,
        from: BackendCoord,
        to: BackendCoord,
        style: &S,
    ) -> Result<(), DrawingErrorKind<Infallible>> {
        let steps = (to.0 - from.0).abs().max((to.1 - from.1).abs()).max(1);
        let along =
            |from: i32, to: i32, step: i32| from + (f64::from((to - from) * step) / f64::from(steps)).round() as i32;
        (0..=steps)
            .try_for_each(|step| self.draw_pixel((along(from.0, to.0, step), along(from.1, to.1, step)), style.color()))
    }

    /// For the same reason, the faint edge of a circle is dropped.
    fn draw_pixel(&mut self, (x, y): BackendCoord, colour: BackendColor) -> Result<(), DrawingErrorKind<Infallible>> {
        if (0..self.width as i32).contains(&x) && (0..self.height as i32).contains(&y) && colour.alpha >= 0.5 {
            self.data[y as usize * self.width + x as usize] = [colour.rgb.0, colour.rgb.1, colour.rgb.2, 255];
        }
        Ok(())
    }
}
