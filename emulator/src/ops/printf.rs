//! The device's `printf`. As with a real driver, the host's C library formats each value.

use std::ffi::{CString, c_int};

use crate::error::FaultKind;
use crate::run::Context;

const MAX_STRING: usize = 1 << 20;
const MAX_FIELD: usize = 1 << 16;

pub fn string(cx: &mut Context<'_>, lane: usize, address: u64) -> Result<Vec<u8>, FaultKind> {
    let mut bytes = Vec::new();
    while bytes.len() < MAX_STRING {
        match cx.read(lane, address.wrapping_add(bytes.len() as u64), 1)? {
            0 => break,
            byte => bytes.push(byte as u8),
        }
    }
    Ok(bytes)
}

/// The text, and how many arguments it took.
pub fn format(cx: &mut Context<'_>, lane: usize, format: u64, arguments: u64) -> Result<(Vec<u8>, u32), FaultKind> {
    let format = string(cx, lane, format)?;
    let (mut text, mut rest, mut cursor, mut taken) = (Vec::new(), &format[..], arguments, 0);
    let mut argument = |cx: &mut Context<'_>, bytes: u32| {
        let address = cursor.wrapping_add(u64::from(bytes) - 1) & !(u64::from(bytes) - 1);
        (cursor, taken) = (address.wrapping_add(bytes.into()), taken + 1);
        cx.read(lane, address, bytes)
    };
    while let Some(percent) = rest.iter().position(|&byte| byte == b'%') {
        text.extend(&rest[..percent]);
        let whole = &rest[percent..];
        rest = &whole[1..];
        let mut specification = vec![b'%'];
        specification.extend(take(&mut rest, b"-+ #0"));
        for precision in [false, true] {
            if precision && !eat(&mut rest, b'.') {
                break;
            }
            let number = match eat(&mut rest, b'*') {
                true => argument(cx, 4)? as i32,
                false => take(&mut rest, b"0123456789")
                    .iter()
                    .fold(0i32, |number, digit| number.saturating_mul(10).saturating_add((digit & 15).into())),
            };
            match (precision, number.clamp(-(MAX_FIELD as i32), MAX_FIELD as i32)) {
                (false, 0) | (true, ..0) => {}
                (false, width) => specification.extend(width.to_string().bytes()),
                (true, digits) => specification.extend(format!(".{digits}").bytes()),
            }
        }
        let size = take(&mut rest, b"hlzjt");
        let Some((&conversion, after)) = rest.split_first() else {
            rest = whole;
            break;
        };
        rest = after;
        macro_rules! print {
            ($size:expr, $value:expr) => {{
                let (value, specification) = ($value, [&specification[..], $size, &[conversion, 0]].concat());
                // SAFETY: the specification was built above from known characters, for one value of this type.
                let print = |to: &mut [u8]| unsafe {
                    libc::snprintf(to.as_mut_ptr().cast(), to.len(), specification.as_ptr().cast(), value)
                };
                let (start, length) = (text.len(), print(&mut []).max(0) as usize);
                text.resize(start + length + 1, 0);
                print(&mut text[start..]);
                text.pop();
            }};
        }
        match (conversion, size) {
            (b'%', _) => text.push(b'%'),
            (b'd' | b'i' | b'o' | b'u' | b'x' | b'X', b"" | b"h" | b"hh") | (b'c', b"") => {
                print!(size, argument(cx, 4)? as c_int);
            }
            (b'd' | b'i' | b'o' | b'u' | b'x' | b'X', _) => print!(b"ll", argument(cx, 8)?),
            (b'e' | b'E' | b'f' | b'F' | b'g' | b'G' | b'a' | b'A', _) => print!(b"", f64::from_bits(argument(cx, 8)?)),
            (b'p', _) => print!(b"", argument(cx, 8)? as *const u8),
            (b's', b"") => {
                let bytes = match argument(cx, 8)? {
                    0 => b"(null)".to_vec(),
                    address => string(cx, lane, address)?,
                };
                let terminated = CString::new(bytes).unwrap_or_default();
                print!(b"", terminated.as_ptr());
            }
            _ => text.extend(&whole[..whole.len() - rest.len()]),
        }
    }
    text.extend(rest);
    Ok((text, taken))
}

fn take<'a>(rest: &mut &'a [u8], set: &[u8]) -> &'a [u8] {
    let (taken, after) = rest.split_at(rest.iter().take_while(|byte| set.contains(byte)).count());
    *rest = after;
    taken
}

fn eat(rest: &mut &[u8], byte: u8) -> bool {
    rest.strip_prefix(&[byte]).map(|after| *rest = after).is_some()
}
