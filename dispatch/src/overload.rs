//! Choosing among a kernel's declared signatures.

use itertools::Itertools;
use warpbook_compiler::{Signature, Type};

use crate::{Error, Result};

const MAX_SIGNATURES_SHOWN: usize = 8;

/// The signature that the arguments convert to most cheaply. As in Numba, a tie is an error at a launch.
pub fn choose_signature<'a>(name: &str, declared: &'a [Signature], arguments: &[Type]) -> Result<&'a Signature> {
    let rated = declared.iter().filter_map(|signature| Some((signature.rating(arguments)?, signature)));
    let best = rated.min_set_by_key(|(rating, _)| *rating);
    let call = || format!("{name}({})", arguments.iter().format(", "));
    match best.as_slice() {
        [(_, only)] => Ok(only),
        [] => {
            let shown = declared.iter().take(MAX_SIGNATURES_SHOWN);
            let reasons = shown.map(|signature| format!("\n  {signature}: {}", objection(signature, arguments)));
            Err(Error::Argument(format!("No matching definition for {}. It declares:{}", call(), reasons.format(""))))
        }
        tied => {
            let tied = tied.iter().take(MAX_SIGNATURES_SHOWN).map(|(_, signature)| signature).format("\n  ");
            Err(Error::Argument(format!("Ambiguous overloading for {}. These fit equally well:\n  {tied}", call())))
        }
    }
}

fn objection(signature: &Signature, arguments: &[Type]) -> String {
    let mut pairs = (1..).zip(arguments.iter().zip(&signature.arguments));
    match pairs.find(|(_, (given, wanted))| given.conversion(wanted).is_none()) {
        Some((position, (given, wanted))) if arguments.len() == signature.arguments.len() => {
            format!("argument {position} is {given}, not {wanted}")
        }
        _ => format!("the number of arguments is {}, not {}", arguments.len(), signature.arguments.len()),
    }
}
