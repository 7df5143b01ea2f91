//! Points-to analysis: finds the regions that each run-time `Address::region` can name.
//!
//! It is inclusion-based and flow-insensitive. A stored region id looks like any other `U32`, so the search
//! goes backwards from the addresses and visits only what flows to them.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::footprint::Footprint;
use crate::ir::{
    Address, Expr, Kernel, Operand, RegionId, Scalar, Space, Statement, ValueId, VariableId, walk,
};

/// The candidates for each value that an address or a call uses as a region.
pub fn analyse(kernel: &Kernel) -> FxHashMap<ValueId, BTreeSet<RegionId>> {
    let mut roots = Vec::new();
    walk::each(&kernel.body, &mut |statement| {
        if let Some(Address { region: Operand::Value(value), .. }) = walk::address(statement) {
            roots.push(*value);
        } else if let Statement::Call(call) = statement {
            roots.extend(call.regions.iter().filter_map(|region| match *region {
                Operand::Value(value) => Some(value),
                Operand::Constant(_) => None,
            }));
        }
    });
    if roots.is_empty() {
        return FxHashMap::default();
    }
    let mut solver = Solver::new(kernel);
    let holders: Vec<_> =
        roots.iter().map(|&root| solver.holder(Place::Operand(Operand::Value(root)))).collect();
    solver.solve();
    roots
        .into_iter()
        .zip(holders)
        .map(|(root, holder)| (root, solver.holders[holder].regions.clone()))
        .collect()
}

/// Something that may hold a region id.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Place {
    Operand(Operand),
    Variable(VariableId),
    Memory(RegionId, Footprint),
}

/// A constraint that fires for each region that is added to a holder's points-to set.
#[derive(Clone, Copy)]
enum Consequence {
    /// Add the region to this holder's set too.
    Copy(usize),
    /// This holder is loaded from the region, so it gains whatever is stored at those offsets.
    Load(usize, Footprint),
    /// This operand is stored into the region, so it flows to the loads from those offsets.
    Store(Operand, Footprint),
}

#[derive(Default)]
struct Holder {
    regions: BTreeSet<RegionId>,
    consequences: Vec<Consequence>,
}

#[derive(Clone, Default)]
struct Traffic {
    stores: Vec<(Operand, Footprint)>,
    cells: Vec<(usize, Footprint)>,
}

struct Solver<'a> {
    kernel: &'a Kernel,
    definitions: Vec<Option<&'a Expr>>,
    assignments: Vec<Vec<Operand>>,
    traffic: Vec<Traffic>,
    numbers: FxHashMap<Place, usize>,
    holders: Vec<Holder>,
    unexplored: Vec<(usize, Place)>,
    pending: Vec<(Consequence, RegionId)>,
}

impl<'a> Solver<'a> {
    fn new(kernel: &'a Kernel) -> Self {
        let mut solver = Self {
            kernel,
            definitions: vec![None; kernel.values.len()],
            assignments: vec![Vec::new(); kernel.variables.len()],
            traffic: vec![Traffic::default(); kernel.regions.len()],
            numbers: FxHashMap::default(),
            holders: Vec::new(),
            unexplored: Vec::new(),
            pending: Vec::new(),
        };
        walk::each(&kernel.body, &mut |statement| match statement {
            Statement::Let(value, expr) => solver.definitions[value.0 as usize] = Some(expr),
            Statement::Set(variable, operand) if kernel[*variable] == Scalar::U32 => {
                solver.assignments[variable.0 as usize].push(*operand);
            }
            Statement::Store(address, operand, _) if kernel.type_of(*operand) == Scalar::U32 => {
                let store = Consequence::Store(*operand, Footprint::of(address));
                match address.known_region() {
                    Some(region) => solver.pending.push((store, region)),
                    None => solver.watch(Place::Operand(address.region), store),
                }
            }
            _ => {}
        });
        solver
    }

    fn holder(&mut self, place: Place) -> usize {
        *self.numbers.entry(place).or_insert_with(|| {
            self.unexplored.push((self.holders.len(), place));
            self.holders.push(Holder::default());
            self.holders.len() - 1
        })
    }

    fn watch(&mut self, place: Place, consequence: Consequence) {
        let holder = self.holder(place);
        let holder = &mut self.holders[holder];
        holder.consequences.push(consequence);
        self.pending.extend(holder.regions.iter().map(|&region| (consequence, region)));
    }

    fn solve(&mut self) {
        loop {
            if let Some((consequence, region)) = self.pending.pop() {
                self.follow(consequence, region);
            } else if let Some((holder, place)) = self.unexplored.pop() {
                self.explore(holder, place);
            } else {
                return;
            }
        }
    }

    /// Connects a holder to everything that flows into it.
    fn explore(&mut self, holder: usize, place: Place) {
        let copy = Consequence::Copy(holder);
        let sources = match place {
            Place::Operand(Operand::Constant(constant)) => {
                if constant.bits < self.kernel.regions.len() as u64 {
                    self.pending.push((copy, RegionId(constant.bits as u32)));
                }
                return;
            }
            Place::Operand(Operand::Value(value)) => match self.definitions[value.0 as usize] {
                Some(&Expr::Select(_, a, b)) => vec![a, b],
                Some(&Expr::Get(variable)) => return self.watch(Place::Variable(variable), copy),
                Some(Expr::Load(address, _)) => {
                    let load = Consequence::Load(holder, Footprint::of(address));
                    return self.watch(Place::Operand(address.region), load);
                }
                _ => return,
            },
            Place::Variable(variable) => std::mem::take(&mut self.assignments[variable.0 as usize]),
            Place::Memory(region, footprint) => {
                let traffic = &mut self.traffic[region.0 as usize];
                traffic.cells.push((holder, footprint));
                traffic.stores.iter().filter(|store| store.1.meets(footprint)).map(|store| store.0).collect()
            }
        };
        for source in sources {
            self.watch(Place::Operand(source), copy);
        }
    }

    fn follow(&mut self, consequence: Consequence, region: RegionId) {
        match consequence {
            Consequence::Copy(holder) => {
                let holder = &mut self.holders[holder];
                if holder.regions.insert(region) {
                    self.pending.extend(holder.consequences.iter().map(|&next| (next, region)));
                }
            }
            _ if !matches!(self.kernel[region].space, Space::Local) => {}
            Consequence::Load(holder, footprint) => {
                self.watch(Place::Memory(region, footprint), Consequence::Copy(holder));
            }
            Consequence::Store(operand, footprint) => {
                let traffic = &mut self.traffic[region.0 as usize];
                traffic.stores.push((operand, footprint));
                for (cell, _) in traffic.cells.clone().into_iter().filter(|cell| cell.1.meets(footprint)) {
                    self.watch(Place::Operand(operand), Consequence::Copy(cell));
                }
            }
        }
    }
}
