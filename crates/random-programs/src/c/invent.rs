//! Draws the variables, loops and accesses of a function. `footprint` finds the sizes for which they are safe.

use super::nest::*;
use crate::random::Random;

const DEEPEST: usize = 3;
const COUNTERS: [&str; DEEPEST] = ["i", "j", "k"];
const INTEGERS: [Type; 8] =
    [Type::Signed(8), Type::Unsigned(8), Type::Signed(16), Type::Unsigned(16), INT, UNSIGNED, LONG, SIZE];

pub struct Inventor<'a> {
    pub random: &'a mut Random,
    pub nest: Nest,
    /// The element type that most of the function has.
    pub usual: Type,
    /// The loops around this place, outermost first.
    pub open: Vec<Open>,
    /// The scalars and the row pointers that are visible here.
    pub scalars: Vec<Scalar>,
    rows: Vec<Row>,
    /// The accesses of the statement that is being drawn.
    pub accesses: Vec<Access>,
    names: usize,
}

pub struct Open {
    pub counter: usize,
    /// A constant that the counter is not below, and the size that it does not pass.
    least: i64,
    size: usize,
}

#[derive(Clone)]
struct Row {
    name: String,
    start: Access,
}

pub fn nest(random: &mut Random) -> Nest {
    let index = random.pick(&[INT, INT, INT, INT, LONG, UNSIGNED, SIZE]);
    let is_mixed = random.percent(35);
    let index_type = |random: &mut Random| if is_mixed { random.pick(&[INT, LONG, UNSIGNED, SIZE]) } else { index };
    let home = if random.percent(20) { Home::Member } else { Home::Parameter };
    let names = &["n", "m", "p"][..1 + random.below(3)];
    let mut variables: Vec<_> =
        names.iter().map(|&name| Variable { name: name.into(), ty: index_type(random), home }).collect();
    let are_declared_first = random.percent(45);
    for name in COUNTERS {
        let home =
            if are_declared_first { Home::Function { is_read_afterwards: random.percent(60) } } else { Home::Loop };
        let ty = if random.percent(4) { random.pick(&INTEGERS[..4]) } else { index_type(random) };
        variables.push(Variable { name: name.into(), ty, home });
    }

    let usual = if random.percent(60) { random.pick(&[FLOAT, DOUBLE, DOUBLE]) } else { random.pick(&INTEGERS) };
    let nest = Nest { variables, sizes: names.len(), arrays: Vec::new(), scalars: Vec::new(), body: Vec::new() };
    let (open, scalars, rows, accesses) = Default::default();
    let mut inventor = Inventor { random, nest, usual, open, scalars, rows, accesses, names: 0 };
    inventor.declare(index);
    for _ in 0..inventor.random.pick(&[1, 1, 2, 2, 3]) {
        let depth = inventor.random.pick(&[1, 2, 2, 2, 3, 3]);
        let nest = inventor.a_loop(depth);
        inventor.nest.body.push(nest);
        if inventor.random.percent(15) {
            let between = inventor.assignment();
            inventor.nest.body.push(between);
        }
    }
    inventor.nest
}

impl Inventor<'_> {
    fn declare(&mut self, length_type: Type) {
        use Style::*;
        let styles = [Global, Fixed, VariableLength, Flat, Flat, Flat, Held, Records];
        let usual_style = self.random.pick(&styles);
        for name in &["a", "b", "c", "d"][..2 + self.random.below(3)] {
            let style = if self.random.percent(70) { usual_style } else { self.random.pick(&styles) };
            let rank = if style == Records { 2 } else { self.random.pick(&[1, 1, 2, 2, 2, 2, 3]) };
            let qualifier = match self.random.below(100) {
                0 | 1 if style == Flat => "volatile",
                2..20 if style == Flat => "restrict",
                _ => "",
            };
            let row_length = (style.is_flat() && self.random.percent(30)).then(|| self.random.below(self.nest.sizes));
            let element = self.data_type();
            self.nest.arrays.push(Array {
                name: (*name).into(),
                element,
                rank,
                style,
                qualifier,
                length_type,
                row_length,
            });
        }
        let (name, element) = ("table".into(), INT);
        self.nest.arrays.push(Array {
            name,
            element,
            rank: 1,
            style: Table,
            qualifier: "",
            length_type,
            row_length: None,
        });
        for _ in 0..self.random.below(3) {
            let scalar =
                Scalar { name: self.fresh("x"), ty: self.data_type(), is_read_afterwards: self.random.percent(60) };
            self.nest.scalars.push(scalar);
        }
        self.scalars = self.nest.scalars.clone();
    }

    pub fn data_type(&mut self) -> Type {
        match self.random.below(100) {
            0..75 => self.usual,
            75..82 => self.random.pick(&[FLOAT, DOUBLE]),
            _ => self.random.pick(&INTEGERS),
        }
    }

    fn fresh(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    /// A loop that is `depth` deep.
    fn a_loop(&mut self, depth: usize) -> Statement {
        let (counter, size) = (self.nest.sizes + self.open.len(), self.random.below(self.nest.sizes));
        let least = self.random.pick(&[0, 0, 0, 1, 1, 2]);
        let (mut low, mut high) = (Affine::constant(least), Affine::variable(size, self.random.pick(&[0, 0, 0, -1])));
        match (self.random.below(100), self.open.last()) {
            (0..10, Some(outer)) => low = Affine::variable(outer.counter, least),
            (10..22, Some(outer)) => high = Affine::variable(outer.counter, 0),
            (22..30, _) => high = Affine::constant(self.random.within(2..=12)),
            _ => {}
        }
        let stride = self.random.pick(&[1, 1, 1, 1, 1, 2, 3]);
        let Variable { ty, home, .. } = self.nest.variables[counter];
        let form = if home != Home::Loop && self.random.percent(12) { Form::While } else { Form::For };
        let (start, relation, bound, step, form) = match self.random.below(100) {
            0..55 => (low, Relation::Less, high, stride, form),
            55..68 => (low, Relation::AtMost, high, stride, form),
            68..78 => (low, Relation::Differs, high, 1, form),
            78..83 => (high, Relation::Greater, low, -1, Form::StepInTest),
            83..92 if !ty.is_unsigned() => (high, Relation::AtLeast, low, -stride, form),
            92..95 => (high, Relation::Differs, low, -1, form),
            _ => (high, Relation::Greater, low, -stride, form),
        };
        self.open.push(Open { counter, least, size });
        let body = self.block(depth - 1);
        self.open.pop();
        Statement::Loop(Loop { counter, start, relation, bound, step, form, body })
    }

    /// Statements that hold loops `depth` deep.
    fn block(&mut self, depth: usize) -> Vec<Statement> {
        let (scalars, rows) = (self.scalars.len(), self.rows.len());
        let mut block = Vec::new();
        if depth > 0 && self.random.percent(35) {
            block.extend(self.row_pointer());
        }
        if self.random.percent(25) {
            block.push(self.temporary());
        }
        if depth == 0 {
            block.extend((0..self.random.pick(&[1, 1, 1, 2, 2, 3])).map(|_| self.statement()).collect::<Vec<_>>());
        } else {
            block.extend(self.random.percent(20).then(|| self.statement()));
            block.push(self.a_loop(depth));
            block.extend(self.random.percent(12).then(|| self.a_loop(1)));
            block.extend((self.scalars.len() > scalars || self.random.percent(20)).then(|| self.statement()));
        }
        self.scalars.truncate(scalars);
        self.rows.truncate(rows);
        block
    }

    fn statement(&mut self) -> Statement {
        let condition = match self.random.below(100) {
            0..10 => {
                let relation =
                    self.random.pick(&[Relation::Less, Relation::Greater, Relation::Differs, Relation::AtLeast]);
                let (left, right) = (self.random.below(self.open.len()), self.random.below(self.open.len()));
                Condition::OnIndices(self.subscript(left), relation, self.subscript(right))
            }
            10..20 => Condition::OnData { text: self.comparison(), accesses: std::mem::take(&mut self.accesses) },
            _ => return self.assignment(),
        };
        let then = vec![self.assignment()];
        Statement::If {
            condition,
            then,
            otherwise: self.random.percent(40).then(|| self.assignment()).into_iter().collect(),
        }
    }

    fn plain(&mut self, text: String) -> Statement {
        Statement::Plain { text, accesses: std::mem::take(&mut self.accesses) }
    }

    fn assignment(&mut self) -> Statement {
        let (target, ty) = if !self.scalars.is_empty() && self.random.percent(30) {
            let scalar = &self.scalars[self.random.below(self.scalars.len())];
            (scalar.name.clone(), scalar.ty)
        } else {
            self.element(false)
        };
        let update = self.update(ty);
        self.plain(format!("{target} {update};"))
    }

    fn temporary(&mut self) -> Statement {
        let scalar = Scalar { name: self.fresh("t"), ty: self.data_type(), is_read_afterwards: false };
        let value = if self.random.percent(50) { "0".into() } else { self.stored(scalar.ty) };
        let text = format!("{} {} = {value};", scalar.ty.name(), scalar.name);
        self.scalars.push(scalar);
        self.plain(text)
    }

    fn row_pointer(&mut self) -> Option<Statement> {
        let array = self.random.below(self.nest.arrays.len() - 1);
        let Array { element, rank: 2, style, qualifier: "", .. } = self.nest.arrays[array] else { return None };
        if style == Style::Records {
            return None;
        }
        let start = Access { array, subscripts: vec![self.subscript(self.open.len() - 1), Affine::constant(0)] };
        let (name, first) = (self.fresh("row"), self.spell(&start, None, false));
        let address = match first.strip_suffix("[0]") {
            Some(row) => row.into(),
            None if self.random.percent(50) => format!("&{first}"),
            None => first.replacen('[', " + ", 1).trim_end_matches(']').into(),
        };
        self.accesses.push(start.clone());
        self.rows.push(Row { name: name.clone(), start });
        Some(self.plain(format!("{} *{name} = {address};", element.name())))
    }

    /// An element of an array, and its type. One that is only read may be found through the table.
    pub fn element(&mut self, is_read: bool) -> (String, Type) {
        let depth = self.open.len();
        if !self.rows.is_empty() && self.random.percent(50) {
            let Row { name, mut start } = self.rows[self.random.below(self.rows.len())].clone();
            start.subscripts[1] = self.subscript(depth - 1);
            let text = format!("{name}[{}]", start.subscripts[1].text(&self.nest.variables));
            let element = self.nest.arrays[start.array].element;
            self.accesses.push(start);
            return (text, element);
        }
        let array = self.random.below(self.nest.arrays.len() - 1);
        let Array { element, rank, style, .. } = self.nest.arrays[array];
        // Dimensions follow the loops, the innermost last, unless they are shuffled.
        let mut loops: Vec<_> = (0..depth).collect();
        if self.random.percent(40) {
            self.random.shuffle(&mut loops);
        }
        let varying = rank - usize::from(style == Style::Records);
        let place = |dimension: usize| (depth + dimension).checked_sub(varying).map_or(depth, |place| loops[place]);
        let mut subscripts: Vec<_> = (0..varying).map(|dimension| self.subscript(place(dimension))).collect();
        subscripts.extend((style == Style::Records).then(|| Affine::constant(self.random.within(0..=1))));
        let mut access = Access { array, subscripts };

        let mut indirect = None;
        if is_read && self.random.percent(5) {
            let position = std::mem::take(&mut access.subscripts[varying - 1]);
            indirect = Some((varying - 1, format!("table[{}]", position.text(&self.nest.variables))));
            self.accesses.push(Access { array: self.nest.arrays.len() - 1, subscripts: vec![position] });
            self.accesses.push(access.clone());
            access.subscripts[varying - 1] = Affine::constant(TABLE_VALUES - 1);
        }
        let through_function = self.random.percent(12);
        let text = self.spell(&access, indirect, through_function);
        self.accesses.push(access);
        (text, element)
    }

    /// A subscript that mostly follows the loop at `depth`, or a constant if there is none.
    fn subscript(&mut self, depth: usize) -> Affine {
        let Some(&Open { counter, least, size }) = self.open.get(depth) else {
            return Affine::constant(self.random.within(0..=2));
        };
        let other = self.open[self.random.below(self.open.len())].counter;
        match self.random.below(100) {
            0..58 => Affine::variable(counter, 0),
            58..80 => Affine::variable(counter, self.random.within(-least..=2)),
            80..82 => Affine::variable(counter, -1),
            82..87 => Affine { terms: vec![(1, size), (-1, counter)], constant: self.random.within(-1..=0) },
            87..91 => Affine { terms: vec![(2, counter)], constant: self.random.within(0..=1) },
            91..96 => Affine { terms: vec![(1, counter), (1, other)], constant: 0 },
            _ => Affine::constant(self.random.within(0..=3)),
        }
    }

    /// The text of `access`, in which `indirect` replaces one subscript.
    fn spell(&self, access: &Access, indirect: Option<(usize, String)>, through_function: bool) -> String {
        let (Nest { variables, .. }, array) = (&self.nest, &self.nest.arrays[access.array]);
        let mut subscripts: Vec<_> = access.subscripts.iter().map(|subscript| subscript.text(variables)).collect();
        if let Some((dimension, text)) = indirect {
            subscripts[dimension] = text;
        }
        let name = format!("{}{}", if array.style == Style::Held { "s->" } else { "" }, array.name);
        if array.style == Style::Records {
            return format!("{name}[{}].{}", subscripts[0], if subscripts[1] == "0" { 'x' } else { 'y' });
        }
        if !array.style.is_flat() {
            return format!("{name}[{}]", subscripts.join("]["));
        }
        let flat = (1..array.rank).fold(subscripts[0].clone(), |outer, dimension| {
            let shared = array.row_length.filter(|_| dimension + 1 == array.rank);
            let length = shared.map_or_else(|| format!("{name}_{dimension}"), |size| variables[size].text());
            match (&subscripts[dimension], outer.contains(' ')) {
                (inner, _) if through_function => format!("at({outer}, {length}, {inner})"),
                (inner, true) => format!("({outer}) * {length} + {inner}"),
                (inner, false) => format!("{outer} * {length} + {inner}"),
            }
        });
        format!("{name}[{flat}]")
    }
}
