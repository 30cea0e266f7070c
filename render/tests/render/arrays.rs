use std::io::Cursor;

use base64::prelude::{BASE64_STANDARD, Engine};
use insta::assert_snapshot;
use warpbook_render::data::{Array, Element, Form, difference};
use warpbook_render::{Document, Graphics};

use crate::{noise, part, show, terminal};

/// The colours of the first picture inside the SVG.
fn pixels(document: &Document) -> Vec<[u8; 3]> {
    let svg = part(document, "image/svg+xml");
    let data = svg.split("base64,").nth(1).unwrap().split('"').next().unwrap();
    let mut decoder = png::Decoder::new(Cursor::new(BASE64_STANDARD.decode(data).unwrap()));
    decoder.set_transformations(png::Transformations::EXPAND);
    let mut reader = decoder.read_info().unwrap();
    let mut buffer = vec![0; reader.output_buffer_size().unwrap()];
    reader.next_frame(&mut buffer).unwrap();
    buffer.chunks(4).map(|pixel| [pixel[0], pixel[1], pixel[2]]).collect()
}

#[test]
fn a_long_line_keeps_its_spike_and_its_nan() {
    let mut values: Vec<f64> = (0..100_000).map(|at| (f64::from(at) / 8000.0).sin()).collect();
    (values[31_337], values[77_777], values[90_001]) = (4.0, f64::NAN, f64::NEG_INFINITY);
    assert_snapshot!(show(&[values.len()], &values, Form::Auto).text());
}

#[test]
fn a_large_map_keeps_its_spike_and_its_nan_wherever_they_are() {
    const SHAPE: [usize; 2] = [450, 701];
    let size = SHAPE[0] * SHAPE[1];
    for (spike, nan) in [(0, size - 1), (size - 1, 700), (123_456, 200_001)] {
        let mut values = vec![0.0; size];
        (values[spike], values[nan]) = (1.0, f64::NAN);
        let document = show(&SHAPE, &values, Form::Auto);
        let pixels = pixels(&document);
        assert!(pixels.len() < size);
        let count = |colour| pixels.iter().filter(|&&pixel| pixel == colour).count();
        assert_eq!((count([253, 231, 37]), count([255, 0, 200])), (1, 1));
        let text = document.text();
        let inside: String = text.lines().filter_map(|line| line.split(['│', '┤']).nth(1)?.split(' ').next()).collect();
        assert_eq!((inside.matches('@').count(), inside.matches('?').count()), (1, 1), "{text}");
    }
}

#[test]
fn a_spike_stands_out_of_a_slope_and_of_noise() {
    let slope: Vec<f64> = (0..300 * 300).map(|at| f64::from(at % 300) / 300.0).collect();
    for (mut values, spike) in [(slope, 0.99), (noise(300 * 300, 5), 5.0)] {
        values[100 * 300 + 20] = spike;
        let text = show(&[300, 300], &values, Form::Auto).text();
        let left_halves = text.lines().filter_map(|line| line.split(['│', '┤']).nth(1)?.get(..15));
        assert_eq!(left_halves.collect::<String>().matches('@').count(), 1, "{text}");
    }
}

#[test]
fn noise_stays_under_a_megabyte() {
    for shape in [&[400, 640][..], &[400, 500, 3], &[8, 200, 200], &[200_000]] {
        let bundle = show(shape, &noise(shape.iter().product(), 1), Form::Auto).bundle();
        assert_eq!(
            bundle.iter().map(|(kind, _)| *kind).collect::<Vec<_>>(),
            ["text/plain", "text/html", "image/svg+xml"]
        );
        assert!(bundle.iter().map(|(_, data)| data.len()).sum::<usize>() < 950_000, "{shape:?}");
    }
}

#[test]
fn odd_values_and_shapes_draw_in_every_form() {
    let (max, nan, inf) = (f64::MAX, f64::NAN, f64::INFINITY);
    let pairs =
        [(0.0, 0.0), (nan, nan), (inf, -inf), (max, -max), (max, max), (5e-324, 0.0), (1.0, 1.0 + 2e-16), (nan, 7.0)];
    let shapes: [&[usize]; 9] = [&[], &[0], &[3, 0], &[2], &[1, 1], &[1, 900], &[90, 1], &[5, 5, 4], &[2, 1, 2, 2]];
    for (shape, pair) in shapes.into_iter().flat_map(|shape| pairs.map(|pair| (shape, pair))) {
        let values: Vec<f64> = [pair.0, pair.1].into_iter().cycle().take(shape.iter().product()).collect();
        for form in [Form::Auto, Form::Histogram] {
            let document = show(shape, &values, form);
            let svg = part(&document, "image/svg+xml");
            assert!(svg.len() < 100_000 && !svg.contains("\nnan\n"), "{shape:?} of {pair:?}");
            for columns in [1, 60] {
                assert!(document.terminal(&terminal(columns, Graphics::Indexed)).contains('└'));
            }
        }
    }
}

#[test]
fn statistics_neither_overflow_nor_cancel() {
    let line = |values: &[f64]| show(&[values.len()], values, Form::Auto).text().lines().nth(1).unwrap().to_string();
    assert_snapshot!(line(&[1e308, 1.5e308]), @"min 1e308 at [0], max 1.5e308 at [1], mean 1.25e308, std 2.5e307, 0 NaN, 0 inf");
    assert_snapshot!(line(&[1e12 + 2.0, 1e12]), @"min 1e12 at [1], max 1e12 at [0], mean 1e12, std 1, 0 NaN, 0 inf");
    assert_snapshot!(line(&[2.0, f64::NAN, f64::NAN]), @"all the rest 2, 2 NaN from [1], 0 inf");
}

#[test]
fn slices_include_the_one_with_the_nan() {
    let mut values: Vec<f64> = (0..40 * 36).map(f64::from).collect();
    values[13 * 36 + 8] = f64::NAN;
    assert_snapshot!(show(&[40, 6, 6], &values, Form::Auto).text());
}

#[test]
fn a_histogram_shows_a_lone_outlier() {
    let mut values: Vec<f64> = noise(20_000, 2).chunks(4).map(|four| four.iter().sum()).collect();
    values[9] = 9.0;
    assert_snapshot!(show(&[values.len()], &values, Form::Histogram).text());
}

#[test]
fn the_difference_of_large_integers_is_exact() {
    let [left, right] =
        [[5, i64::MAX, i64::MIN], [5, i64::MAX - 1, i64::MIN]].map(|values| values.map(i64::to_ne_bytes));
    let [left, right] = [&left, &right].map(|bytes| Array::new(Element::I64, &[3], bytes.as_flattened()).unwrap());
    assert_snapshot!(difference(("a", &left), ("b", &right)).unwrap().text());
}
