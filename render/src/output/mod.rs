//! The forms that a document takes.

pub(crate) mod html;
pub(crate) mod terminal;

/// What a terminal can show.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Terminal {
    pub columns: usize,
    pub rows: usize,
    pub graphics: Graphics,
}

/// Each kind but the first also means coloured text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Graphics {
    /// No escape codes at all.
    None,
    /// Half blocks in xterm's 256 colours.
    Indexed,
    /// Half blocks in 24-bit colour.
    TrueColour,
    Kitty,
    Iterm2,
}

impl Terminal {
    pub(crate) const UNBOUNDED: Terminal = Terminal { columns: usize::MAX, rows: 24, graphics: Graphics::None };

    pub(crate) fn has_colour(&self) -> bool {
        self.graphics != Graphics::None
    }
}

impl Graphics {
    /// What the environment's variables say of a terminal that takes colour.
    pub fn detect(variable: impl Fn(&str) -> Option<String>) -> Graphics {
        let value = |name| variable(name).unwrap_or_default();
        let (term, program) = (value("TERM"), value("TERM_PROGRAM"));
        // A multiplexer inherits the outer terminal's variables, but does not pass its pictures on.
        let direct = value("TMUX").is_empty() && !term.starts_with("screen") && !term.starts_with("tmux");
        if !value("NO_COLOR").is_empty() || term == "dumb" {
            Graphics::None
        } else if direct && matches!(term.as_str(), "xterm-kitty" | "xterm-ghostty") {
            Graphics::Kitty
        } else if direct && (matches!(program.as_str(), "iTerm.app" | "WezTerm") || value("LC_TERMINAL") == "iTerm2") {
            Graphics::Iterm2
        } else if matches!(value("COLORTERM").as_str(), "truecolor" | "24bit") {
            Graphics::TrueColour
        } else {
            Graphics::Indexed
        }
    }
}
