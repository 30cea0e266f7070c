//! The two loops: read a cell, run it, and do what it asks.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use warpbook_shell::{Action, Cell, Shell, Stream};

use crate::Error;
use crate::editor::Editor;
use crate::screen::Screen;

#[derive(Debug, Clone, Default)]
pub struct Settings {
    pub color: bool,
    /// The file that keeps cells from one session to the next.
    pub history: Option<PathBuf>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum OnFailure {
    /// The cell is meant to fail, so the batch may still succeed.
    Ignore,
    Continue,
    Stop,
}

enum Ending {
    Succeeded,
    Failed,
    Exit(u8),
}

/// Prompts for cells until the user leaves, and returns the exit status.
pub fn run_interactive(shell: impl Shell + Send + 'static, settings: Settings) -> Result<u8, Error> {
    let shell = Arc::new(Mutex::new(shell));
    let screen = Screen::interactive(settings.color);
    let mut editor = Editor::new(shell.clone(), settings.color, settings.history)?;
    loop {
        let count = shell.lock().next_count();
        let initial = std::mem::take(&mut screen.state().next_input);
        let Some(code) = editor.read(count, &initial)? else { return Ok(0) };
        if code.is_empty() {
            continue;
        }
        if let Ending::Exit(status) = run(&mut *shell.lock(), &screen, code) {
            return Ok(status);
        }
        screen.say(Stream::Stdout, "");
    }
}

/// Runs cells with no prompts, and returns the exit status: 1 if one of them failed.
pub fn run_batch(shell: &mut dyn Shell, cells: impl Iterator<Item = (String, OnFailure)>) -> u8 {
    let screen = Arc::new(Screen::default());
    let mut status = 0;
    for (code, on_failure) in cells {
        match run(shell, &screen, code) {
            Ending::Succeeded => {}
            Ending::Failed => match on_failure {
                OnFailure::Ignore => {}
                OnFailure::Continue => status = 1,
                OnFailure::Stop => return 1,
            },
            Ending::Exit(0) => break,
            Ending::Exit(asked) => return asked,
        }
    }
    status
}

fn run(shell: &mut dyn Shell, screen: &Arc<Screen>, code: String) -> Ending {
    let count = shell.next_count();
    screen.state().transcript.begin(count, &code);
    screen.state().pages_displays = code.starts_with('%') && !code.contains('\n');
    let outcome = shell.execute(&Cell::new(code), screen.clone());
    screen.state().pages_displays = false;
    let mut ending = if outcome.failure.is_some() { Ending::Failed } else { Ending::Succeeded };
    for action in outcome.actions {
        match action {
            Action::Page(bundle) => screen.page(&bundle),
            Action::SetNextInput { text, .. } => screen.state().next_input = text,
            Action::SaveNotebook(path) if !save(screen, &path) => ending = Ending::Failed,
            Action::SaveNotebook(_) => {}
            Action::Exit { status } => return Ending::Exit(status),
            Action::Detach => return Ending::Exit(0),
        }
    }
    ending
}

fn save(screen: &Screen, path: &Path) -> bool {
    let notebook = screen.state().transcript.notebook();
    let saved = std::fs::write(path, format!("{notebook:#}\n"));
    match &saved {
        Ok(()) => screen.say(Stream::Stdout, &format!("Saved {}", path.display())),
        Err(error) => screen.say(Stream::Stderr, &format!("Cannot save {}: {error}", path.display())),
    }
    saved.is_ok()
}
