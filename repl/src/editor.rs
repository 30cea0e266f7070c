//! Reads cells from a terminal, and remembers them.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use rustyline::config::BellStyle;
use rustyline::error::ReadlineError;
use rustyline::history::FileHistory;
use rustyline::{ColorMode, CompletionType, Config, Event, EventHandler};
use warpbook_shell::Shell;

use crate::helper::Helper;
use crate::keys::{Buffer, code};
use crate::{Error, style};

const HISTORY_CELLS: usize = 10_000;

pub struct Editor {
    editor: rustyline::Editor<Helper, FileHistory>,
    helper: Helper,
    history: Option<PathBuf>,
}

impl Editor {
    pub fn new(shell: Arc<Mutex<dyn Shell + Send>>, color: bool, history: Option<PathBuf>) -> Result<Self, Error> {
        let config = Config::builder()
            .max_history_size(HISTORY_CELLS)?
            .completion_type(CompletionType::List)
            .completion_show_all_if_ambiguous(true)
            .completion_prompt_limit(200)
            .bell_style(BellStyle::None)
            .color_mode(if color { ColorMode::Forced } else { ColorMode::Disabled })
            .build();
        let helper = Helper::new(shell, color);
        let mut editor = rustyline::Editor::with_config(config)?;
        editor.set_helper(Some(helper.clone()));
        editor.bind_sequence(Event::Any, EventHandler::Conditional(Box::new(helper.clone())));
        let mut editor = Self { editor, helper, history };
        editor.with_history(|editor, path| if path.exists() { editor.load_history(path) } else { Ok(()) });
        Ok(editor)
    }

    /// The next cell, or `None` after Ctrl-D. Ctrl-C gives an empty one.
    pub fn read(&mut self, count: u64, initial: &str) -> Result<Option<String>, Error> {
        let prompt = format!("In [{count}]:");
        let prompt = (format!("{prompt} "), format!("{} ", style::paint(style::INPUT_PROMPT, &prompt)));
        self.helper.start_cell();
        let text = match self.editor.readline_with_initial(&prompt, (&Buffer::new(initial, "").before, "")) {
            Ok(text) => text,
            Err(ReadlineError::Interrupted) => String::new(),
            Err(ReadlineError::Eof) => return Ok(None),
            // Bytes that are not UTF-8 cost the line, and not the session.
            Err(ReadlineError::Io(error)) if error.kind() == std::io::ErrorKind::InvalidData => {
                eprintln!("That input is not UTF-8. Check the terminal's encoding.");
                String::new()
            }
            Err(error) => return Err(error.into()),
        };
        let cell = code(&text).trim_end();
        if !cell.is_empty() {
            self.editor.add_history_entry(Buffer::new(cell, "").before)?;
            // At once, so that it survives a crash, and by appending, so that sessions share the file.
            self.with_history(|editor, path| {
                path.parent().map_or(Ok(()), std::fs::create_dir_all)?;
                editor.append_history(path)
            });
        }
        Ok(Some(cell.to_owned()))
    }

    /// A history file that fails is reported once, and the session goes on without it.
    fn with_history(
        &mut self,
        action: impl FnOnce(&mut rustyline::Editor<Helper, FileHistory>, &Path) -> rustyline::Result<()>,
    ) {
        if let Some(path) = &self.history
            && let Err(error) = action(&mut self.editor, path)
        {
            eprintln!("History will not be kept: {}: {error}", path.display());
            self.history = None;
        }
    }
}
