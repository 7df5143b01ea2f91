//! Drops the parameters that a function does not read, and passes in words the integers that `narrow` and `pairs`
//! will remove.
//!
//! ```text
//! f(unread: f32, a: u8, b: u64)    ⇒    f(a: u32, b_low: u32, b_high: u32)
//! ```

use std::mem;

use super::each_body;
use crate::Error;
use crate::back::legalise::rewrite::{Shorthand, reopen, rewrite};
use crate::back::legalise::unused;
use crate::ir::{Builder, Expr, Kernel, Operand, Scalar, Statement, walk};

/// The new place of each old parameter and result, or of its first word.
#[derive(Default)]
struct Places {
    parameters: Vec<Option<u32>>,
    results: Vec<u32>,
}

#[derive(Clone, Copy)]
struct Words {
    splits_wide: bool,
}

impl Words {
    fn types(self, ty: Scalar) -> Vec<Scalar> {
        match ty {
            _ if ty.is_wide() && self.splits_wide => vec![Scalar::U32; 2],
            _ if ty.is_integer() && ty.size() < 4 => vec![Scalar::U32],
            _ => vec![ty],
        }
    }

    /// Appends the words of a type to a list, and gives the place of the first.
    fn add(self, list: &mut Vec<Scalar>, ty: Scalar) -> u32 {
        let first = list.len() as u32;
        list.extend(self.types(ty));
        first
    }

    fn of(self, b: &mut Builder, value: Operand) -> Vec<Operand> {
        match self.types(b.type_of(value))[..] {
            [word] => vec![b.cast(value, word)],
            _ => b.split(value).into(),
        }
    }

    fn read(self, b: &mut Builder, ty: Scalar, first: u32, word: impl Fn(u32) -> Expr) -> Operand {
        let words =
            Vec::from_iter((first..).zip(self.types(ty)).map(|(place, ty)| b.compute(ty, word(place))));
        let whole = if let [low, high] = words[..] { b.join([low, high]) } else { words[0] };
        b.cast(whole, ty)
    }
}

pub fn run(kernel: Kernel, splits_wide: bool) -> Result<Kernel, Error> {
    let (words, mut callees) = (Words { splits_wide }, Vec::new());
    each_body(kernel, |body| {
        let (body, own) = as_callee(unused::run(as_caller(body, &callees, words)), words);
        callees.push(own);
        Ok(body)
    })
}

fn as_caller(body: Kernel, callees: &[Places], words: Words) -> Kernel {
    let (b, body) = reopen(body);
    rewrite(b, body, |b, statement| match statement {
        Statement::Call(mut call) => {
            let places = &callees[call.function.0 as usize].parameters;
            let read = call.arguments.iter().zip(places).filter(|(_, place)| place.is_some());
            call.arguments = read.flat_map(|(&argument, _)| words.of(b, argument)).collect();
            b.keep(Statement::Call(call))
        }
        Statement::Let(value, Expr::Returned(function, old)) => {
            let first = callees[function.0 as usize].results[old as usize];
            Some(words.read(b, b.kernel[value], first, |place| Expr::Returned(function, place)))
        }
        other => b.keep(other),
    })
}

fn as_callee(mut function: Kernel, words: Words) -> (Kernel, Places) {
    let Some(interface) = &mut function.interface else { return (function, Places::default()) };
    let mut is_read = vec![false; interface.parameters.len()];
    walk::each(&function.body, &mut |statement| {
        if let Statement::Let(_, Expr::Parameter(place)) = *statement {
            is_read[place as usize] = true;
        }
    });
    let parameters = mem::take(&mut interface.parameters).into_iter().zip(is_read);
    let results = mem::take(&mut interface.results).into_iter();
    let places = Places {
        parameters: parameters
            .map(|(ty, is_read)| is_read.then(|| words.add(&mut interface.parameters, ty)))
            .collect(),
        results: results.map(|ty| words.add(&mut interface.results, ty)).collect(),
    };
    let (b, body) = reopen(function);
    let function = rewrite(b, body, |b, statement| match statement {
        Statement::Let(value, Expr::Parameter(old)) => {
            Some(words.read(b, b.kernel[value], places.parameters[old as usize]?, Expr::Parameter))
        }
        Statement::SetResult(old, value) => {
            for (place, word) in (places.results[old as usize]..).zip(words.of(b, value)) {
                b.push(Statement::SetResult(place, word));
            }
            None
        }
        other => b.keep(other),
    });
    (function, places)
}
