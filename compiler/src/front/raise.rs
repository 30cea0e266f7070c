//! `raise`, `assert`, and the faults that builtins check for.

use ruff_python_ast::{self as ast, Expr};
use ruff_text_size::Ranged;

use super::{Fallible, Fragment, Frame, Value, error};
use crate::fault::{Exception, MAX_VALUES, Piece, Site};
use crate::host::{Constant, ObjectKind};
use crate::ir::{self, Cast, Exit, SiteId, Ty};
use crate::types::Number;

impl Frame<'_> {
    pub(super) fn raise_statement(&mut self, raise: &ast::StmtRaise) -> Fallible<()> {
        let outcome = self.raise(raise.exc.as_deref());
        self.reachable = false;
        outcome
    }

    fn raise(&mut self, exception: Option<&Expr>) -> Fallible<()> {
        let (class, arguments) = match exception.ok_or_else(|| error("`raise` needs an exception in a kernel"))? {
            Expr::Call(call) => (self.expression(&call.func)?, self.arguments(&call.arguments)?.positional),
            class => (self.expression(class)?, Vec::new()),
        };
        match class.ty.constant() {
            Some(Constant::Object(object)) if object.kind == ObjectKind::ExceptionClass => {
                self.fault(Exception::Class(object.id), &arguments)
            }
            _ => {
                Err(error("a kernel can raise only an exception class, as in `raise ValueError(\"why\")`")
                    .about(&class))
            }
        }
    }

    pub(super) fn assert_statement(&mut self, assertion: &ast::StmtAssert) {
        let fork = self.condition(&assertion.test);
        if self.join(fork.no) {
            let message = match &assertion.msg {
                Some(message) => self.expression(message),
                None => Ok(Value::fixed(Constant::Str(self.definition.text(assertion.test.range()).into()))),
            };
            let outcome = message.and_then(|message| self.fault(Exception::Builtin("AssertionError"), &[message]));
            outcome.unwrap_or_else(|problem| self.record(problem));
        }
        self.join(fork.yes);
    }

    fn fault(&mut self, exception: Exception, arguments: &[Value]) -> Fallible<()> {
        let (mut message, mut values) = (Vec::new(), ir::Values::new());
        for fragment in self.fragments(arguments, ", ")? {
            match fragment {
                Fragment::Text(text) => message.push(Piece::Text(text)),
                Fragment::Number(..) if values.len() == MAX_VALUES => message.push(Piece::Text("...".into())),
                Fragment::Number(number, part, _) => {
                    message.push(Piece::Value(number));
                    values.push(self.recorded(number, part));
                }
            }
        }
        let site = self.site(exception, message);
        self.ir.exit(Exit::Fault(site, values));
        Ok(())
    }

    fn recorded(&mut self, number: Number, part: ir::Value) -> ir::Value {
        if !number.is_float() {
            return self.ir.resize(part, number.is_signed(), Ty::I64);
        }
        let wide = self.ir.cast(Cast::Resize, part, Ty::F64);
        self.ir.cast(Cast::Bits, wide, Ty::I64)
    }

    pub(super) fn site(&mut self, exception: Exception, message: Vec<Piece>) -> SiteId {
        let (function, span) = (self.definition.name().into(), self.definition.at(self.here));
        self.unit.site(Site { exception, function, span, message })
    }

    /// Raises one of Python's exceptions if the condition holds.
    pub fn fault_if(&mut self, condition: ir::Value, exception: &'static str, message: &str) {
        if self.ir.known(condition) == Some(0) {
            return;
        }
        let [fails, goes_on] = self.ir.branch(condition);
        let site = self.site(Exception::Builtin(exception), vec![Piece::Text(message.into())]);
        self.ir.block = fails;
        self.ir.exit(Exit::Fault(site, ir::Values::new()));
        self.ir.block = goes_on;
    }

    /// As [`Frame::fault_if`], in a checked build only.
    pub fn check(&mut self, condition: ir::Value, exception: &'static str, message: &str) {
        if self.is_checked() {
            self.fault_if(condition, exception, message);
        }
    }
}
