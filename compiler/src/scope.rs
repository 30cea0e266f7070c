//! Which names a function binds and which it takes from outside, by Python's rules.

use std::collections::BTreeSet;
use std::sync::Arc;

use ruff_python_ast::visitor::{self, Visitor};
use ruff_python_ast::{Expr, Parameters, Pattern, Stmt};

#[derive(Default)]
pub(crate) struct Names {
    /// Parameters and assigned names.
    pub bound: BTreeSet<Arc<str>>,
    /// Names read or declared `nonlocal`, here or in an inner function, that this function does not bind.
    pub free: BTreeSet<Arc<str>>,
    /// Free names that this function, or one inside it, declares `nonlocal`.
    pub nonlocal: BTreeSet<Arc<str>>,
    /// Names that an inner function may assign, so that any call may change them.
    pub shared: BTreeSet<Arc<str>>,
    pub global: BTreeSet<Arc<str>>,
}

impl Names {
    pub fn of(parameters: &Parameters, body: &[Stmt]) -> Names {
        let mut names = Names::default();
        names.visit_body(body);
        names.close(Some(parameters))
    }

    /// The names that a loop assigns.
    pub fn assigned(statement: &Stmt) -> BTreeSet<Arc<str>> {
        let mut names = Names::default();
        names.visit_stmt(statement);
        names.bound
    }

    fn close(mut self, parameters: Option<&Parameters>) -> Names {
        self.bound.extend(parameters.into_iter().flatten().map(|parameter| parameter.name().as_str().into()));
        self.bound.retain(|name| !self.nonlocal.contains(name) && !self.global.contains(name));
        self.free.retain(|name| !self.bound.contains(name) && !self.global.contains(name));
        self.nonlocal.extend(self.shared.difference(&self.bound).cloned());
        self
    }

    fn absorb(&mut self, inner: Names, parameters: Option<&Parameters>) {
        let defaults = parameters.into_iter().flat_map(|all| all.iter_non_variadic_params());
        defaults.filter_map(|parameter| parameter.default()).for_each(|default| self.visit_expr(default));
        self.free.extend(inner.free);
        self.shared.extend(inner.nonlocal);
    }
}

impl<'a> Visitor<'a> for Names {
    fn visit_stmt(&mut self, statement: &'a Stmt) {
        match statement {
            Stmt::FunctionDef(function) => {
                self.bound.insert(function.name.as_str().into());
                self.absorb(Names::of(&function.parameters, &function.body), Some(&function.parameters));
            }
            Stmt::Nonlocal(declared) => {
                self.nonlocal.extend(declared.names.iter().map(|name| name.as_str().into()));
                self.free.extend(declared.names.iter().map(|name| name.as_str().into()));
            }
            Stmt::Global(declared) => self.global.extend(declared.names.iter().map(|name| name.as_str().into())),
            _ => visitor::walk_stmt(self, statement),
        }
    }

    fn visit_expr(&mut self, expression: &'a Expr) {
        match expression {
            Expr::Name(name) => {
                let set = if name.ctx.is_load() { &mut self.free } else { &mut self.bound };
                if !set.contains(name.id.as_str()) {
                    set.insert(name.id.as_str().into());
                }
            }
            Expr::Lambda(lambda) => {
                let mut inner = Names::default();
                inner.visit_expr(&lambda.body);
                self.absorb(inner.close(lambda.parameters.as_deref()), lambda.parameters.as_deref());
            }
            _ => visitor::walk_expr(self, expression),
        }
    }

    fn visit_pattern(&mut self, pattern: &'a Pattern) {
        if let Pattern::MatchAs(capture) = pattern {
            self.bound.extend(capture.name.iter().map(|name| name.as_str().into()));
        }
        visitor::walk_pattern(self, pattern);
    }
}
