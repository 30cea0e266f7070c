//! Source positions, as LLVM's debug information. inkwell cannot ask for directives alone, so this uses the C API.

use std::ffi::{c_char, c_uint};
use std::ptr::{null, null_mut};
use std::sync::Arc;

use inkwell::builder::Builder;
use inkwell::llvm_sys::core::{LLVMGetModuleContext, LLVMSetCurrentDebugLocation2};
use inkwell::llvm_sys::debuginfo::{self as di, LLVMDWARFSourceLanguage};
use inkwell::llvm_sys::prelude::{LLVMBool, LLVMContextRef, LLVMDIBuilderRef, LLVMMetadataRef};
use inkwell::module::{FlagBehavior, Module};
use inkwell::values::{AsValueRef, FunctionValue};

use crate::ir;
use crate::options::Target;
use crate::source::{Definition, SourceFile};

/// The values are those of LLVM's `DICompileUnit::DebugEmissionKind`.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(C)]
pub(super) enum Detail {
    Full = 1,
    /// `.file` and `.loc`, which leave `ptxas` free to optimise.
    Directives = 3,
}

unsafe extern "C" {
    fn LLVMDIBuilderCreateCompileUnit(
        builder: LLVMDIBuilderRef,
        language: LLVMDWARFSourceLanguage,
        file: LLVMMetadataRef,
        producer: *const c_char,
        producer_length: usize,
        optimised: LLVMBool,
        flags: *const c_char,
        flags_length: usize,
        runtime_version: c_uint,
        split_name: *const c_char,
        split_name_length: usize,
        detail: Detail,
        dwo_id: c_uint,
        split_inlining: LLVMBool,
        for_profiling: LLVMBool,
        root: *const c_char,
        root_length: usize,
        sdk: *const c_char,
        sdk_length: usize,
    ) -> LLVMMetadataRef;
}

pub(super) fn detail(program: &ir::Module, target: &Target) -> Option<Detail> {
    let entry = &program.functions[0];
    entry.definition.as_ref()?;
    if entry.options.debug {
        return Some(Detail::Full);
    }
    let asked = program.functions.iter().any(|function| function.options.lineinfo || function.options.debug);
    (target.lines || asked).then_some(Detail::Directives)
}

pub(super) struct Lines {
    context: LLVMContextRef,
    builder: LLVMDIBuilderRef,
    optimised: bool,
}

/// The debug information of one function.
pub(super) struct Scope<'a> {
    lines: &'a Lines,
    definition: &'a Definition,
    subprogram: LLVMMetadataRef,
}

impl Lines {
    /// The module must outlive this, and is complete once this is dropped.
    pub fn new(module: &Module<'_>, program: &ir::Module, target: &Target) -> Option<Lines> {
        let (detail, entry) = (detail(program, target)?, &program.functions[0]);
        let definition = entry.definition.as_ref()?;
        let version =
            module.get_context().i32_type().const_int(inkwell::debug_info::debug_metadata_version().into(), false);
        module.add_basic_value_flag("Debug Info Version", FlagBehavior::Warning, version);
        let (module, optimised, producer) = (module.as_mut_ptr(), entry.options.optimise, "warpbook");
        // SAFETY: the module is live, and each string comes with its length.
        unsafe {
            let lines =
                Lines { context: LLVMGetModuleContext(module), builder: di::LLVMCreateDIBuilder(module), optimised };
            LLVMDIBuilderCreateCompileUnit(
                lines.builder,
                LLVMDWARFSourceLanguage::LLVMDWARFSourceLanguageC_plus_plus,
                lines.file(&definition.0.file),
                producer.as_ptr().cast(),
                producer.len(),
                optimised.into(),
                null(),
                0,
                0,
                null(),
                0,
                detail,
                0,
                0,
                0,
                null(),
                0,
                null(),
                0,
            );
            Some(lines)
        }
    }

    fn file(&self, file: &SourceFile) -> LLVMMetadataRef {
        // `ptxas` ends a string at any quote, escaped or not.
        let name = file.name().replace(|c: char| c == '"' || c.is_control(), "_");
        // SAFETY: the builder is live, and each string comes with its length.
        unsafe { di::LLVMDIBuilderCreateFile(self.builder, name.as_ptr().cast(), name.len(), null(), 0) }
    }

    pub fn scope<'a>(&'a self, function: FunctionValue<'_>, definition: &'a Definition) -> Scope<'a> {
        let (file, line) = (self.file(&definition.0.file), definition.span().line());
        let (name, symbol) = (definition.name(), function.get_name().to_bytes());
        let local = function.get_linkage() == inkwell::module::Linkage::Internal;
        // SAFETY: the builder, the file and the function are live, and each string comes with its length.
        let subprogram = unsafe {
            let subprogram = di::LLVMDIBuilderCreateFunction(
                self.builder,
                file,
                name.as_ptr().cast(),
                name.len(),
                symbol.as_ptr().cast(),
                symbol.len(),
                file,
                line,
                di::LLVMDIBuilderCreateSubroutineType(self.builder, file, null_mut(), 0, di::LLVMDIFlagZero),
                local.into(),
                true.into(),
                line,
                di::LLVMDIFlagZero,
                self.optimised.into(),
            );
            di::LLVMSetSubprogram(function.as_value_ref(), subprogram);
            subprogram
        };
        Scope { lines: self, definition, subprogram }
    }
}

impl Drop for Lines {
    fn drop(&mut self) {
        // SAFETY: the builder is live, and is not used again.
        unsafe {
            di::LLVMDIBuilderFinalize(self.builder);
            di::LLVMDisposeDIBuilder(self.builder);
        }
    }
}

impl Scope<'_> {
    /// Gives a place to the instructions that `builder` makes from now on.
    pub fn locate(&self, builder: &Builder<'_>, at: u32, inlined: Option<&Definition>) {
        let definition = inlined.unwrap_or(self.definition);
        let (file, start) = (&definition.0.file, definition.0.range.start().to_u32());
        let (line, column) = file.position(at.max(start) as usize);
        let Lines { context, builder: lines, .. } = *self.lines;
        // SAFETY: the context, both builders and the subprogram are live.
        unsafe {
            let scope = match Arc::ptr_eq(file, &self.definition.0.file) {
                true => self.subprogram,
                false => di::LLVMDIBuilderCreateLexicalBlockFile(lines, self.subprogram, self.lines.file(file), 0),
            };
            let location = di::LLVMDIBuilderCreateDebugLocation(context, line, column, scope, null_mut());
            LLVMSetCurrentDebugLocation2(builder.as_mut_ptr(), location);
        }
    }
}
