//! What the driver's compiler refuses, though the emulator would run it.

use std::process::Command;

use crate::device::{capability, version};
use crate::status::Status;

/// The status and the log of a refusal. A `linked` text may call functions that it does not define.
pub fn check(text: &str, linked: bool) -> Result<(), (Status, String)> {
    if needed_version(text).is_some_and(|needed| needed > version()) {
        return Err((Status::UnsupportedPtxVersion, "ptxas fatal   : Unsupported .version".into()));
    }
    let Some(ptxas) = std::env::var_os("STAND_IN_PTXAS") else { return Ok(()) };
    let folder = tempfile::tempdir().expect("there is a temporary folder");
    std::fs::write(folder.path().join("input.ptx"), text).expect("the folder can be written");
    let mut command = Command::new(ptxas);
    command.current_dir(&folder).arg(format!("-arch=sm_{}", capability())).args(linked.then_some("--compile-only"));
    let done = command.args(["-O0", "input.ptx"]).output().expect("STAND_IN_PTXAS must name a program");
    if done.status.success() { Ok(()) } else { Err((Status::InvalidPtx, String::from_utf8_lossy(&done.stderr).into())) }
}

/// The first CUDA, as `cuDriverGetVersion` counts, whose driver takes this text's PTX version.
fn needed_version(text: &str) -> Option<usize> {
    let (major, minor) = text.split_once(".version")?.1.split_whitespace().next()?.split_once('.')?;
    Some(match (major.parse::<usize>().ok()?, minor.parse::<usize>().ok()?) {
        (8, minor @ 6..) => 12_010 + minor * 10,
        (major, minor) => (major + 4) * 1000 + minor * 10,
    })
}
