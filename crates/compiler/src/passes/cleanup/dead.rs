//! Dead code elimination: removes the values, variables, local stores and branches that no side effect
//! depends on.
//!
//! ```text
//! %a = Add(%x, 1)
//! if %c { $unread = %a }
//! @out[0] = %x            ─▶   @out[0] = %x
//! ```

use crate::ir::{Block, Expr, Kernel, Space, Statement, walk};
use crate::passes::Licence;

pub fn run(kernel: &mut Kernel, licence: Licence) {
    let mut marker = Marker::new(kernel, licence);
    marker.index(&kernel.body, None);
    let is_live = marker.mark();
    sweep(&mut kernel.body, &mut is_live.into_iter());
}

/// Statements are numbered in the order of [`walk::each`].
struct Marker<'a> {
    kernel: &'a Kernel,
    licence: Licence,
    /// Each statement, with the number of its parent.
    statements: Vec<(&'a Statement, Option<usize>)>,
    definitions: Vec<usize>,
    /// The statements that write each variable and each local region. The regions follow the variables.
    writers: Vec<Vec<usize>>,
    needed: Vec<usize>,
}

impl<'a> Marker<'a> {
    fn new(kernel: &'a Kernel, licence: Licence) -> Self {
        Self {
            kernel,
            licence,
            statements: Vec::new(),
            definitions: vec![0; kernel.values.len()],
            writers: vec![Vec::new(); kernel.variables.len() + kernel.regions.len()],
            needed: Vec::new(),
        }
    }

    fn index(&mut self, block: &'a Block, parent: Option<usize>) {
        for statement in block {
            let number = self.statements.len();
            self.statements.push((statement, parent));
            let region = walk::address(statement).and_then(|address| address.known_region());
            let space = region.map(|region| &self.kernel[region].space);
            match statement {
                Statement::Let(value, expr) => {
                    self.definitions[value.0 as usize] = number;
                    let has_effect = match (expr, space) {
                        (Expr::Load(..), Some(Space::Local | Space::Arguments | Space::Table(_))) => false,
                        (Expr::Load(..), _) => self.licence == Licence::Observed,
                        _ => matches!(expr, Expr::Atomic(..) | Expr::Warp(..)),
                    };
                    if has_effect {
                        self.needed.push(number);
                    }
                }
                Statement::Set(variable, _) => self.writers[variable.0 as usize].push(number),
                Statement::Store(..) => match (region, space) {
                    (Some(region), Some(Space::Local)) => {
                        self.writers[self.kernel.variables.len() + region.0 as usize].push(number);
                    }
                    _ => self.needed.push(number),
                },
                Statement::If(_, then, otherwise) => {
                    self.index(then, Some(number));
                    self.index(otherwise, Some(number));
                }
                Statement::Block(_, body) => self.index(body, Some(number)),
                Statement::Loop(_, body, _) => {
                    self.needed.push(number);
                    self.index(body, Some(number));
                }
                _ => self.needed.push(number),
            }
        }
    }

    fn mark(mut self) -> Vec<bool> {
        let mut is_live = vec![false; self.statements.len()];
        let first_region = self.kernel.variables.len();
        let mut reads_any_region = false;
        while let Some(number) = self.needed.pop() {
            if is_live[number] {
                continue;
            }
            is_live[number] = true;
            let (statement, parent) = self.statements[number];
            if let Some(parent) = parent {
                self.needed.push(parent);
            }
            walk::uses(statement, &mut |value| self.needed.push(self.definitions[value.0 as usize]));
            let read_regions = match statement {
                Statement::Let(_, Expr::Get(variable)) => {
                    self.needed.append(&mut self.writers[variable.0 as usize]);
                    continue;
                }
                Statement::Let(_, Expr::Load(address, _) | Expr::Atomic(_, address, ..)) => {
                    std::slice::from_ref(&address.region)
                }
                Statement::Call(call) => &call.regions,
                _ => continue,
            };
            for region in read_regions {
                if let Some(id) = region.constant() {
                    self.needed.append(&mut self.writers[first_region + id.bits as usize]);
                } else if !reads_any_region {
                    reads_any_region = true;
                    self.writers[first_region..].iter_mut().for_each(|list| self.needed.append(list));
                }
            }
        }
        is_live
    }
}

fn sweep(block: &mut Block, is_live: &mut impl Iterator<Item = bool>) {
    block.retain_mut(|statement| {
        let stays = is_live.next() == Some(true);
        walk::inner_mut(statement, |inner| sweep(inner, is_live));
        stays
    });
}
