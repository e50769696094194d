//! Reads the instructions that a nest may hold, and the constant expressions that look like them.

use crate::function::{Function, Instruction};
use crate::lex::{Cursor, Kind, Token};
use crate::types::Type;

const BINARY: &str = "add sub mul udiv sdiv urem srem shl lshr ashr and or xor fadd fsub fmul fdiv frem";
const CASTS: &str = "trunc zext sext fptrunc fpext fptoui fptosi uitofp sitofp ptrtoint ptrtoaddr bitcast";
const CONSTANTS: [&str; 8] =
    ["true", "false", "null", "undef", "poison", "zeroinitializer", "getelementptr", "bitcast"];
const MAX_NESTING: u32 = 16;

#[derive(Clone)]
pub struct Operand<'t> {
    pub ty: Type<'t>,
    /// The type as it is written.
    pub spelling: &'t str,
    pub term: Term<'t>,
}

#[derive(Clone)]
pub enum Term<'t> {
    Local(&'t str),
    Global(&'t str),
    Integer(i128),
    /// A `float` too is written as a `double`.
    Float(f64),
    /// Also stands for `undef` and `poison`.
    Zero,
    Expression(Box<Operation<'t>>),
}

#[derive(Clone)]
pub struct Operation<'t> {
    pub opcode: &'t str,
    /// The keywords between the opcode and the first type. That of a comparison is the last.
    pub flags: Vec<&'t str>,
    /// The type that it names apart from those of its operands: of its result, or of the elements that it steps over.
    pub ty: Type<'t>,
    pub operands: Vec<Operand<'t>>,
}

impl<'t> Operand<'t> {
    pub fn local(&self) -> Option<&'t str> {
        if let Term::Local(name) = self.term { Some(name) } else { None }
    }

    pub fn integer(&self) -> Option<i128> {
        if let Term::Integer(value) = self.term { Some(value) } else { None }
    }
}

impl Operation<'_> {
    pub fn has(&self, flag: &str) -> bool {
        self.flags.contains(&flag)
    }
}

fn is_listed(list: &str, word: &str) -> bool {
    list.split(' ').any(|each| each == word)
}

/// Takes the keywords in front of a type, some of which have arguments.
fn keywords<'t>(cursor: &mut Cursor<'_, 't>) -> Vec<&'t str> {
    let mut found = Vec::new();
    while cursor.kind() == Some(Kind::Word) && Type::parse(&mut cursor.clone()).is_none() {
        let word = cursor.peek();
        cursor.take();
        if matches!(word, "range" | "inrange" | "nofpclass" | "addrspace") || word.starts_with("dereferenceable") {
            cursor.inside("(");
        }
        found.push(word);
    }
    found
}

/// Takes all from a call's opcode up to its callee.
pub fn result_of_call<'t>(cursor: &mut Cursor<'_, 't>) -> Option<Type<'t>> {
    keywords(cursor);
    Type::parse(cursor).map(|ty| if let Type::Function(result) = ty { *result } else { ty })
}

impl<'t> Function<'t> {
    /// `None` if it is of another kind, or is not written in a way that we know.
    pub(crate) fn operation(&self, instruction: &Instruction) -> Option<Operation<'t>> {
        let mut cursor = self.cursor(instruction);
        let (opcode, flags) = (cursor.take()?.text, keywords(&mut cursor));
        let operation = self.rest(opcode, flags, &mut cursor, MAX_NESTING)?;
        // Alignment and metadata may follow, and after a call its attributes.
        let is_aside = |item: Cursor| item.0.is_empty() || item.peek() == "align" || item.kind() == Some(Kind::Marked);
        let is_whole =
            if opcode == "call" { !cursor.has("[") } else { std::iter::from_fn(|| cursor.item()).all(is_aside) };
        is_whole.then_some(operation)
    }

    /// What follows an opcode and its flags.
    fn rest(
        &self,
        opcode: &'t str,
        flags: Vec<&'t str>,
        cursor: &mut Cursor<'_, 't>,
        depth: u32,
    ) -> Option<Operation<'t>> {
        let (mut ty, mut operands) = (Type::Void, Vec::new());
        let mut list = |cursor: &mut Cursor<'_, 't>| {
            while Type::parse(&mut cursor.clone()).is_some() && cursor.peek() != "label" {
                operands.push(self.operand(cursor, depth)?);
                cursor.eat(",");
            }
            Some(operands.len())
        };
        let (count, wanted) = match opcode {
            "load" | "getelementptr" | "alloca" => {
                ty = Type::parse(cursor)?;
                cursor.eat(",");
                (
                    list(cursor)?,
                    if opcode == "alloca" {
                        0..=1
                    } else if opcode == "load" {
                        1..=1
                    } else {
                        1..=usize::MAX
                    },
                )
            }
            "call" => {
                ty = result_of_call(cursor)?;
                cursor.take()?;
                let mut arguments = cursor.inside("(")?;
                (list(&mut arguments).filter(|_| arguments.0.is_empty())?, 0..=usize::MAX)
            }
            "store" => (list(cursor)?, 2..=2),
            "select" => (list(cursor)?, 3..=3),
            "fneg" | "freeze" => (list(cursor)?, 1..=1),
            _ if is_listed(CASTS, opcode) => {
                let count = list(cursor)?;
                ty = cursor.eat("to").and_then(|()| Type::parse(cursor))?;
                (count, 1..=1)
            }
            _ if is_listed(BINARY, opcode) || matches!(opcode, "icmp" | "fcmp") => {
                let first = self.operand(cursor, depth)?;
                let term = cursor.eat(",").and_then(|()| self.term(cursor, depth))?;
                operands.extend([first.clone(), Operand { term, ..first }]);
                (2, 2..=2)
            }
            _ => return None,
        };
        wanted.contains(&count).then_some(Operation { opcode, flags, ty, operands })
    }

    /// A type, the attributes that an argument may have, and a value.
    fn operand(&self, cursor: &mut Cursor<'_, 't>, depth: u32) -> Option<Operand<'t>> {
        let (start, ty) = (cursor.0, Type::parse(cursor)?);
        let spelling = self.spell(&start[..start.len() - cursor.0.len()]);
        while cursor.peek().starts_with(|first: char| first.is_ascii_lowercase()) && !CONSTANTS.contains(&cursor.peek())
        {
            if cursor.take()?.text == "align" || cursor.peek() == "(" {
                cursor.group()?;
            }
        }
        Some(Operand { ty, spelling, term: self.term(cursor, depth)? })
    }

    /// The operand of a `br` or a `switch`, and then the cases.
    pub(crate) fn decision(&self, terminator: &Instruction) -> Option<Vec<Operand<'t>>> {
        let mut cursor = Cursor(&self.cursor(terminator).0[1..]);
        let mut operands = vec![self.operand(&mut cursor, MAX_NESTING)?];
        let mut cases = std::iter::from_fn(|| cursor.group()).find(|group| group[0].text == "[").map(Cursor);
        let mut cases = cases.as_mut().and_then(|cases| cases.inside("[")).unwrap_or(Cursor(&[]));
        while !cases.0.is_empty() {
            operands.push(self.operand(&mut cases, MAX_NESTING)?);
            cases.eat(",").and(cases.eat("label")).and(cases.take())?;
        }
        Some(operands)
    }

    /// A value whose type is written elsewhere, as in a phi.
    pub(crate) fn operand_of(&self, ty: &[Token<'t>], value: &[Token<'t>]) -> Option<Operand<'t>> {
        let term = self.term(&mut Cursor(value), MAX_NESTING)?;
        Some(Operand { ty: Type::parse(&mut Cursor(ty))?, spelling: self.spell(ty), term })
    }

    fn term(&self, cursor: &mut Cursor<'_, 't>, depth: u32) -> Option<Term<'t>> {
        let token = cursor.take()?;
        Some(match (token.kind, token.text) {
            (Kind::Local, _) => Term::Local(token.name()),
            (Kind::Global, _) => Term::Global(token.name()),
            (_, "true") => Term::Integer(-1),
            (_, "false") => Term::Integer(0),
            (_, "null" | "undef" | "poison" | "zeroinitializer") => Term::Zero,
            (_, opcode @ ("getelementptr" | "bitcast")) => {
                let (flags, mut inside) = (keywords(cursor), cursor.inside("(")?);
                let operation = self.rest(opcode, flags, &mut inside, depth.checked_sub(1)?)?;
                Term::Expression(inside.0.is_empty().then_some(operation)?.into())
            }
            (_, text) if let Some(digits) = text.strip_prefix("0x") => {
                Term::Float(f64::from_bits(u64::from_str_radix(digits, 16).ok()?))
            }
            (_, text) if text.contains('.') => Term::Float(text.parse().ok()?),
            (_, text) => Term::Integer(text.parse().ok()?),
        })
    }

    /// The operation that defines a value.
    pub(crate) fn source(&self, operand: &Operand<'t>) -> Option<Operation<'t>> {
        match &operand.term {
            Term::Local(name) => self.operation(self.definition(name)?),
            Term::Expression(operation) => Some((**operation).clone()),
            _ => None,
        }
    }
}
