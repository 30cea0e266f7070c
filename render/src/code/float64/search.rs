//! Follows float64 back from where it meets float32, through variables and calls, to where it starts.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;

use super::flow::{Flow, Place};
use super::{Cause, Kind};
use crate::code::typing::{Function, Rule, Step};

/// A value, by its function's position and its place there.
type Node = (usize, Place);

/// Why a value is float64.
enum Origin {
    Here(Kind),
    /// The user asked for it by name.
    Meant,
    /// `computed` says that the value is more than a copy of one of these.
    From {
        inputs: Vec<Node>,
        computed: bool,
    },
}

/// One for each place to fix, in the order of the source. What is float64 only as a consequence is left out.
pub(crate) fn causes(functions: &[Function]) -> Vec<Cause> {
    let meetings = nodes(functions, |steps, at| matches!(steps[at].rule, Rule::Float64 { .. }));
    let stores = nodes(functions, |steps, at| match &steps[at].rule {
        Rule::Cast { from } => is_wide(from) && is_narrow(&steps[at].ty),
        _ => false,
    });
    if meetings.is_empty() && stores.is_empty() {
        return Vec::new();
    }
    let graph = Graph::new(functions);
    let harmless = nodes(functions, is_compared);
    let harmless: HashSet<_> = harmless.into_iter().filter(|node| graph.is_exact_in_float32(node)).collect();
    let meetings = meetings.into_iter().filter(|node| !harmless.contains(node)).collect_vec();

    let mut origins = HashMap::new();
    let mut users: HashMap<Node, Vec<Node>> = HashMap::new();
    reach(meetings.iter().chain(&stores).cloned(), |node| {
        let inputs = inputs(origins.entry(node.clone()).or_insert_with(|| graph.origin(node))).to_vec();
        inputs.iter().for_each(|input| users.entry(input.clone()).or_default().push(node.clone()));
        inputs
    });
    let downstream = |is_start: fn(&Origin) -> bool| {
        let starts = origins.iter().filter(|(_, origin)| is_start(origin)).map(|(node, _)| node.clone());
        reach(starts, |node| users.get(node).cloned().unwrap_or_default())
    };
    let computed = downstream(|it| matches!(it, Origin::From { computed: true, .. } | Origin::Here(Kind::Division)));
    // What has float64 data in it stays float64, whatever is done to the literals beside it.
    let of_data = downstream(|it| matches!(it, Origin::Meant | Origin::Here(Kind::Array)));
    let wasted = stores.into_iter().filter(|node| computed.contains(node) && !of_data.contains(node));
    let blamed = reach(meetings.into_iter().chain(wasted), |node| {
        let matters = |input: &&Node| of_data.contains(input) == of_data.contains(node);
        inputs(&origins[node]).iter().filter(matters).cloned().collect()
    });
    let causes = blamed.iter().filter_map(|node| match origins[node] {
        Origin::Here(kind) => graph.cause(node, kind),
        _ => None,
    });
    causes.sorted_by_key(|cause| (cause.function, cause.range.start, cause.range.end)).collect()
}

fn nodes(functions: &[Function], wanted: impl Fn(&[Step], usize) -> bool) -> Vec<Node> {
    let all = functions.iter().enumerate().flat_map(|(at, it)| (0..it.steps.len()).map(move |step| (at, step)));
    let found = all.filter(|&(at, step)| wanted(&functions[at].steps, step));
    found.map(|(at, step)| (at, functions[at].steps[step].range.clone())).collect()
}

/// Whether a step is float64 meeting float32 in a comparison.
fn is_compared(steps: &[Step], at: usize) -> bool {
    matches!(steps[at].rule, Rule::Float64 { .. })
        && steps[at..].iter().find(|step| step.is_expression()).is_some_and(|step| step.ty == "bool")
}

fn inputs(origin: &Origin) -> &[Node] {
    match origin {
        Origin::From { inputs, .. } => inputs,
        _ => &[],
    }
}

fn reach(starts: impl IntoIterator<Item = Node>, mut next: impl FnMut(&Node) -> Vec<Node>) -> HashSet<Node> {
    let (mut seen, mut pending) = (HashSet::new(), Vec::from_iter(starts));
    while let Some(node) = pending.pop() {
        if seen.insert(node.clone()) {
            pending.extend(next(&node));
        }
    }
    seen
}

struct Graph<'a> {
    functions: &'a [Function],
    flows: Vec<Flow>,
    /// The step that typed each expression and parameter.
    steps: HashMap<Node, &'a Step>,
    /// The numbers that are known when the kernel is compiled.
    constants: HashSet<Node>,
    callees: HashMap<Node, usize>,
}

impl<'a> Graph<'a> {
    fn new(functions: &'a [Function]) -> Graph<'a> {
        let flows = functions.iter().map(Flow::of).collect_vec();
        let (mut steps, mut constants, mut callees) = (HashMap::new(), HashSet::new(), HashMap::new());
        for (at, function) in functions.iter().enumerate() {
            let expressions = function.steps.iter().filter(|step| step.is_expression());
            for step in function.parameter_steps().iter().chain(expressions) {
                let node = (at, step.range.clone());
                // An unrolled loop may give one place several types.
                let known: &mut &Step = steps.entry(node.clone()).or_insert(step);
                if is_wide(&step.ty) && !is_wide(&known.ty) {
                    *known = step;
                }
                let operands = flows[at].inputs(&step.range);
                let is_constant = match &step.rule {
                    Rule::Literal | Rule::Captured => is_scalar(&step.ty),
                    Rule::Builtin { name, .. } if !name.starts_with("cuda.") && !operands.is_empty() => {
                        operands.iter().all(|operand| constants.contains(&(at, operand.clone())))
                    }
                    Rule::Call { name, arguments } => {
                        let takes = |it: &Function| it.parameters.iter().map(|(_, ty)| ty).eq(arguments.iter());
                        let callee = functions.iter().position(|it| it.name == *name && takes(it));
                        callees.extend(callee.map(|callee| (node.clone(), callee)));
                        false
                    }
                    _ => false,
                };
                constants.extend(is_constant.then_some(node));
            }
        }
        Graph { functions, flows, steps, constants, callees }
    }

    fn text(&self, (at, place): &Node) -> &str {
        self.functions[*at].source.get(place.clone()).unwrap_or_default()
    }

    fn ty(&self, node: &Node) -> Option<&str> {
        self.steps.get(node).map(|step| step.ty.as_str())
    }

    fn operands(&self, (at, place): &Node) -> Vec<Node> {
        self.flows[*at].inputs(place).iter().map(|input| (*at, input.clone())).collect()
    }

    /// The optimiser compares a float32 with such a constant in float32.
    fn is_exact_in_float32(&self, node: &Node) -> bool {
        let is_exact = self.text(node).parse::<f64>().is_ok_and(|value| f64::from(value as f32) == value);
        self.constants.contains(node) && (is_exact || self.ty(node).is_some_and(is_integer))
    }

    fn origin(&self, node: &Node) -> Origin {
        let Some(step) = self.steps.get(node) else {
            // A tuple or a `:=` has no step of its own.
            return Origin::From { inputs: self.of_type(self.operands(node), is_wide), computed: false };
        };
        let (operands, is_constant) = (self.operands(node), self.constants.contains(node));
        let own = if is_scalar(&step.ty) { Kind::Value } else { Kind::Array };
        let (inputs, computed) = match &step.rule {
            // An integer is rightly an integer where it is made, so it is converted where it is used.
            _ if is_integer(&step.ty) => return Origin::Here(Kind::Integer),
            Rule::Literal => return Origin::Here(Kind::Literal),
            Rule::Builtin { .. } | Rule::Call { .. } if is_cast_to_float64(self.text(node)) => return Origin::Meant,
            _ if is_constant => return Origin::Here(Kind::Value),
            Rule::Assign(_) => match self.arguments(node) {
                arguments if arguments.is_empty() && own == Kind::Value => return Origin::Here(Kind::Argument),
                arguments => (arguments, false),
            },
            Rule::Call { .. } => {
                let results = |&at: &usize| self.flows[at].results.iter().map(move |place| (at, place.clone()));
                (self.callees.get(node).into_iter().flat_map(results).collect(), false)
            }
            Rule::Builtin { name, arguments }
                if name == "operator.truediv" && arguments.iter().all(|ty| is_whole(ty)) =>
            {
                return Origin::Here(Kind::Division);
            }
            Rule::Builtin { arguments, .. } if !arguments.iter().all(|ty| is_scalar(ty)) => {
                (self.of_type(operands, is_wide), false)
            }
            // An integer that is not cast, such as an exponent, does no harm beside a float.
            Rule::Builtin { arguments, .. }
                if arguments.iter().any(|ty| is_whole(ty)) && arguments.iter().any(|ty| is_wide(ty)) =>
            {
                (self.of_type(operands, is_wide), true)
            }
            Rule::Builtin { .. } => (operands, true),
            _ => (operands, false),
        };
        let is_widened = inputs.iter().any(|input| self.ty(input).is_some_and(is_narrow));
        match self.of_type(inputs, |ty| is_wide(ty) || is_integer(ty)) {
            inputs if inputs.is_empty() => Origin::Here(own),
            inputs => Origin::From { inputs, computed: computed || is_widened },
        }
    }

    /// Keeps those with no step of their own too.
    fn of_type(&self, mut nodes: Vec<Node>, wanted: impl Fn(&str) -> bool) -> Vec<Node> {
        nodes.retain(|node| self.ty(node).is_none_or(&wanted));
        nodes
    }

    /// What the calls of a function give for one of its parameters.
    fn arguments(&self, (at, place): &Node) -> Vec<Node> {
        let position = self.functions[*at].parameter_steps().iter().position(|step| step.range == *place);
        let calls = self.callees.iter().filter(|&(_, callee)| callee == at);
        calls.filter_map(|(call, _)| self.operands(call).into_iter().nth(position?)).collect()
    }

    fn cause(&self, node: &Node, kind: Kind) -> Option<Cause> {
        let wraps = match kind {
            Kind::Argument | Kind::Array => Vec::new(),
            Kind::Division => self.operands(node).into_iter().map(|(_, place)| place).collect(),
            Kind::Literal | Kind::Integer | Kind::Value => vec![node.1.clone()],
        };
        Some(Cause { function: node.0, range: node.1.clone(), ty: self.ty(node)?.into(), kind, wraps })
    }
}

/// Also true of an array or a tuple that holds such numbers.
fn is_wide(ty: &str) -> bool {
    !ty.starts_with("type ") && (ty.contains("float64") || ty.contains("complex128"))
}

fn is_narrow(ty: &str) -> bool {
    matches!(ty, "float16" | "float32" | "complex64")
}

/// Those too large for a float32 to hold.
fn is_integer(ty: &str) -> bool {
    matches!(ty, "int32" | "int64" | "uint32" | "uint64")
}

fn is_whole(ty: &str) -> bool {
    is_integer(ty) || matches!(ty, "bool" | "int8" | "int16" | "uint8" | "uint16")
}

fn is_scalar(ty: &str) -> bool {
    is_whole(ty) || is_narrow(ty) || matches!(ty, "float64" | "complex128")
}

fn is_cast_to_float64(text: &str) -> bool {
    let callee = text.split_once('(').filter(|_| text.ends_with(')')).and_then(|(callee, _)| callee.rsplit('.').next());
    matches!(callee, Some("float64" | "double" | "complex128"))
}
