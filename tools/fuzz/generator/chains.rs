//! Iterator chains whose closures have state, so that every call affects the result, even if its item is
//! unused.

use super::calls::Parameter;
use super::types::{Type, U64, USIZE};
use super::{Generator, braces};

/// A chain of `u64` items, as far as it has been written.
#[derive(Default)]
struct Chain {
    text: String,
    /// The variables that its closures change.
    states: Vec<String>,
    adapters: Vec<&'static str>,
}

impl Chain {
    /// Whether the adapter may be appended. The kernel language refuses a closure with state in a few unusual
    /// chains.
    fn can_take(&self, adapter: &str) -> bool {
        let has = |name| self.adapters.contains(&name);
        match adapter {
            "rev" => !has("rev"),
            "skip" => !(has("step_by") && (has("zip") || has("rev"))),
            _ => true,
        }
    }
}

impl Generator {
    /// A function that runs a chain, and gives its result mixed with the closures' states.
    pub fn stateful_chain(&mut self) -> String {
        let name = self.name("chain");
        let (chain, consumer) = self.scoped(|this| {
            ["a", "b"].into_iter().for_each(|parameter| this.scope.declare(parameter, &USIZE, false));
            let mut chain = this.mapped_source();
            for _ in 0..1 + this.random.below(4) {
                this.extend(&mut chain);
            }
            let consumer = this.consumer(&mut chain);
            (chain, consumer)
        });
        let mut lines = Vec::from_iter(chain.states.iter().map(|state| format!("let mut {state} = seed;")));
        lines.push(format!("let result = {consumer};"));
        lines.push(chain.states.iter().fold("result".into(), |all, state| format!("mix({all}, {state})")));
        let parameters = [USIZE, USIZE, U64].map(Parameter::Value).into();
        self.offer("closure with state in a chain", format!("{name}($, $, $)"), parameters, &U64);
        format!("#[device]\nfn {name}(a: usize, b: usize, seed: u64) -> u64 {}", braces(&lines))
    }

    /// The same with adapters that keep a state, on an iterator that is first advanced by hand.
    pub fn resumed_chain(&mut self) -> String {
        let name = self.name("resumed");
        let (states, lines) = self.scoped(|this| {
            ["a", "b"].into_iter().for_each(|parameter| this.scope.declare(parameter, &USIZE, false));
            let mut chain = this.mapped_source();
            (0..1 + this.random.below(3)).for_each(|_| this.extend_with_state(&mut chain));
            let mut lines =
                vec![format!("let mut items = {};", std::mem::replace(&mut chain.text, "items".into()))];
            let advance = match this.random.below(4) {
                0 => "items.next().unwrap_or(2)".into(),
                1 => format!("items.nth({}).unwrap_or(2)", this.small(3)),
                2 => format!("items.by_ref().take({}).fold(2, mix)", this.small(3)),
                _ => format!("items.find(|&item| ({}) % 3 == 0).unwrap_or(2)", this.step(&mut chain, "item")),
            };
            lines.push(format!("let first = {advance};"));
            if this.chance(40) {
                this.note("flat_map");
                chain.text += ".flat_map(|item| (0..item % 3).map(move |part| item ^ part))";
            }
            lines.push(format!("let result = mix(first, {});", this.consumer(&mut chain)));
            (chain.states, lines)
        });
        let declarations = states.iter().map(|state| format!("let mut {state} = seed;"));
        let result = states.iter().fold("result".into(), |all, state| format!("mix({all}, {state})"));
        // The closures borrow the states for as long as the iterator lives.
        let run = format!("let result = {};", braces(&[lines, vec!["result".into()]].concat()));
        let parameters = [USIZE, USIZE, U64].map(Parameter::Value).into();
        self.offer("iterator that is resumed", format!("{name}($, $, $)"), parameters, &U64);
        let lines = Vec::from_iter(declarations.chain([run, result]));
        format!("#[device]\nfn {name}(a: usize, b: usize, seed: u64) -> u64 {}", braces(&lines))
    }

    fn extend_with_state(&mut self, chain: &mut Chain) {
        let adapters =
            ["chain", "take_while", "skip_while", "filter", "scan", "skip", "take", "step_by", "enumerate"];
        let adapter = self.random.pick(&adapters);
        self.note(adapter);
        let call = match adapter {
            "chain" => {
                let other = self.mapped_source();
                chain.states.extend(other.states);
                format!(".chain({})", other.text)
            }
            "scan" => ".scan(1, |total, item| { *total = mix(*total, item); Some(*total) })".into(),
            "skip" | "take" => format!(".{adapter}({})", self.small(5)),
            "step_by" => format!(".step_by({} + 1)", self.small(3)),
            "enumerate" => ".enumerate().map(|(i, item)| mix(i as u64, item))".into(),
            _ => format!(".{adapter}(|&item| ({}) % 4 > 0)", self.step(chain, "item")),
        };
        chain.text += &call;
    }

    fn small(&mut self, bound: usize) -> String {
        if self.chance(30) {
            self.random.below(bound).to_string()
        } else {
            format!("{} % {bound}", self.expression(&USIZE, 1))
        }
    }

    /// A block that updates a new state with `item`, a `u64`, and gives a `u64`.
    fn step(&mut self, chain: &mut Chain, item: &str) -> String {
        let state = self.name("state");
        let value = self.scoped(|this| {
            this.scope.declare(&state, &U64, false);
            this.expression(&U64, 1)
        });
        let text = format!("{{ {state} = mix({state}, {item}); {state} ^ {value} }}");
        chain.states.push(state);
        text
    }

    /// Starts a chain from a random source. There is one of each kind that std implements differently.
    fn mapped_source(&mut self) -> Chain {
        let (length, table) = (self.small(7), "[3_u64, 1, 4, 1, 5, 9]");
        let (source, item) = match self.random.below(5) {
            0 => (format!("(0_usize..{length})"), "item as u64"),
            1 => (format!("(1..=({length}) as u8)"), "item as u64"),
            2 => (format!("{table}[..{length}].iter()"), "*item"),
            3 => (format!("{table}[..{length}].chunks(2)"), "item[0]"),
            _ => (format!("{table}.into_iter()"), "item"),
        };
        let mut chain = Chain::default();
        chain.text = format!("{source}.map(|item| {})", self.step(&mut chain, item));
        chain
    }

    fn extend(&mut self, chain: &mut Chain) {
        let adapter = self.random.pick(&["skip", "take", "step_by", "rev", "zip", "enumerate", "map"]);
        if !chain.can_take(adapter) {
            return;
        }
        self.note(adapter);
        let call = match adapter {
            "skip" | "take" => format!(".{adapter}({})", self.small(5)),
            "step_by" => format!(".step_by({} + 1)", self.small(3)),
            "rev" => ".rev()".into(),
            "enumerate" => ".enumerate().map(|(i, item)| mix(i as u64, item))".into(),
            "map" => format!(".map(|item| {})", self.step(chain, "item")),
            _ => {
                let other = self.mapped_source();
                chain.states.extend(other.states);
                format!(".zip({}).map(|(first, second)| mix(first, second))", other.text)
            }
        };
        chain.text += &call;
        chain.adapters.push(adapter);
    }

    fn consumer(&mut self, chain: &mut Chain) -> String {
        if self.chance(25) {
            self.note("filter");
            let keeps = self.step(chain, "*item");
            chain.text += &format!(".filter(|item| ({keeps}) % 3 > 0)");
        }
        let (step, items) = (self.step(chain, "item"), &chain.text);
        let (construct, text) = match self.random.below(8) {
            0 => (
                "for over a chain",
                format!("{{ for item in {items} {{ if ({step}) % 5 == 0 {{ break; }} }} 0 }}"),
            ),
            1 => ("fold", format!("{items}.fold(0, |total, item| mix(total, {step}))")),
            2 => ("reduce", format!("{items}.reduce(|total, item| mix(total, {step})).unwrap_or(1)")),
            3 => ("position", format!("{items}.position(|item| ({step}) % 4 == 0).unwrap_or(9) as u64")),
            4 => ("all", format!("{items}.all(|item| ({step}) % 4 > 0) as u64")),
            5 => ("count", format!("{items}.count() as u64")),
            6 => ("last", format!("{items}.last().unwrap_or(1)")),
            _ => ("max_by_key", format!("{items}.max_by_key(|&item| ({step}) % 4).unwrap_or(1)")),
        };
        self.note(construct);
        text
    }

    /// A function with `a[i] += b`, where both sides change one counter. Rust's order of evaluation depends
    /// on whether the operands' declared types are primitive.
    pub fn assignment_with_effects(&mut self) -> String {
        let (name, number) = (self.name("deposit"), self.number_type());
        let (operator, bound) =
            self.random.pick(&[('+', "AddAssign"), ('-', "SubAssign"), ('*', "MulAssign")]);
        let array = Type::Array(Box::new(number.clone()), 3);
        let (generics, element, borrow) = match self.random.below(3) {
            0 => (format!("<T: Copy + std::ops::{bound}>"), "T".into(), ""),
            1 => (String::new(), number.to_string(), "&"),
            _ => (String::new(), number.to_string(), ""),
        };
        let [left, right] = [(); 2].map(|()| {
            let change = self.scoped(|this| {
                this.scope.declare("counter", &USIZE, false);
                this.expression(&USIZE, 1)
            });
            format!("{{ counter += 1 + {change} % 2; counter % 3 }}")
        });
        let lines = [format!("sums[{left}] {operator}= {borrow}weights[{right}];"), "sums".into()];
        let parameters = [array.clone(), array.clone(), USIZE].map(Parameter::Value).into();
        self.offer("effects on both sides of +=", format!("{name}($, $, $)"), parameters, &array);
        let signature = format!("(mut sums: [{element}; 3], weights: [{element}; 3], mut counter: usize)");
        format!("#[device]\nfn {name}{generics}{signature} -> [{element}; 3] {}", braces(&lines))
    }
}
