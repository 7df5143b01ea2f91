//! Loops. Each ends after a few iterations.

use super::scope::Target;
use super::types::{Type, USIZE};
use super::{Generator, INPUT_NAMES, UNROLLINGS, braces};

/// An iterator, with the pattern that takes its items.
struct Source {
    text: String,
    pattern: String,
    bindings: Vec<(String, Type, bool)>,
    /// False for an array or a reference, which still needs `into_iter`.
    is_iterator: bool,
    /// Whether it knows its length, which `rev` needs after most adapters.
    is_exact: bool,
    can_reverse: bool,
}

impl Generator {
    fn unrolling(&mut self) -> &'static str {
        if !self.chance(20) {
            return "";
        }
        self.note("#[unroll]");
        self.random.pick(&UNROLLINGS)
    }

    fn loop_body(&mut self, label: &str, value: Option<&Type>, depth: u32) -> Vec<String> {
        self.scope.targets.push(Target { label: label.into(), is_loop: true, value: value.cloned() });
        let mut lines = Vec::from_iter(self.chance(35).then(|| self.jump(1)));
        lines.extend(self.lines(depth));
        lines
    }

    /// `while` or `loop`, in a block with its counter.
    pub fn counted_loop(&mut self, value: Option<&Type>, depth: u32) -> String {
        if self.chance(25) {
            return self.loop_with_one_exit(value, depth);
        }
        let (label, counter, limit) = (self.name("'l"), self.name("n"), 1 + self.random.below(5));
        self.scoped(|this| {
            this.scope.declare(&counter, &USIZE, false);
            let mut lines = vec![format!("{counter} += 1;")];
            let head = if value.is_none() && this.chance(60) {
                this.note("while");
                format!("while {counter} < {limit} && {}", this.pure(|this| this.expression(&Type::Bool, 1)))
            } else {
                this.note("loop");
                let value = value.map(|ty| this.pure(|this| this.expression(ty, depth))).unwrap_or_default();
                lines.push(format!("if {counter} > {limit} {{ break {value}; }}"));
                "loop".into()
            };
            lines.extend(this.loop_body(&label, value, depth));
            let whole = format!("{}{label}: {head} {}", this.unrolling(), braces(&lines));
            braces(&[format!("let mut {counter} = 0_usize;"), whole])
        })
    }

    /// A loop whose only exit is at its end. Threads make different numbers of trips, and each uses the
    /// values of its own last trip afterwards.
    fn loop_with_one_exit(&mut self, value: Option<&Type>, depth: u32) -> String {
        self.note("loop with its exit last");
        let (counter, trips) = (self.name("n"), self.pure(|this| this.expression(&USIZE, 1)));
        self.scoped(|this| {
            (this.scope.targets, this.scope.result) = (Vec::new(), None);
            this.scope.declare(&counter, &USIZE, false);
            let mut lines = this.lines(depth);
            let value = value.map(|ty| this.pure(|this| this.expression(ty, depth))).unwrap_or_default();
            lines.extend([format!("{counter} /= 3;"), format!("if {counter} == 0 {{ break {value}; }}")]);
            braces(&[
                format!("let mut {counter}: usize = {trips} % 100;"),
                format!("loop {}", braces(&lines)),
            ])
        })
    }

    pub fn for_loop(&mut self, depth: u32) -> String {
        self.scoped(|this| {
            let mut source = this.source();
            for _ in 0..this.random.below(3) {
                source = this.adapt(source);
            }
            source
                .bindings
                .iter()
                .for_each(|(place, ty, is_mutable)| this.scope.declare(place, ty, *is_mutable));
            let label = this.name("'l");
            let body = this.loop_body(&label, None, depth);
            format!(
                "{}{label}: for {} in {} {}",
                this.unrolling(),
                source.pattern,
                source.text,
                braces(&body)
            )
        })
    }

    /// A random iterator. What it borrows is hidden or made read-only in the current scope.
    fn source(&mut self) -> Source {
        let (name, is_mutable) = (self.name("e"), self.chance(50));
        let Some((place, element)) = self.sequence(is_mutable, None).filter(|_| self.chance(75)) else {
            return self.range(name);
        };
        let (text, referent) = (&place.text, format!("(*{name})"));
        // An input is a reference already.
        let ampersand = if INPUT_NAMES.contains(&text.as_str()) { "" } else { "&" };
        let (construct, text, pattern, bound) = match self.random.below(4) {
            0 if matches!(place.ty, Type::Array(..)) => {
                ("for over an array", text.clone(), name.clone(), name)
            }
            1 if is_mutable => ("for over a slice", format!("(&mut {text})"), name, referent),
            _ if is_mutable => ("iter_mut", format!("{text}.iter_mut()"), name, referent),
            1 => ("for over a slice", format!("({ampersand}{text})"), format!("&{name}"), name),
            2 => ("iter", format!("{text}.iter()"), format!("&{name}"), name),
            _ => ("iter", format!("{text}.iter()"), name, referent),
        };
        self.note(construct);
        match construct {
            "for over an array" => {}
            _ if is_mutable => self.scope.hide(&place.variable),
            _ => self.scope.freeze(&place.variable),
        }
        let bindings = vec![(bound, element, is_mutable && construct != "for over an array")];
        Source {
            text,
            pattern,
            bindings,
            is_iterator: construct.starts_with("iter"),
            is_exact: true,
            can_reverse: true,
        }
    }

    fn range(&mut self, name: String) -> Source {
        let (ty, is_inclusive) = (self.integer_type(), self.chance(40));
        self.note(if is_inclusive { "for over an inclusive range" } else { "for over a range" });
        let [a, b] = self.pure(|this| [(); 2].map(|()| this.expression(&ty, 1)));
        let (start, end) = match self.random.below(6) {
            0 => (format!("{ty}::MAX - ({a} & 7)"), format!("{ty}::MAX")),
            1 => (format!("{ty}::MIN"), format!("{ty}::MIN + ({b} & 7)")),
            2 => (format!("0_{ty}"), self.random.below(6).to_string()),
            _ => (format!("{a} % 3"), format!("{b} & 7")),
        };
        let is_exact = ty.bits() <= 16 || !is_inclusive && !matches!(ty, Type::Int("u64" | "i64"));
        let text = format!("({start}..{}{end})", if is_inclusive { "=" } else { "" });
        Source {
            text,
            pattern: name.clone(),
            bindings: vec![(name, ty, false)],
            is_iterator: true,
            is_exact,
            can_reverse: true,
        }
    }

    fn adapt(&mut self, mut source: Source) -> Source {
        if !std::mem::replace(&mut source.is_iterator, true) {
            source.text += ".into_iter()";
        }
        let adapter = self.random.pick(&["rev", "step_by", "enumerate", "zip"]);
        match adapter {
            "rev" if !source.can_reverse => return source,
            "rev" => source.text += ".rev()",
            "step_by" => {
                let step = self.pure(|this| this.expression(&USIZE, 0));
                source.text += &format!(".step_by({step} % 3 + 1)");
            }
            "enumerate" => {
                let name = self.name("i");
                source.text += ".enumerate()";
                source.pattern = format!("({name}, {})", source.pattern);
                source.bindings.push((name, USIZE, false));
            }
            _ => {
                let other = self.source();
                source.text += &format!(".zip({})", other.text);
                source.pattern = format!("({}, {})", source.pattern, other.pattern);
                source.bindings.extend(other.bindings);
                source.is_exact &= other.is_exact;
            }
        }
        self.note(adapter);
        source.can_reverse &= source.is_exact || adapter == "rev";
        source
    }
}
