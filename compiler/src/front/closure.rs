//! Functions and lambdas that are defined inside a kernel.
//!
//! Such a function is compiled like any other, with the enclosing variables that it uses as a hidden first argument.
//! Those that it declares `nonlocal` come back beside its result.

use std::sync::Arc;

use itertools::Itertools;
use ruff_python_ast as ast;

use super::arguments::Arguments;
use super::instance::{Callee, Key};
use super::{Fallible, Frame, Value, error};
use crate::source::Definition;
use crate::types::{Closure, Internal, Slot, Type};

impl Closure {
    /// What its value holds: the defaults, then the captured variables.
    pub(super) fn slots(&self) -> impl Iterator<Item = &Slot> {
        self.defaults.iter().chain(self.captures.iter().flatten())
    }
}

impl Type {
    /// Whether it holds a function, defined inside `owner`, that has taken along a copy of the variable `name`.
    pub(super) fn has_frozen(&self, name: &str, owner: &Definition) -> bool {
        match self {
            Type::Tuple(tuple) => tuple.items.iter().any(|item| item.has_frozen(name, owner)),
            Type::Internal(Internal::Closure(closure)) => {
                let (inner, outer) = (&closure.definition.0, &owner.0);
                let is_inside = Arc::ptr_eq(&inner.file, &outer.file) && outer.range.contains_range(inner.range);
                is_inside && closure.captures.iter().flatten().any(|slot| &*slot.name == name)
                    || closure.slots().any(|slot| slot.ty.has_frozen(name, owner))
            }
            _ => false,
        }
    }
}

fn closure_of(value: &Value) -> Option<&Arc<Closure>> {
    match &value.ty {
        Type::Internal(Internal::Closure(closure)) => Some(closure),
        _ => None,
    }
}

impl Frame<'_> {
    pub(super) fn define(&mut self, function: &ast::StmtFunctionDef) {
        let value = match function.decorator_list.first() {
            Some(decorator) => {
                Err(error("a function inside a kernel takes no decorator").at(decorator.range).help("remove it"))
            }
            None => self.closure(Definition::of_def(&self.definition.0.file, function)),
        };
        let value = self.recover(value).placed(function.name.range);
        self.bind(&function.name, function.name.range, value).unwrap_or_else(|problem| self.record(problem));
    }

    pub(super) fn closure(&mut self, definition: Definition) -> Fallible {
        self.has_closures = true;
        let (mut defaults, mut parts) = (Vec::new(), Vec::new());
        for parameter in definition.0.parameters.iter_non_variadic_params() {
            if let Some(default) = parameter.default() {
                let value = self.expression(default)?;
                let value = self.close(&value)?;
                defaults.push(Slot { name: parameter.name().as_str().into(), ty: value.ty });
                parts.extend(value.parts);
            }
        }
        let closure = Closure { definition, scope: self.scope.clone(), defaults, captures: None };
        Ok(Value::new(Internal::Closure(Arc::new(closure)), parts))
    }

    /// A value that can leave this function: any inner function in it takes its enclosing variables along.
    pub(super) fn close(&mut self, value: &Value) -> Fallible {
        self.close_within(value, &mut Vec::new())
    }

    fn close_within(&mut self, value: &Value, open: &mut Vec<Definition>) -> Fallible {
        if let Type::Tuple(tuple) = &value.ty {
            let items: Vec<Value> = value.spread().iter().map(|item| self.close_within(item, open)).try_collect()?;
            let closed = Value::named_tuple(items, tuple.class.clone());
            return Ok(value.with(closed.ty, &closed.parts));
        }
        match closure_of(value).filter(|closure| closure.captures.is_none()) {
            Some(closure) if !closure.definition.names().nonlocal.is_empty() => {
                let message = "a function that uses `nonlocal` can be called only by the function that defines it";
                Err(error(message).at(value.at).help("return the new value instead"))
            }
            Some(closure) => self.capture(value, closure, open),
            None => Ok(value.clone()),
        }
    }

    fn capture(&mut self, value: &Value, closure: &Closure, open: &mut Vec<Definition>) -> Fallible {
        if open.contains(&closure.definition) {
            return Err(
                error("functions inside a kernel cannot call each other in a cycle").help("define them outside it")
            );
        }
        open.push(closure.definition.clone());
        let (mut captures, mut parts) = (Vec::new(), value.parts.clone());
        for name in &closure.definition.names().free {
            let Some(binding) = self.binding(name) else {
                if self.definition.names().bound.contains(name) {
                    let inner = closure.definition.name();
                    return Err(error(format!("{inner} uses `{name}`, which is not assigned yet")).at(value.at));
                }
                continue;
            };
            let held = binding.read(|| format!("`{name}`"))?;
            // Its own name is bound afresh inside it.
            if &**name != closure.definition.name()
                || closure_of(&held).is_none_or(|it| it.definition != closure.definition)
            {
                let held = self.close_within(&held, open)?;
                let nonlocal = &closure.definition.names().nonlocal;
                if let Some(changed) = nonlocal.iter().find(|it| held.ty.has_frozen(it, &self.definition)) {
                    let message = format!("`{name}` reads `{changed}`, which its caller changes with `nonlocal`");
                    return Err(error(message).at(value.at).help("pass the value as an argument"));
                }
                captures.push(Slot { name: name.clone(), ty: held.ty });
                parts.extend(held.parts);
            }
        }
        open.pop();
        let closed = Closure { captures: Some(captures), ..closure.clone() };
        Ok(value.with(Internal::Closure(Arc::new(closed)), &parts))
    }

    pub(super) fn call_closure(&mut self, callee: &Value, arguments: Arguments) -> Fallible {
        let callee = match closure_of(callee).filter(|closure| closure.captures.is_none()) {
            Some(closure) => self.capture(callee, closure, &mut Vec::new())?,
            None => callee.clone(),
        };
        let Some(closure) = closure_of(&callee).cloned() else { return Err(error("this cannot be called")) };
        let defaults = callee.split(closure.defaults.iter().map(|slot| &slot.ty));
        let parameters = closure.definition.parameters();
        let mut values = vec![callee.clone()];
        for (value, parameter) in arguments.bind(closure.definition.name(), &parameters)?.into_iter().zip(&parameters) {
            let default = || {
                closure.defaults.iter().position(|slot| &*slot.name == parameter.name).map(|at| defaults[at].clone())
            };
            values.push(self.close(&value.or_else(default).unwrap_or_else(Value::none))?);
        }
        let arguments = values.iter().map(|value| value.ty.clone()).collect();
        let callee = Callee::Closure(closure.clone());
        let key = Key { callee, options: self.inherited_options(), arguments, returns: None, constants: Vec::new() };
        let result = self.invoke(key, &values)?;
        let nonlocal = &closure.definition.names().nonlocal;
        if nonlocal.is_empty() {
            return Ok(result);
        }
        let mut results = result.spread().into_iter();
        let result = results.next().unwrap_or_else(Value::none);
        nonlocal
            .iter()
            .zip(results)
            .try_for_each(|(name, value)| self.bind(name, self.here, value.placed(self.here)))?;
        Ok(result)
    }

    /// At the start of an inner function, binds what it captured.
    pub(super) fn open(&mut self, own: &Value, closure: &Closure) {
        if !self.definition.names().bound.contains(closure.definition.name()) {
            self.set(closure.definition.name(), own.clone());
        }
        let held = own.split(closure.slots().map(|slot| &slot.ty));
        closure.slots().zip(held).skip(closure.defaults.len()).for_each(|(slot, value)| self.set(&slot.name, value));
    }

    /// At the end of an inner function, its result and then the variables that it declares `nonlocal`.
    pub(super) fn with_nonlocals(&mut self, result: Value) -> Fallible {
        let definition = self.definition.clone();
        if definition.names().nonlocal.is_empty() {
            return Ok(result);
        }
        let mut items = vec![result];
        for name in &definition.names().nonlocal {
            let help = "it is a constant from the host: keep the state in an array";
            let binding = self.binding(name).ok_or_else(|| error(format!("`{name}` cannot be changed")).help(help))?;
            items.push(self.close(&binding.read(|| format!("`{name}`"))?)?);
        }
        Ok(Value::tuple(items))
    }
}
