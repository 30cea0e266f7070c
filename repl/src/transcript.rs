//! The session so far, kept so that it can be saved as a notebook.

use std::collections::VecDeque;

use serde_json::{Value, json};
use warpbook_shell::{Display, Json, Output, TERMINAL_MIME_TYPE};

/// How much output is kept. Past it the oldest goes; code always stays.
const OUTPUT_BYTES: usize = 32 << 20;
/// What an output costs beyond its text.
const OVERHEAD_BYTES: usize = 1024;

#[derive(Default)]
pub struct Transcript {
    /// Each cell's number and code.
    cells: Vec<(u64, String)>,
    outputs: VecDeque<Kept>,
    bytes: usize,
    clear_at_next_output: bool,
}

struct Kept {
    /// How many cells had begun.
    cell: usize,
    bytes: usize,
    display_id: Value,
    output: Value,
}

impl Transcript {
    pub fn begin(&mut self, count: u64, code: &str) {
        self.cells.push((count, code.to_owned()));
        self.clear_at_next_output = false;
    }

    pub fn record(&mut self, output: &Output<'_>) {
        if !matches!(output, Output::Update(_) | Output::Comm(_)) && std::mem::take(&mut self.clear_at_next_output) {
            self.clear();
        }
        match output {
            Output::Text(stream, text) => self.write(stream.name(), text),
            Output::Result(count, display) => {
                let mut kept = self.display("execute_result", display);
                kept.output["execution_count"] = json!(count);
                self.keep(kept);
            }
            Output::Display(display) => self.keep(self.display("display_data", display)),
            Output::Update(display) => {
                let new = self.display("display_data", display);
                for old in
                    self.outputs.iter_mut().filter(|old| !new.display_id.is_null() && old.display_id == new.display_id)
                {
                    self.bytes = self.bytes - old.bytes + new.bytes;
                    (old.bytes, old.output) = (new.bytes, new.output.clone());
                }
            }
            Output::Error(failure) => {
                let mut output = json!(failure);
                output["output_type"] = json!("error");
                self.keep(self.kept(output, failure.traceback.iter().map(String::len).sum()));
            }
            Output::Clear { wait: true } => self.clear_at_next_output = true,
            Output::Clear { wait: false } => self.clear(),
            Output::Comm(_) => {}
        }
        while self.bytes > OUTPUT_BYTES
            && let Some(oldest) = self.outputs.pop_front()
        {
            self.bytes -= oldest.bytes;
        }
    }

    /// The cells before the current one, in nbformat 4.5.
    pub fn notebook(&self) -> Value {
        let mut outputs = self.outputs.iter().skip_while(|kept| kept.cell == 0).peekable();
        let cells = (1..self.cells.len()).zip(&self.cells).map(|(cell, (count, code))| {
            let own = std::iter::from_fn(|| outputs.next_if(|kept| kept.cell == cell));
            json!({
                "cell_type": "code",
                "execution_count": count,
                "id": format!("cell-{cell}"),
                "metadata": {},
                "outputs": own.map(|kept| &kept.output).collect::<Vec<_>>(),
                "source": code.split_inclusive('\n').collect::<Vec<_>>(),
            })
        });
        json!({
            "cells": cells.collect::<Value>(),
            "metadata": {
                "kernelspec": {"display_name": "warpbook", "language": "python", "name": "warpbook"},
                "language_info": {"name": "python"},
            },
            "nbformat": 4,
            "nbformat_minor": 5,
        })
    }

    fn write(&mut self, stream: &str, text: &str) {
        if let Some(last) = self.outputs.back_mut()
            && last.cell == self.cells.len()
            && last.bytes < OUTPUT_BYTES / 32
            && last.output["name"] == stream
            && let Value::String(run) = &mut last.output["text"]
        {
            run.push_str(text);
            last.bytes += text.len();
            self.bytes += text.len();
        } else {
            self.keep(self.kept(json!({"output_type": "stream", "name": stream, "text": text}), text.len()));
        }
    }

    fn display(&self, kind: &str, display: &Display) -> Kept {
        let parse = |json: &Json| serde_json::from_str::<Value>(json.get()).unwrap_or_else(|_| json!({}));
        let mut data = parse(&display.data);
        if let Some(bundle) = data.as_object_mut() {
            bundle.shift_remove(TERMINAL_MIME_TYPE);
        }
        let output = json!({"output_type": kind, "data": data, "metadata": parse(&display.metadata)});
        let display_id = parse(&display.transient)["display_id"].clone();
        Kept { display_id, ..self.kept(output, display.data.get().len()) }
    }

    fn kept(&self, output: Value, bytes: usize) -> Kept {
        Kept { cell: self.cells.len(), bytes: bytes + OVERHEAD_BYTES, display_id: Value::Null, output }
    }

    fn keep(&mut self, kept: Kept) {
        self.bytes += kept.bytes;
        self.outputs.push_back(kept);
    }

    fn clear(&mut self) {
        while let Some(last) = self.outputs.pop_back_if(|kept| kept.cell == self.cells.len()) {
            self.bytes -= last.bytes;
        }
    }
}
