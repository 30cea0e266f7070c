//! Links parsed texts into one module: resolves names, places and initialises variables, and decodes functions.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use crate::decode::decode;
use crate::error::{LoadError, Location, SourceLine};
use crate::ir::{self, Effect, FUNCTION_ADDRESSES, FunctionId, SiteId, place};
use crate::limits;
use crate::memory::{Memory, Owned};
use crate::module::{Global, Parameter};
use crate::ops::InstructionSet;
use crate::syntax::{self, Initial, Linkage, Statement, Storage, Text, Type, Variable};

/// The name of the shared memory that the driver sets aside and clears in each block. Cooperative groups use it.
pub const RESERVE: &str = "the driver's reserve";

/// A module's decoded functions and its memory.
pub struct Code {
    pub memory: Memory,
    pub instruction_set: InstructionSet,
    pub functions: Vec<ir::Function>,
    pub address_taken: BTreeSet<FunctionId>,
    pub shared: Vec<ir::Variable>,
    pub constants: Owned,
    globals: Vec<Owned>,
    sites: Vec<Site>,
    files: Vec<FxHashMap<u32, String>>,
}

#[derive(Clone, Copy)]
pub struct Site {
    pub text: usize,
    pub line: u32,
    /// File, line and column.
    pub source: Option<[u32; 3]>,
}

impl Code {
    pub fn add_site(&mut self, site: Site) -> SiteId {
        self.sites.push(site);
        self.sites.len() as SiteId - 1
    }

    /// The index of [`RESERVE`].
    pub fn reserved_shared(&mut self) -> u32 {
        let index = self.shared.iter().position(|variable| variable.name == RESERVE).unwrap_or_else(|| {
            self.shared.push(ir::Variable { name: RESERVE.into(), bytes: 1024, align: 16, offset: 0, dynamic: false });
            self.shared.len() - 1
        });
        index as u32
    }

    /// Whether two instructions are known to come from the same place in the source.
    pub fn same_source(&self, a: SiteId, b: SiteId) -> bool {
        let (a, b) = (self.sites[a as usize], self.sites[b as usize]);
        a.source.is_some() && (a.text, a.source) == (b.text, b.source)
    }

    pub fn locate(&self, site: SiteId) -> Location {
        let Site { text, line, source } = self.sites[site as usize];
        let source = source.and_then(|[file, line, column]| {
            Some(SourceLine { file: self.files[text].get(&file)?.clone(), line, column })
        });
        Location { text, line, source }
    }
}

#[derive(Clone, Copy)]
pub enum Symbol {
    Global(Global),
    Constant {
        offset: u64,
        bytes: usize,
    },
    Shared(u32),
    Function(FunctionId),
    Kernel,
    /// A function that the driver provides.
    Service(Effect),
    Unresolved,
}

/// The type and the number of 32-bit words of each value.
pub struct Signature {
    pub parameters: Vec<(Type, usize)>,
    pub results: Vec<(Type, usize)>,
}

pub fn words(values: &[(Type, usize)]) -> usize {
    values.iter().fold(0, |sum, &(_, words)| words.saturating_add(sum))
}

/// What one text's names mean.
#[derive(Default)]
pub struct Symbols<'a> {
    pub names: FxHashMap<&'a str, Symbol>,
    /// The static variables that are declared inside functions, by the address of their declaration.
    pub inner: FxHashMap<usize, Symbol>,
    pub signatures: &'a [Signature],
}

pub struct Linked<'a> {
    pub code: Code,
    pub kernels: Vec<(FunctionId, &'a syntax::Function<'a>)>,
    pub variables: FxHashMap<String, Global>,
}

/// A kernel's parameters, and the bytes that they take together.
pub fn lay_out_parameters(kernel: &syntax::Function<'_>) -> (Vec<Parameter>, u64) {
    let mut end = 0;
    let parameters = kernel.parameters.iter().map(|variable| Parameter {
        name: variable.name.into(),
        offset: place(&mut end, variable.bytes, variable.align) as u32,
        bytes: variable.bytes as u32,
        element: variable.ty.name(),
    });
    (parameters.collect(), end)
}

pub fn within(what: impl Fn() -> String, bytes: u64, limit: u32) -> Result<(), LoadError> {
    if bytes <= limit.into() { Ok(()) } else { Err(LoadError::Limit { what: what(), bytes, limit: limit.into() }) }
}

/// A text's static variables that it defines itself, each with whether it is at module level.
fn definitions<'a>(text: &'a Text<'a>) -> impl Iterator<Item = (&'a Variable<'a>, bool)> {
    let statements = text.functions.iter().flat_map(|function| function.body.iter().flatten());
    let inner = statements.filter_map(|statement| match statement {
        Statement::Declare(variable)
            if matches!(variable.storage, Storage::Global | Storage::Constant | Storage::Shared) =>
        {
            Some((variable, false))
        }
        _ => None,
    });
    let outer = text.variables.iter().filter(|variable| variable.linkage != Linkage::Extern || is_dynamic(variable));
    outer.map(|variable| (variable, true)).chain(inner)
}

fn is_dynamic(variable: &Variable<'_>) -> bool {
    variable.storage == Storage::Shared && variable.linkage == Linkage::Extern && variable.bytes == 0
}

pub fn link<'a>(
    memory: &Memory,
    texts: &'a [Text<'a>],
    instruction_set: InstructionSet,
) -> Result<Linked<'a>, LoadError> {
    let mut constant_bytes = 0;
    for (variable, _) in
        texts.iter().flat_map(definitions).filter(|(variable, _)| variable.storage == Storage::Constant)
    {
        place(&mut constant_bytes, variable.bytes, variable.align);
    }
    within(|| "the module's constant memory".into(), constant_bytes, limits::CONSTANT_BYTES)?;
    let code = Code {
        memory: memory.clone(),
        instruction_set,
        functions: Vec::new(),
        address_taken: BTreeSet::new(),
        shared: Vec::new(),
        constants: Owned::zeroed(memory, constant_bytes as usize)?,
        globals: Vec::new(),
        sites: Vec::new(),
        files: texts.iter().map(|text| text.files.clone()).collect(),
    };
    let mut linker =
        Linker { code, constant_end: 0, exported: FxHashMap::default(), bodies: Vec::new(), statics: Vec::new() };
    let own =
        texts.iter().enumerate().map(|(index, text)| linker.define(index, text)).collect::<Result<Vec<_>, _>>()?;

    let sizes =
        |values: &[Variable<'_>]| values.iter().map(|it| (it.ty, it.bytes.div_ceil(4).max(1) as usize)).collect();
    let signature = |&(_, function): &(usize, &syntax::Function<'_>)| Signature {
        parameters: sizes(&function.parameters),
        results: sizes(&function.results),
    };
    let signatures: Vec<_> = linker.bodies.iter().map(signature).collect();
    let symbols: Vec<_> = own
        .into_iter()
        .zip(texts)
        .map(|(own, text)| Symbols { signatures: &signatures, ..linker.import(own, text) })
        .collect();

    let Linker { mut code, bodies, statics, .. } = linker;
    let mut variables = FxHashMap::default();
    for (text, variable, global) in statics {
        let image = initial_image(variable, text, &symbols[text], &mut code)?;
        memory.write(global.address, &image)?;
        let named = symbols[text].names.get(variable.name).and_then(|&symbol| storage_of(symbol, &code));
        variables.entry(variable.name.into()).or_insert(named.unwrap_or(global));
    }
    let mut kernels = Vec::new();
    for (id, (text, source)) in (0..).zip(bodies) {
        if source.is_kernel {
            within(
                || format!("the parameter list of `{}`", source.name),
                lay_out_parameters(source).1,
                limits::PARAMETER_BYTES,
            )?;
            kernels.push((id, source));
        }
        let function = decode(source, source.body.as_deref().unwrap_or_default(), text, &symbols[text], &mut code)?;
        code.functions.push(function);
    }
    Ok(Linked { code, kernels, variables })
}

fn storage_of(symbol: Symbol, code: &Code) -> Option<Global> {
    match symbol {
        Symbol::Global(global) => Some(global),
        Symbol::Constant { offset, bytes } => Some(Global { address: code.constants.address + offset, bytes }),
        _ => None,
    }
}

struct Linker<'a> {
    code: Code,
    constant_end: u64,
    exported: FxHashMap<&'a str, (Symbol, Linkage)>,
    /// By function id, each with its text.
    bodies: Vec<(usize, &'a syntax::Function<'a>)>,
    statics: Vec<(usize, &'a Variable<'a>, Global)>,
}

impl<'a> Linker<'a> {
    fn define(&mut self, index: usize, text: &'a Text<'a>) -> Result<Symbols<'a>, LoadError> {
        let (mut symbols, mut named) = (Symbols::default(), Vec::new());
        for (variable, outer) in definitions(text) {
            let symbol = self.allocate(variable)?;
            self.statics.extend(storage_of(symbol, &self.code).map(|global| (index, variable, global)));
            match outer {
                true => named.push((variable.name, variable.line, variable.linkage, symbol)),
                false => _ = symbols.inner.insert(std::ptr::from_ref(variable).addr(), symbol),
            }
        }
        for function in text.functions.iter().filter(|function| function.body.is_some()) {
            let symbol =
                if function.is_kernel { Symbol::Kernel } else { Symbol::Function(self.bodies.len() as FunctionId) };
            self.bodies.push((index, function));
            named.push((function.name, function.line, function.linkage, symbol));
        }
        for (name, line, linkage, symbol) in named {
            let mut twice = symbols.names.insert(name, symbol).is_some();
            match (linkage, self.exported.get(name)) {
                (Linkage::Visible, Some((_, Linkage::Visible))) => twice = true,
                (Linkage::Visible, _) | (Linkage::Weak, None) => _ = self.exported.insert(name, (symbol, linkage)),
                _ => {}
            }
            if twice {
                return Err(LoadError::Invalid { text: index, line, message: format!("`{name}` is defined twice") });
            }
        }
        Ok(symbols)
    }

    fn allocate(&mut self, variable: &Variable<'_>) -> Result<Symbol, LoadError> {
        let (&Variable { bytes, align, .. }, code) = (variable, &mut self.code);
        Ok(match variable.storage {
            Storage::Constant => {
                Symbol::Constant { offset: place(&mut self.constant_end, bytes, align), bytes: bytes as usize }
            }
            Storage::Shared => {
                let dynamic = is_dynamic(variable);
                code.shared.push(ir::Variable { name: variable.name.into(), bytes, align, offset: 0, dynamic });
                Symbol::Shared(code.shared.len() as u32 - 1)
            }
            _ => {
                let padding = if align > 256 { align } else { 0 };
                let owned = Owned::zeroed(&code.memory, bytes.saturating_add(padding) as usize)?;
                let global = Global { address: owned.address.next_multiple_of(align), bytes: bytes as usize };
                code.globals.push(owned);
                Symbol::Global(global)
            }
        })
    }

    /// Adds the names that a text takes from others. One that nothing defines is an error only if it is used.
    fn import(&self, mut symbols: Symbols<'a>, text: &Text<'a>) -> Symbols<'a> {
        let variables = text.variables.iter().map(|variable| (variable.name, variable.linkage));
        for (name, linkage) in variables.chain(text.functions.iter().map(|function| (function.name, function.linkage)))
        {
            let found = match (self.exported.get(name), name) {
                (Some(&(symbol, _)), _) => symbol,
                (None, "vprintf") => Symbol::Service(Effect::Print),
                (None, "__assertfail") => Symbol::Service(Effect::FailAssertion),
                (None, "malloc") => Symbol::Service(Effect::Allocate),
                (None, "free") => Symbol::Service(Effect::Free),
                (None, _) => Symbol::Unresolved,
            };
            let symbol = symbols.names.entry(name).or_insert(found);
            if linkage == Linkage::Weak && self.exported.contains_key(name) {
                *symbol = found;
            }
        }
        symbols
    }
}

fn initial_image(
    variable: &Variable<'_>,
    text: usize,
    symbols: &Symbols<'_>,
    code: &mut Code,
) -> Result<Vec<u8>, LoadError> {
    let (line, mut image) = (variable.line, Vec::new());
    let invalid = || LoadError::Invalid { text, line, message: format!("`{}` cannot hold this value", variable.name) };
    for initial in &variable.initial {
        let bits = match *initial {
            Initial::Number(number) => number.bits(variable.ty).ok_or_else(invalid)?,
            Initial::Address { name, generic, offset, mask } => {
                let address = match symbols.names.get(name) {
                    Some(&Symbol::Constant { offset, .. }) if !generic => offset,
                    Some(&Symbol::Function(id)) => {
                        code.address_taken.insert(id);
                        FUNCTION_ADDRESSES + u64::from(id)
                    }
                    None | Some(Symbol::Unresolved) => {
                        return Err(LoadError::Unresolved { text, line, name: name.into() });
                    }
                    Some(&symbol) => storage_of(symbol, code).ok_or_else(invalid)?.address,
                };
                let address = address.wrapping_add_signed(offset);
                mask.map_or(address, |mask| (address & mask) >> mask.trailing_zeros())
            }
        };
        image.extend(&bits.to_le_bytes()[..variable.ty.bytes() as usize]);
    }
    Ok(image)
}
