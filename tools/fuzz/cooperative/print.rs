//! Writes a cooperative kernel as Rust.

use super::draw::draw;
use super::tree::{Collective, Condition, INPUT_WORDS, Level, Statement, Value};
use crate::generator::{Program, Usage};

/// Accesses go through functions, so that a run which keeps them has calls with effects between its barriers.
const HELPER: &str = "#[device]
fn stir(a: u32, b: u32) -> u32 { (a ^ a >> 13).wrapping_mul(0x9E37_79B1).wrapping_add(b) }
#[device]
fn look_up(input: &[u32], at: usize) -> u32 { input[input[at] as usize] }
#[device]
fn record(records: &mut Global<u32>, own: usize, x: u32) { records[own] = stir(records[own], x); }
#[device]
fn put(tile: &mut Shared<[u32; THREADS]>, rank: usize, x: u32) { tile[rank] = x; }
#[device]
fn add_to(sum: &Atomic<u32>, x: u32) { sum.fetch_add(x); }
";

const START: &str = "    let rank = block::rank();
    let own = get_group_id(0) * block::size() + rank;
    let (mut v0, mut v1, mut v2, mut v3) = (stir(rank as u32, 1), rank as u32, 2_u32, 3_u32);
";

const SHARED: &str =
    "    let (mut block_tile, mut warp_tile) = (shared!([u32; THREADS]), shared!([u32; THREADS]));
    let shared_sum = shared!(Atomic<u32>);
    (block_tile[rank], warp_tile[rank]) = (rank as u32, rank as u32);
    shared_sum.store(0);
    barrier!();
";

#[derive(Default)]
struct Printer {
    text: String,
    usage: Usage,
    loops: usize,
    uses_shared_memory: bool,
}

pub fn program(seed: u64) -> Program {
    let (kernel, mut printer) = (draw(seed), Printer::default());
    printer.statements(&kernel.body, 1);
    let text = format!(
        "const THREADS: usize = {};\n{HELPER}\n#[kernel]\n\
         pub fn entry(input: &[u32], records: &mut Global<u32>, counters: &[Atomic<u32>]) {{\n{START}{}{}}}\n",
        kernel.block[0] * kernel.block[1],
        if printer.uses_shared_memory { SHARED } else { "" },
        printer.text,
    );
    Program { seed, text, is_transcendental: false, usage: printer.usage }
}

fn value(of: &Value) -> String {
    match of {
        Value::Constant(constant) => format!("{constant}_u32"),
        Value::Variable(variable) => format!("v{variable}"),
        Value::Iteration(depth) => format!("k{depth}"),
        Value::Phase { depth, offset, period } => format!("((k{depth} + {offset}) % {period})"),
        Value::Group => "(get_group_id(0) as u32)".into(),
        Value::Length => "(input.len() as u32)".into(),
        Value::WarpIndex => "(warp::index() as u32)".into(),
        Value::Rank => "(rank as u32)".into(),
        Value::GlobalIdOver(divisor) => format!("((get_global_id(0) / {divisor}) as u32)"),
        Value::Input(index) => format!("look_up(input, {} as usize % {INPUT_WORDS})", value(index)),
        Value::Mix(a, b) => format!("stir({}, {})", value(a), value(b)),
    }
}

fn collective(level: Level, collective: Collective, x: &str) -> String {
    let (of, count, last) = match level {
        Level::Block => ("block", format!("block::count({x} % 2 == 1) as u32"), "block::max(rank)"),
        _ => ("warp", format!("warp::ballot({x} % 2 == 1).count_ones()"), "warp::active().ilog2() as usize"),
    };
    match collective {
        Collective::Sum => format!("{of}::sum({x})"),
        Collective::Min => format!("{of}::min({x})"),
        Collective::Reduce => format!("{of}::reduce({x}, stir)"),
        Collective::Scan => format!("{of}::inclusive_scan({x}, stir)"),
        Collective::ExclusiveSum => format!("{of}::exclusive_sum({x})"),
        Collective::CountOdd => count,
        Collective::AllOdd => format!("{of}::all({x} % 2 == 1) as u32"),
        Collective::Leader => format!("{of}::leader() as u32"),
        Collective::FromLeader => format!("{of}::broadcast({x}, {of}::leader())"),
        Collective::FromLast => format!("{of}::broadcast({x}, {last})"),
    }
}

impl Printer {
    fn statements(&mut self, statements: &[Statement], depth: usize) {
        for statement in statements {
            self.text += &"    ".repeat(depth);
            let construct = self.statement(statement, depth);
            *self.usage.entry(construct).or_default() += 1;
            self.text += "\n";
        }
    }

    fn braces(&mut self, head: &str, body: &[Statement], depth: usize) {
        self.text += &format!("{head} {{\n");
        self.statements(body, depth + 1);
        self.text += &format!("{}}}", "    ".repeat(depth));
    }

    /// Returns the construct's name.
    fn statement(&mut self, statement: &Statement, depth: usize) -> &'static str {
        let (construct, line) = match statement {
            Statement::Set { variable, value: it } => {
                ("together: assignment", format!("v{variable} = {};", value(it)))
            }
            Statement::Record(it) => ("together: store", format!("record(records, own, {});", value(it))),
            Statement::Count { counter, value: it } => {
                let method = ["fetch_add", "fetch_max", "fetch_xor"][*counter];
                ("together: global atomic", format!("counters[{counter}].{method}({});", value(it)))
            }
            Statement::Collect { level, collective: which, variable, value: it } => {
                let construct = if *level == Level::Block { "together: block::" } else { "together: warp::" };
                (construct, format!("v{variable} = {};", collective(*level, *which, &value(it))))
            }
            Statement::Exchange { level, variable, value: it, distance } => {
                let (construct, tile, wait, other) = match level {
                    Level::Block => (
                        "shared: barrier",
                        "block_tile",
                        "barrier!()",
                        format!("(rank + {distance}) % THREADS"),
                    ),
                    _ => {
                        let other =
                            format!("rank - warp::lane() + (warp::lane() + {distance}) % warp::lanes()");
                        ("shared: warp barrier", "warp_tile", "warp_barrier!()", other)
                    }
                };
                (
                    construct,
                    format!(
                        "put(&mut {tile}, rank, {}); {wait}; v{variable} = {tile}[{other}]; {wait};",
                        value(it)
                    ),
                )
            }
            Statement::Publish(it) => {
                ("shared: store before a return", format!("block_tile[rank] = {};", value(it)))
            }
            Statement::Sort => ("shared: sort", "block::sort(&mut block_tile[..], |x| *x);".into()),
            Statement::AddToShared(it) => ("shared: atomic", format!("add_to(&shared_sum, {});", value(it))),
            Statement::ReadShared { variable } => {
                ("shared: atomic load", format!("barrier!(); v{variable} = shared_sum.load(); barrier!();"))
            }
            Statement::If { condition, then, otherwise, is_negated } => {
                let condition = match condition {
                    Condition::Divides(divisor, it) => format!("{} % {divisor} == 0", value(it)),
                    Condition::Below(it, limit) => format!("{} < {limit}", value(it)),
                };
                let (condition, first, second) = if *is_negated {
                    (format!("!({condition})"), otherwise, then)
                } else {
                    (condition, then, otherwise)
                };
                self.braces(&format!("if {condition}"), first, depth);
                if !second.is_empty() {
                    self.braces(" else", second, depth);
                }
                ("together: if", String::new())
            }
            Statement::Loop { trips, limit, body } => {
                let head = format!("'l{0}: for k{0} in 0..{1} % {limit}", self.loops, value(trips));
                self.loops += 1;
                self.braces(&head, body, depth);
                self.loops -= 1;
                ("together: loop", String::new())
            }
            Statement::Break { depth } => ("together: break", format!("break 'l{depth};")),
            Statement::Continue { depth } => ("together: continue", format!("continue 'l{depth};")),
            Statement::Return => ("together: return", "return;".into()),
        };
        self.uses_shared_memory |= construct.starts_with("shared");
        self.text += &line;
        construct
    }
}
