//! A whole launch, watched for hazards on the emulator, on copies of its arguments.

use pyo3::prelude::*;
use pyo3::types::PyTuple;
use warpbook_compiler::Facts;
use warpbook_dispatch::{Configuration, Copies, Found, Parameters, Scrutiny, Value};

use super::arguments::Staging;
use super::dispatcher::Dispatcher;
use super::errors::{detached, exception};
use super::interpreter::Interpreter;
use super::launch::{ConfiguredKernel, run};
use crate::host::{current_device, synchronize};

pub struct Checked {
    /// How many ran.
    pub threads: u64,
    /// The watcher ran out of room, and gave up some memory.
    pub partly_watched: bool,
    pub hazards: Vec<Found>,
}

/// The build has checks whatever the kernel's options, and a fault raises as in a launch.
pub fn check<'py>(configured: &Bound<'py, ConfiguredKernel>, args: &Bound<'py, PyTuple>) -> PyResult<Checked> {
    let (py, configured) = (args.py(), configured.get());
    let device = current_device(py)?;
    let (mut host, mut staging) = (Interpreter::new(py), Staging::new(&device, configured.stream.bind(py)));
    let mut values = Default::default();
    configured.stage(args, None, &mut staging, &mut host, &mut values)?;
    let entry = Dispatcher::resolve(configured.dispatcher.bind(py), values.iter().map(Value::ty).collect(), &mut host)?;
    entry.check(py)?;
    entry.check_captured(py, &device)?;
    let specialisation = &entry.specialisation;
    if configured.is_empty() {
        return Ok(Checked { threads: 0, partly_watched: false, hazards: Vec::new() });
    }

    synchronize(py, &device)?;
    let copies = detached(py, |_| Copies::new(specialisation, &values, &device))?;
    let executable = entry.load(py, &copies.specialisation, &copies.device, Facts::default())?;
    let configuration = Configuration { stream: None, ..configured.configuration(py, &executable)? };
    let parameters = Parameters::new(&copies.arguments, specialisation.arguments());
    let parameters = parameters.map_err(|error| exception(py, error))?;
    let findings = run(py, &executable, configuration, parameters, Scrutiny::Whole)?;
    let threads = configuration.grid.into_iter().chain(configuration.block).map(u64::from).product();
    Ok(Checked { threads, partly_watched: findings.partly_watched, hazards: findings.hazards })
}
