//! Which values flow into which, within one function. A value is known by its range in the source.

use std::collections::HashMap;
use std::ops::Range;

use itertools::Itertools;
use ruff_python_ast::visitor::{Visitor, walk_expr, walk_stmt};
use ruff_python_ast::{Expr, PySourceType, Stmt};
use ruff_text_size::Ranged;

use crate::code::typing::Function;

pub(super) type Place = Range<usize>;

#[derive(Default)]
pub(super) struct Flow {
    /// An expression's operands, or for a variable, the values that it may hold there.
    inputs: HashMap<Place, Vec<Place>>,
    pub results: Vec<Place>,
}

impl Flow {
    pub fn of(function: &Function) -> Flow {
        let opening = if function.source.starts_with([' ', '\t']) { "if 1:\n" } else { "" };
        let text = format!("{opening}{}", function.source);
        let parsed = ruff_python_parser::parse_unchecked_source(&text, PySourceType::Ipynb);
        let parameters = function.parameter_steps().iter();
        let held = parameters.filter_map(|step| Some((step.binds()?, vec![step.range.clone()]))).collect();
        let mut walker = Walker { flow: Flow::default(), held, shift: opening.len(), surveying: false };
        walker.visit_body(parsed.suite());
        walker.flow
    }

    pub fn inputs(&self, place: &Place) -> &[Place] {
        self.inputs.get(place).map_or(&[], Vec::as_slice)
    }
}

type Held<'a> = HashMap<&'a str, Vec<Place>>;

struct Walker<'a> {
    flow: Flow,
    held: Held<'a>,
    /// The bytes that were put before the source.
    shift: usize,
    /// It is only gathering what a loop assigns, so an assignment adds to what a variable may hold.
    surveying: bool,
}

impl<'a> Walker<'a> {
    fn place(&self, node: &impl Ranged) -> Place {
        let [start, end] = [node.start(), node.end()].map(|at| at.to_usize().saturating_sub(self.shift));
        start..end
    }

    fn assign(&mut self, target: &'a Expr, value: &'a Expr) {
        match (target, value) {
            (Expr::Tuple(targets), Expr::Tuple(values)) if targets.len() == values.len() => {
                targets.iter().zip(values).for_each(|(target, value)| self.assign(target, value));
            }
            _ => self.bind(target, self.place(value)),
        }
    }

    fn bind(&mut self, target: &'a Expr, value: Place) {
        match target {
            Expr::Name(name) => {
                let held = self.held.entry(&name.id).or_default();
                held.retain(|other| self.surveying && *other != value);
                held.push(value);
            }
            Expr::Tuple(targets) => targets.iter().for_each(|target| self.bind(target, value.clone())),
            _ => self.visit_expr(target),
        }
    }

    fn merge(&mut self, other: Held<'a>) {
        for (name, values) in other {
            let held = self.held.entry(name).or_default();
            *held = held.drain(..).chain(values).unique().collect();
        }
    }

    /// Whatever a turn assigns may be there when any turn starts, and after the last.
    fn repeat(&mut self, turn: impl Fn(&mut Self)) {
        let was_surveying = std::mem::replace(&mut self.surveying, true);
        turn(self);
        self.surveying = was_surveying;
        if !was_surveying {
            let all = self.held.clone();
            turn(self);
            self.held = all;
        }
    }

    fn statement(&mut self, statement: &'a Stmt) {
        match statement {
            Stmt::Assign(it) => {
                self.visit_expr(&it.value);
                it.targets.iter().for_each(|target| self.assign(target, &it.value));
            }
            Stmt::AnnAssign(it) => it.value.iter().for_each(|value| {
                self.visit_expr(value);
                self.assign(&it.target, value);
            }),
            Stmt::AugAssign(it) => {
                walk_stmt(self, statement);
                self.flow.inputs.insert(self.place(it), vec![self.place(&*it.target), self.place(&*it.value)]);
                self.bind(&it.target, self.place(it));
            }
            Stmt::Return(it) => it.value.iter().for_each(|value| {
                self.visit_expr(value);
                self.flow.results.push(self.place(&**value));
            }),
            Stmt::If(it) => {
                let others = it.elif_else_clauses.iter().map(|clause| (clause.test.as_ref(), &clause.body[..]));
                let mut ends = Vec::new();
                for (test, body) in [(Some(&*it.test), &it.body[..])].into_iter().chain(others) {
                    test.into_iter().for_each(|test| self.visit_expr(test));
                    let untaken = if test.is_some() { self.held.clone() } else { Held::new() };
                    self.visit_body(body);
                    ends.push(std::mem::replace(&mut self.held, untaken));
                }
                ends.into_iter().for_each(|end| self.merge(end));
            }
            Stmt::For(it) => {
                self.visit_expr(&it.iter);
                self.repeat(|walker| {
                    walker.bind(&it.target, walker.place(&*it.iter));
                    walker.visit_body(&it.body);
                });
                self.visit_body(&it.orelse);
            }
            Stmt::While(_) => self.repeat(|walker| walk_stmt(walker, statement)),
            _ => walk_stmt(self, statement),
        }
    }

    fn expression(&mut self, expression: &'a Expr) {
        walk_expr(self, expression);
        let operands: Vec<&Expr> = match expression {
            Expr::Name(name) => {
                let held = self.held.get(name.id.as_str()).cloned().unwrap_or_default();
                self.flow.inputs.insert(self.place(name), held);
                return;
            }
            Expr::Lambda(it) => return self.flow.results.push(self.place(&*it.body)),
            Expr::Named(it) => {
                self.assign(&it.target, &it.value);
                vec![&it.value]
            }
            Expr::BinOp(it) => vec![&it.left, &it.right],
            Expr::UnaryOp(it) => vec![&it.operand],
            Expr::If(it) => vec![&it.body, &it.orelse],
            Expr::Subscript(it) => vec![&it.value],
            Expr::Attribute(it) => vec![&it.value],
            Expr::BoolOp(it) => it.values.iter().collect(),
            Expr::Tuple(it) => it.iter().collect(),
            Expr::Call(it) => it.arguments.args.iter().collect(),
            _ => return,
        };
        let operands = operands.into_iter().map(|operand| self.place(operand)).collect();
        self.flow.inputs.insert(self.place(expression), operands);
    }
}

impl<'a> Visitor<'a> for Walker<'a> {
    fn visit_stmt(&mut self, statement: &'a Stmt) {
        with_stack(|| self.statement(statement));
    }

    fn visit_expr(&mut self, expression: &'a Expr) {
        with_stack(|| self.expression(expression));
    }
}

/// A generated sum can be thousands of terms deep.
fn with_stack(work: impl FnOnce()) {
    stacker::maybe_grow(128 << 10, 4 << 20, work);
}
