//! Statements.

use ruff_python_ast::{self as ast, Expr, Stmt};
use ruff_text_size::{Ranged, TextRange};

use super::frame::with_stack;
use super::{Fallible, Frame, Value, advice, error};
use crate::scope::Names;
use crate::trace::Step;
use crate::types::Type;

impl Frame<'_> {
    pub(super) fn block(&mut self, body: &[Stmt]) {
        let outer = self.here;
        for statement in body {
            if !self.reachable {
                break;
            }
            self.move_to(statement.range());
            if let Err(problem) = with_stack(|| self.statement(statement)) {
                self.record(problem.at(statement.range()));
            }
        }
        self.move_to(outer);
    }

    /// Types `body` on these paths. If there are none, a constant has ruled it out.
    pub(super) fn block_on(&mut self, paths: Vec<super::flow::Path>, body: &[Stmt]) {
        if self.join(paths) {
            self.block(body);
        } else if let (Some(first), Some(last)) = (body.first(), body.last()) {
            self.pruned(first.range().cover(last.range()));
        }
    }

    pub(super) fn pruned(&mut self, range: TextRange) {
        self.trace(range, &Type::None, Step::Pruned);
    }

    fn statement(&mut self, statement: &Stmt) -> Fallible<()> {
        match statement {
            Stmt::Expr(only) => drop(self.expression(&only.value)?),
            Stmt::Assign(assign) => self.assignment(&assign.targets, &assign.value),
            Stmt::AnnAssign(ast::StmtAnnAssign { target, value: Some(value), .. }) => {
                self.assignment(std::slice::from_ref(target), value);
            }
            Stmt::AugAssign(update) => self.update(update)?,
            Stmt::If(choice) => self.if_statement(choice),
            Stmt::Match(choice) => self.match_statement(choice),
            Stmt::For(each) if !each.is_async => self.for_loop(statement, each),
            Stmt::While(repeat) => self.while_loop(statement, repeat),
            Stmt::Break(_) | Stmt::Continue(_) => {
                let path = self.leave();
                let exits = self.loops.last_mut().ok_or_else(|| error("this is outside any loop"))?;
                if statement.is_break_stmt() { &mut exits.breaks } else { &mut exits.continues }.extend(path);
            }
            Stmt::Return(result) => self.return_statement(result.value.as_deref()),
            Stmt::Raise(raise) => self.raise_statement(raise)?,
            Stmt::Assert(assertion) => self.assert_statement(assertion),
            Stmt::FunctionDef(function) => self.define(function),
            Stmt::Delete(delete) => delete.targets.iter().try_for_each(|target| self.delete(target))?,
            Stmt::Pass(_) | Stmt::Global(_) | Stmt::Nonlocal(_) | Stmt::AnnAssign(_) => {}
            _ => {
                Names::assigned(statement).iter().for_each(|name| self.set(name, Value::new(Type::UNKNOWN, [])));
                return Err(advice::unsupported_statement(statement));
            }
        }
        Ok(())
    }

    fn if_statement(&mut self, choice: &ast::StmtIf) {
        let clauses = choice.elif_else_clauses.iter().map(|clause| (clause.test.as_ref(), &clause.body[..]));
        let mut ends = Vec::new();
        let mut rest = Vec::from_iter(self.leave());
        for (test, body) in std::iter::once((Some(&*choice.test), &choice.body[..])).chain(clauses) {
            let mut paths = std::mem::take(&mut rest);
            if let Some(test) = test
                && self.join(std::mem::take(&mut paths))
            {
                let fork = self.condition(test);
                (paths, rest) = (fork.yes, fork.no);
            }
            self.block_on(paths, body);
            ends.extend(self.leave());
        }
        ends.extend(rest);
        self.join(ends);
    }

    fn match_statement(&mut self, choice: &ast::StmtMatch) {
        let subject = self.expression(&choice.subject);
        let subject = self.recover(subject);
        let mut ends = Vec::new();
        let mut rest = Vec::from_iter(self.leave());
        for case in &choice.cases {
            let mut paths = Vec::new();
            if self.join(std::mem::take(&mut rest)) {
                let fork = self.pattern(&case.pattern, &subject);
                (paths, rest) = (fork.yes, fork.no);
            }
            if let Some(guard) = &case.guard
                && self.join(std::mem::take(&mut paths))
            {
                let fork = self.condition(guard);
                paths = fork.yes;
                rest.extend(fork.no);
            }
            self.block_on(paths, &case.body);
            ends.extend(self.leave());
        }
        ends.extend(rest);
        self.join(ends);
    }

    pub(super) fn return_statement(&mut self, value: Option<&Expr>) {
        let result = match value {
            Some(value) => self.expression(value),
            None => Ok(Value::none().placed(self.here)),
        };
        let result = result.and_then(|value| match self.declared_return.clone() {
            Some(declared) if value.ty.conversion(&declared).is_none() => {
                Err(error(format!("the signature says that this returns {declared}, not {}", value.ty)).about(&value))
            }
            Some(declared) => self.cast(&value, &declared),
            None => self.close(&value),
        });
        let result = self.recover(result);
        if let Some(mut path) = self.leave() {
            let nonlocal = &self.definition.names().nonlocal;
            path.env
                .iter_mut()
                .zip(&self.variables)
                .filter(|(_, name)| !nonlocal.contains(*name))
                .for_each(|(it, _)| *it = None);
            self.log.returns.push((path, result));
        }
    }

    fn delete(&mut self, target: &Expr) -> Fallible<()> {
        match target {
            Expr::Name(name) => self.slot(&name.id).into_iter().for_each(|slot| self.env[slot] = None),
            Expr::Tuple(names) => names.iter().try_for_each(|name| self.delete(name))?,
            _ => return Err(error("a kernel can delete only variables").at(target.range())),
        }
        Ok(())
    }
}
