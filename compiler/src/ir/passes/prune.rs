//! Removes the blocks, parameters and instructions that do nothing. The blocks that stay are in reverse postorder.

use std::mem::take;

use crate::ir::{BlockId, Exit, Function, Instruction, Value};

pub(super) fn run(function: &mut Function) {
    loop {
        decide_branches(function);
        sort_blocks(function);
        forward_parameters(function);
        remove_dead(function);
        join_blocks(function);
        if !decide_branches(function) {
            return sort_blocks(function);
        }
    }
}

/// Makes a jump of each branch that can go one way only. Tells whether there was one.
fn decide_branches(function: &mut Function) -> bool {
    let mut changed = false;
    for block in &mut function.blocks {
        let Exit::Branch(condition, [yes, no]) = block.exit else { continue };
        let known = function.values[condition.index()].constant;
        if known.is_some() || yes == no {
            block.exit = Exit::Jump(if known == Some(0) { no } else { yes }, Vec::new());
            changed = true;
        }
    }
    changed
}

fn sort_blocks(function: &mut Function) {
    let order = function.reverse_postorder();
    let mut rank = vec![BlockId(0); function.blocks.len()];
    (0..).zip(&order).for_each(|(position, block)| rank[block.index()] = BlockId(position));
    function.blocks = order.iter().map(|block| take(&mut function.blocks[block.index()])).collect();
    for target in function.blocks.iter_mut().flat_map(|block| block.exit.successors_mut()) {
        *target = rank[target.index()];
    }
}

/// Where a parameter is only ever given one value, uses that value.
fn forward_parameters(function: &mut Function) {
    fn resolve(same: &mut [Value], mut value: Value) -> Value {
        while same[value.index()] != value {
            same[value.index()] = same[same[value.index()].index()];
            value = same[value.index()];
        }
        value
    }
    let sources = function.predecessors();
    let mut same: Vec<Value> = (0..function.values.len() as u32).map(Value).collect();
    let mut changed = true;
    while take(&mut changed) {
        for (block, sources) in function.blocks.iter().zip(&sources) {
            for (position, &parameter) in block.parameters.iter().enumerate() {
                let given = sources.iter().map(|&source| function.blocks[source].exit.operands()[position]);
                let mut others = given.map(|value| resolve(&mut same, value)).filter(|&value| value != parameter);
                let only = others.next().filter(|&first| others.all(|other| other == first));
                if let Some(only) = only.filter(|_| same[parameter.index()] == parameter) {
                    same[parameter.index()] = only;
                    changed = true;
                }
            }
        }
    }
    function.blocks.iter_mut().flat_map(|block| block.uses_mut()).for_each(|value| *value = resolve(&mut same, *value));
}

fn remove_dead(function: &mut Function) {
    #[derive(Clone, Copy)]
    enum Origin<'a> {
        Constant,
        Parameter { block: usize, position: usize },
        Result(&'a Instruction),
    }
    let sources = function.predecessors();
    let mut origins = vec![Origin::Constant; function.values.len()];
    let mut pending = function.blocks[0].parameters.clone();
    for (index, block) in function.blocks.iter().enumerate() {
        for (position, parameter) in block.parameters.iter().enumerate() {
            origins[parameter.index()] = Origin::Parameter { block: index, position };
        }
        for instruction in &block.instructions {
            instruction.results.iter().for_each(|result| origins[result.index()] = Origin::Result(instruction));
            if function.has_effect(instruction) {
                pending.extend(&instruction.arguments);
            }
        }
        if !matches!(block.exit, Exit::Jump(..)) {
            pending.extend(block.exit.operands());
        }
    }
    let mut live = vec![false; function.values.len()];
    while let Some(value) = pending.pop() {
        match origins[value.index()] {
            _ if std::mem::replace(&mut live[value.index()], true) => {}
            Origin::Constant => {}
            Origin::Result(instruction) => pending.extend(&instruction.arguments),
            Origin::Parameter { block, position } => {
                pending.extend(sources[block].iter().map(|&source| function.blocks[source].exit.operands()[position]));
            }
        }
    }
    for (index, sources) in sources.iter().enumerate() {
        let mut parameters = take(&mut function.blocks[index].parameters);
        for &source in sources {
            if let Exit::Jump(_, arguments) = &mut function.blocks[source].exit {
                let mut kept = parameters.iter().map(|parameter| live[parameter.index()]);
                arguments.retain(|_| kept.next() == Some(true));
            }
        }
        parameters.retain(|parameter| live[parameter.index()]);
        let mut instructions = take(&mut function.blocks[index].instructions);
        instructions.retain(|each| each.results.iter().any(|result| live[result.index()]) || function.has_effect(each));
        let block = &mut function.blocks[index];
        (block.parameters, block.instructions) = (parameters, instructions);
    }
}

/// Appends each block to the only one that jumps to it, and routes edges past empty blocks.
fn join_blocks(function: &mut Function) {
    let sources = function.predecessors();
    let blocks = &mut function.blocks;
    for index in 0..blocks.len() {
        while let Exit::Jump(next, _) = blocks[index].exit
            && sources[next.index()].len() == 1
        {
            let (mut next, block) = (take(&mut blocks[next.index()]), &mut blocks[index]);
            block.instructions.append(&mut next.instructions);
            (block.exit, block.at, block.inlined) = (next.exit, next.at, next.inlined);
        }
    }
    for index in (0..blocks.len()).rev() {
        let mut exit = take(&mut blocks[index].exit);
        for target in exit.successors_mut() {
            let block = &blocks[target.index()];
            if let Exit::Jump(next, arguments) = &block.exit
                && block.instructions.is_empty()
                && block.parameters.is_empty()
                && arguments.is_empty()
            {
                *target = *next;
            }
        }
        blocks[index].exit = exit;
    }
}
