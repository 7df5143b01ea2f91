//! Writes a well-typed program from a seed.
//!
//! A program is some items and `fn run(ints, singles, doubles) -> [u64; OUTPUTS]`. It always ends, and has
//! one right answer: whatever Rust leaves unspecified, such as the sign of a NaN, is normalised away. An
//! expression never spans lines, so the line of a fault is never in doubt.

mod calls;
mod chains;
mod expressions;
mod items;
mod loops;
mod methods;
mod own_impls;
mod own_macros;
mod patterns;
mod scope;
mod statements;
mod types;
mod wide;

use std::collections::BTreeMap;

use self::calls::Callee;
use self::scope::Scope;
use self::types::{INTEGERS, Type, U64, list};
use crate::batch::OUTPUTS;
use crate::random::Random;

/// What every program may call.
pub const HELPERS: &str = "\
#[device]
pub fn mix(a: u64, b: u64) -> u64 { (a ^ (a >> 29)).wrapping_mul(0x2545_F491_4F6C_DD1D) ^ b }
#[device]
pub fn plain_f32(x: f32) -> f32 { if x.is_nan() { 1234.5 } else { x } }
#[device]
pub fn plain_f64(x: f64) -> f64 { if x.is_nan() { 1234.5 } else { x } }
";

const INPUT_NAMES: [&str; 3] = ["ints", "singles", "doubles"];

const ATTRIBUTES: [&str; 4] =
    ["#[device]", "#[device(inline)]", "#[device(inline = never)]", "#[derive(DeviceType)]"];

/// What may stand before a loop.
pub const UNROLLINGS: [&str; 4] = ["#[unroll] ", "#[unroll(2)] ", "#[unroll(3)] ", "#[unroll(never)] "];

/// The same lines as plain Rust.
pub fn without_attributes(text: &str) -> String {
    ATTRIBUTES.iter().chain(&UNROLLINGS).fold(text.to_owned(), |text, attribute| text.replace(attribute, ""))
}

/// How often each construct was used.
pub type Usage = BTreeMap<&'static str, u64>;

pub struct Program {
    pub seed: u64,
    pub text: String,
    /// It calls a function whose last bits differ between the host's library and ours.
    pub is_transcendental: bool,
    pub usage: Usage,
}

struct Generator {
    random: Random,
    usage: Usage,
    /// The number types that this program favours, so that values get used again.
    numbers: Vec<Type>,
    declared: Vec<Type>,
    /// The struct whose `default` and `clone` are being written.
    unfinished: Option<String>,
    callees: Vec<Callee>,
    scope: Scope,
    names: u32,
    allows_transcendentals: bool,
    is_transcendental: bool,
}

/// `statements` sets the size of the program.
pub fn generate(seed: u64, statements: usize) -> Program {
    let mut random = Random(Random(seed).next());
    let mut numbers: Vec<_> = (0..2).map(|_| Type::Int(random.pick(&INTEGERS))).collect();
    numbers.extend((0..random.below(3)).map(|_| Type::Float(random.pick(&["f32", "f32", "f64"]))));
    let mut generator = Generator {
        allows_transcendentals: random.below(5) == 0,
        random,
        usage: Usage::new(),
        numbers,
        declared: Vec::new(),
        unfinished: None,
        callees: Vec::new(),
        scope: Scope::default(),
        names: 0,
        is_transcendental: false,
    };
    let text = generator.items(statements.div_ceil(3)) + &generator.entry(statements);
    Program { seed, text, is_transcendental: generator.is_transcendental, usage: generator.usage }
}

impl Generator {
    fn note(&mut self, construct: &'static str) {
        *self.usage.entry(construct).or_default() += 1;
    }

    fn chance(&mut self, percent: usize) -> bool {
        self.random.below(100) < percent
    }

    fn name(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    fn entry(&mut self, statements: usize) -> String {
        for (name, element) in INPUT_NAMES.into_iter().zip([U64, Type::Float("f32"), Type::Float("f64")]) {
            self.scope.declare(name, &Type::Slice(Box::new(element)), false);
        }
        self.scope.has_inputs = true;
        let first = self.scope.variables.len();
        let mut lines = vec!["let mut trace = 0_u64;".to_owned()];
        self.scope.has_trace = true;
        for ty in self.numbers.clone() {
            let input = self.input(&ty);
            lines.push(self.bind(&ty, &input));
        }
        let callees = self.callees.clone();
        for i in 0..statements {
            lines.push(self.statement(2));
            if let Some(callee) = callees.iter().rev().nth(i) {
                let call = self.call(callee, 1);
                lines.push(self.bind(&callee.result, &call));
            }
        }
        let mut outputs = vec![Vec::new(); OUTPUTS];
        outputs[0].push("trace".to_owned());
        for (i, variable) in self.scope.variables[first..].iter().enumerate() {
            outputs[1 + i % (OUTPUTS - 1)].push(variable.ty.digest(&variable.place));
        }
        let output = |parts: Vec<String>| parts.into_iter().reduce(|a, b| format!("mix({a}, {b})"));
        lines.push(format!(
            "[{}]",
            list(outputs.into_iter().map(|parts| output(parts).unwrap_or("0".into())))
        ));
        let signature =
            format!("pub fn run(ints: &[u64], singles: &[f32], doubles: &[f64]) -> [u64; {OUTPUTS}]");
        format!("#[device]\n{signature} {}\n", braces(&lines))
    }
}

/// A block, with each of its lines indented.
fn braces(lines: &[String]) -> String {
    let indented: String =
        lines.iter().flat_map(|text| text.lines()).map(|line| format!("    {line}\n")).collect();
    format!("{{\n{indented}}}")
}

fn on_one_line(text: &str) -> String {
    text.lines().map(str::trim).collect::<Vec<_>>().join(" ")
}
