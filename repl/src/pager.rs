//! Shows a long listing a screen at a time.

use std::io::{self, Write};
use std::process::{Command, Stdio};

use rustix::termios::{OptionalActions, tcgetattr, tcgetwinsize, tcsetattr};

use crate::style;

/// Shows `text`, and returns a key that the user typed for the next prompt.
pub fn page(text: &str, color: bool) -> io::Result<Option<char>> {
    let size = tcgetwinsize(io::stdout())?;
    let (columns, screen) = (usize::from(size.ws_col).max(1), usize::from(size.ws_row).saturating_sub(2));
    let rows = |line: &str| style::width(line).div_ceil(columns).max(1);
    let total: usize = text.lines().map(rows).sum();
    // Kitty's and iTerm2's pictures cannot be cut into lines.
    if screen == 0 || total <= screen || text.contains("\x1b_G") || text.contains("\x1b]1337") {
        return writeln!(io::stdout(), "{}", text.trim_end_matches('\n')).map(|()| None);
    }
    if let Some(command) = std::env::var_os("PAGER").filter(|command| !command.is_empty())
        && run_pager(&command, text)?
    {
        return Ok(None);
    }

    let (mut shown, mut allowed, mut typed) = (0, screen, None);
    for line in text.lines() {
        if shown >= allowed {
            let prompt = format!(" {}%  Space: more  Enter: a line  q: stop  Tab: all ", 100 * shown / total);
            match ask(&if color { style::paint(style::REVERSE, &prompt) } else { prompt })? {
                b' ' => allowed = shown + screen,
                b'\r' | b'\n' => allowed = shown + 1,
                b'q' | CTRL_C | CTRL_D => break,
                // The user has started on the next cell, so the rest goes to the scrollback.
                key => (allowed, typed) = (total, key.is_ascii_graphic().then_some(char::from(key))),
            }
        }
        writeln!(io::stdout(), "{line}")?;
        shown += rows(line);
    }
    Ok(typed)
}

const CTRL_C: u8 = 3;
const CTRL_D: u8 = 4;
const ESCAPE: u8 = 27;

/// Waits for one key.
fn ask(prompt: &str) -> io::Result<u8> {
    let cooked = tcgetattr(io::stdin())?;
    let mut raw = cooked.clone();
    raw.make_raw();
    tcsetattr(io::stdin(), OptionalActions::Drain, &raw)?;
    let key = write!(io::stdout(), "{prompt}").and_then(|()| io::stdout().flush()).and_then(|()| read_key());
    tcsetattr(io::stdin(), OptionalActions::Drain, &cooked)?;
    write!(io::stdout(), "\r\x1b[K")?;
    key
}

/// Unbuffered, so that the keys after this one are left for the prompt.
fn read_key() -> io::Result<u8> {
    let read = |bytes: &mut [u8]| rustix::io::retry_on_intr(|| rustix::io::read(io::stdin(), &mut *bytes));
    let mut key = [CTRL_D];
    read(&mut key)?;
    if key[0] != ESCAPE {
        return Ok(key[0]);
    }
    let mut rest = vec![0; rustix::io::ioctl_fionread(io::stdin())?.min(8) as usize];
    if !rest.is_empty() {
        read(&mut rest)?;
    }
    Ok(match rest[..] {
        [] => b'q',
        [_, b'B', ..] => b'\n',
        _ => b' ',
    })
}

/// Runs the user's pager, and says whether there is such a program.
fn run_pager(command: &std::ffi::OsStr, text: &str) -> io::Result<bool> {
    let options = std::env::var("LESS").unwrap_or_default() + " -R";
    let mut pager = Command::new("sh").arg("-c").arg(command).env("LESS", options).stdin(Stdio::piped()).spawn()?;
    if let Some(mut input) = pager.stdin.take() {
        // It fails when the user quits early.
        let _ = writeln!(input, "{}", text.trim_end_matches('\n'));
    }
    Ok(pager.wait()?.code() != Some(127))
}
