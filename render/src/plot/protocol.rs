//! The escape codes with which kitty and iTerm2 show a PNG in a rectangle of cells.

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::output::Graphics;

/// A rectangle of cells, placed from the start of the cursor's line.
pub(super) struct Placement {
    pub up: usize,
    pub right: usize,
    pub columns: usize,
    pub rows: usize,
}

/// Paints over lines that are already printed, and puts the cursor back. The two terminals move the cursor
/// differently after a picture, and this way neither can upset the text around it.
pub(super) fn overlay(png: &[u8], graphics: Graphics, Placement { up, right, columns, rows }: Placement) -> String {
    let data = BASE64_STANDARD.encode(png);
    let picture = if graphics == Graphics::Kitty {
        const CHUNK: usize = 4096;
        let chunk = |start: usize| {
            // `q=2` stops kitty from answering, which would arrive as typed input.
            let keys = if start == 0 { format!("a=T,f=100,C=1,c={columns},r={rows},") } else { String::new() };
            let end = data.len().min(start + CHUNK);
            format!("\x1b_G{keys}q=2,m={};{}\x1b\\", u8::from(end < data.len()), &data[start..end])
        };
        (0..data.len()).step_by(CHUNK).map(chunk).collect()
    } else {
        let size = png.len();
        format!("\x1b]1337;File=inline=1;size={size};width={columns};height={rows};preserveAspectRatio=0:{data}\x07")
    };
    format!("\x1b7\x1b[{up}A\x1b[{}G{picture}\x1b8", right + 1)
}
