//! The little that is read from PTX text before a driver compiles it.

/// The ISA version that the text declares, and how it spells that.
pub(crate) fn version(text: &str) -> Option<((u32, u32), &str)> {
    let directive = text.lines().map(str::trim_start).find(|line| line.starts_with(".version"))?;
    let number = directive[".version".len()..].split_whitespace().next()?;
    let (major, minor) = number.split_once('.')?;
    Some(((major.parse().ok()?, minor.parse().ok()?), &directive[..directive.find(number)? + number.len()]))
}

/// The most local memory that one device function declares. LLVM and NVRTC put a function's all in one array of bytes.
pub(crate) fn largest_locals(text: &str) -> usize {
    let (mut in_function, mut largest) = (false, 0);
    for line in text.lines().map(str::trim_start).filter(|line| line.starts_with('.')) {
        if line.contains(".func") || line.contains(".entry") {
            in_function = line.contains(".func");
        } else if in_function && line.starts_with(".local") {
            let bytes = line.split(['[', ']']).nth(1).and_then(|bytes| bytes.parse::<u32>().ok());
            largest = largest.max(bytes.unwrap_or(0) as usize);
        }
    }
    largest
}

pub(crate) fn has_lines(text: &str) -> bool {
    text.lines().any(|line| line.trim_start().starts_with(".file"))
}
