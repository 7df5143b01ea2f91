//! Numbers the statements of a body in order, and finds from where to where each value and variable is live.

use std::iter;
use std::ops::Range;

use crate::ir::{Expr, Kernel, Statement, walk};

/// A statement's number. 0 stands for the body as a whole.
pub type Position = usize;

pub struct Node<'a> {
    pub statement: &'a Statement,
    parent: Position,
    /// Where the second arm of an `If` begins. For any other statement, its end.
    middle: Position,
    /// The first position that is not inside it.
    pub end: Position,
}

#[derive(Clone, Copy, Default)]
pub struct Life {
    /// The statement that defines it. For a variable, a `Set` that comes before every use, or else 0.
    pub first: Position,
    /// Its last use, or the end of a loop that uses it.
    pub last: Position,
}

pub struct Outline<'a> {
    pub nodes: Vec<Node<'a>>,
    pub values: Vec<Life>,
    pub variables: Vec<Life>,
    /// By value, how many operands it is.
    pub uses: Vec<u32>,
    /// By variable, in order.
    pub reads: Vec<Vec<Position>>,
    pub writes: Vec<Vec<Position>>,
    /// By label, its loop or block.
    pub labels: Vec<Position>,
}

impl<'a> Outline<'a> {
    pub fn of(body: &'a Kernel) -> Self {
        let (values, variables) = (body.values.len(), body.variables.len());
        let mut outline = Self {
            nodes: vec![Node { statement: &Statement::Return, parent: 0, middle: 0, end: 0 }],
            values: vec![Life::default(); values],
            variables: Vec::new(),
            uses: vec![0; values],
            reads: vec![Vec::new(); variables],
            writes: vec![Vec::new(); variables],
            labels: vec![0; body.labels as usize],
        };
        outline.add(&body.body, 0);
        (outline.nodes[0].middle, outline.nodes[0].end) = (outline.nodes.len(), outline.nodes.len());
        for position in 1..outline.nodes.len() {
            walk::uses(outline.nodes[position].statement, &mut |value| {
                let value = value.0 as usize;
                outline.values[value] = outline.used_at(outline.values[value], position);
                outline.uses[value] += 1;
            });
        }
        outline.variables = (0..variables).map(|variable| outline.life_of_variable(variable)).collect();
        outline
    }

    fn add(&mut self, block: &'a [Statement], parent: Position) {
        for statement in block {
            let position = self.nodes.len();
            self.nodes.push(Node { statement, parent, middle: position + 1, end: 0 });
            match *statement {
                Statement::Let(value, ref expr) => {
                    self.values[value.0 as usize] = Life { first: position, last: position };
                    if let Expr::Get(variable) = expr {
                        self.reads[variable.0 as usize].push(position);
                    }
                }
                Statement::Set(variable, _) => self.writes[variable.0 as usize].push(position),
                Statement::Loop(label, ..) | Statement::Block(label, _) => {
                    self.labels[label.0 as usize] = position
                }
                _ => {}
            }
            for (number, inner) in statement.blocks().enumerate() {
                self.add(inner, position);
                if number == 0 {
                    self.nodes[position].middle = self.nodes.len();
                }
            }
            self.nodes[position].end = self.nodes.len();
        }
    }

    /// The statements of a body, a loop or a block, and none; or the two arms of an `If`.
    pub fn arms(&self, position: Position) -> [Range<Position>; 2] {
        let Node { middle, end, .. } = self.nodes[position];
        [position + 1..middle, middle..end]
    }

    /// The statements that hold this one and begin after `outside`, from the innermost out.
    pub fn around(&self, position: Position, outside: Position) -> impl Iterator<Item = Position> {
        iter::successors(Some(position), |&it| Some(self.nodes[it].parent))
            .skip(1)
            .take_while(move |&it| it > outside)
    }

    pub fn is_loop(&self, position: Position) -> bool {
        matches!(self.nodes[position].statement, Statement::Loop(..))
    }

    fn used_at(&self, life: Life, position: Position) -> Life {
        let outermost = self.around(position, life.first).filter(|&it| self.is_loop(it)).last();
        Life { last: life.last.max(outermost.map_or(position, |it| self.nodes[it].end)), ..life }
    }

    fn life_of_variable(&self, variable: usize) -> Life {
        let mentions = || self.reads[variable].iter().chain(&self.writes[variable]).copied();
        let precedes_all = |&first: &Position| {
            let own_arm = self.arms(self.nodes[first].parent).into_iter().find(|arm| arm.contains(&first));
            own_arm.is_some_and(|arm| mentions().all(|it| (first..arm.end).contains(&it)))
        };
        let first = self.writes[variable].first().copied().filter(precedes_all).unwrap_or(0);
        mentions().fold(Life { first, last: first }, |life, position| self.used_at(life, position))
    }
}
