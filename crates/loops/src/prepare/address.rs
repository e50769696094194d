//! Reads an address or a flat subscript as a sum of terms, looking through conversions between widths.

use loopwright_dialects::arith::{Cast, CastKind, IntBinary, IntBinaryKind, Overflow, Select};
use loopwright_dialects::llvm::{self, GepIndex, GepStep};
use loopwright_dialects::{arith, scf};
use loopwright_ir::{Module, OpView, Value, gcd};
use rustc_hash::{FxHashMap, FxHashSet};

use super::terms::{ANY_LEVEL, Factor, Term, tidied};

/// A longer sum, or a larger coefficient, is no subscript that we could use.
const MAX_TERMS: usize = 24;
const MAX_COEFFICIENT: u64 = 1 << 44;

pub struct Address {
    /// The pointer from which it is an offset.
    pub root: Value,
    /// The offset of the member of a struct that it lies in.
    pub member: i64,
    /// The rest of the offset, in bytes.
    pub offset: Sum,
}

#[derive(Clone, Default)]
pub struct Sum {
    pub terms: Vec<Term>,
    /// What must not wrap for the terms to be right.
    pub demands: Vec<Fit>,
    /// Whether the terms give the value as a signed number, and not only its low bits.
    is_exact: bool,
}

/// That a sum lies in the range of a narrow type.
#[derive(Clone, PartialEq, Eq)]
pub struct Fit {
    pub terms: Vec<Term>,
    pub least: i64,
    pub most: i64,
}

pub struct Reader<'a> {
    module: &'a Module,
    fixed: &'a FxHashSet<Value>,
    sums: FxHashMap<Value, Sum>,
    followers: FxHashMap<Value, bool>,
}

impl<'a> Reader<'a> {
    pub fn new(module: &'a Module, fixed: &'a FxHashSet<Value>) -> Self {
        Self { module, fixed, sums: FxHashMap::default(), followers: FxHashMap::default() }
    }

    /// `None` if the layout of a type is not known.
    pub fn address(&mut self, pointer: Value, element_bytes: i64) -> Option<Address> {
        let mut address = Address { root: pointer, member: 0, offset: Sum::default() };
        while let Some(gep) = self.module.defined_by::<llvm::GetElementPtr>(address.root) {
            for step in gep.steps(self.module)? {
                let (index, bytes) = match step {
                    GepStep::Field(offset) => (Sum::of(Term::constant(offset)), 0),
                    GepStep::Element(GepIndex::Constant(count), bytes) => {
                        (Sum::of(Term::constant(count.into())), bytes)
                    }
                    GepStep::Element(GepIndex::Value(count), bytes) => (self.signed(count), bytes),
                };
                let is_flat =
                    gep.is_flat(self.module) && index.terms.iter().all(|term| term.coefficient % element_bytes == 0);
                match &index.terms[..] {
                    terms if is_flat => {
                        address.offset.terms.extend(terms.iter().map(|term| Term { level: ANY_LEVEL, ..term.clone() }))
                    }
                    [only]
                        if only.is_constant()
                            && (matches!(step, GepStep::Field(_)) || bytes == 1 && element_bytes > 1) =>
                    {
                        address.member = address.member.wrapping_add(only.coefficient);
                    }
                    terms => {
                        address.offset.terms.extend(terms.iter().map(|term| Term { level: bytes, ..term.times(bytes) }))
                    }
                }
                address.offset.demands.extend(index.demands);
            }
            address.root = gep.base(self.module);
        }
        address.offset.terms = tidied(address.offset.terms);
        address.offset.terms.iter().all(|term| term.coefficient.unsigned_abs() < 1 << 60).then_some(address)
    }

    /// The value, sign-extended.
    pub fn signed(&mut self, value: Value) -> Sum {
        let sum = self.sum(value);
        if sum.is_exact { sum } else { self.extended(value, true).unwrap_or_else(|| self.leaf(value)) }
    }

    /// Whether a value is, as far as a glance shows, an affine function of counters and of values that are fixed.
    pub fn follows_counters(&mut self, value: Value) -> bool {
        if let Some(&known) = self.followers.get(&value) {
            return known;
        }
        let (module, is_fixed) = (self.module, self.fixed.contains(&value));
        let is_constant = |value: Value| module.constant_integer(value).is_some();
        let is_affine = |op: IntBinary| {
            use IntBinaryKind::{AddI, MaxSI, MaxUI, MinSI, MinUI, MulI, SubI};
            matches!(op.kind(module), AddI | SubI | MinSI | MaxSI | MinUI | MaxUI)
                || is_constant(op.rhs(module)) && (op.kind(module).divides() || op.kind(module) == MulI)
        };
        let sources = match module.defining_op(value) {
            Some(op) if module.cast(op).is_some_and(is_affine) || module.cast::<Cast>(op).is_some() => {
                Some(module.operands(op))
            }
            Some(op) if module.cast::<Select>(op).is_some() || module.cast::<arith::CmpI>(op).is_some() => {
                Some(module.operands(op))
            }
            Some(_) => None,
            None => counted_by(module, value).map(|for_op| &module.operands(for_op.op())[..3]),
        };
        let follows =
            is_fixed || sources.is_some_and(|sources| sources.iter().all(|&each| self.follows_counters(each)));
        self.followers.insert(value, follows);
        follows
    }

    fn leaf(&self, value: Value) -> Sum {
        let one = Term::constant(1);
        Sum::of(match self.fixed.contains(&value) {
            true => Term { factors: vec![Factor::Value(value)], ..one },
            false => Term { varying: Some(value), ..one },
        })
    }

    fn sum(&mut self, value: Value) -> Sum {
        if let Some(known) = self.sums.get(&value) {
            return known.clone();
        }
        let is_small = |sum: &Sum| {
            sum.terms.iter().map(size).sum::<usize>() <= 2 * MAX_TERMS
                && sum.terms.len().max(sum.demands.len()) <= MAX_TERMS
                && sum.terms.iter().all(|term| term.coefficient.unsigned_abs() <= MAX_COEFFICIENT)
        };
        let mut sum = self.read(value).filter(is_small).unwrap_or_else(|| self.leaf(value));
        sum.is_exact |= self.module.ty(value).width() == Some(64);
        self.sums.insert(value, sum.clone());
        sum
    }

    fn read(&mut self, value: Value) -> Option<Sum> {
        use IntBinaryKind::{AddI, MulI, ShLI, SubI};
        let module = self.module;
        if let Some(constant) = module.constant_integer(value) {
            return Some(Sum::of(Term::constant(constant)));
        }
        let op = module.defining_op(value)?;
        let is_integer =
            |&operand: &Value| !module.ty(operand).is_float() && matches!(module.ty(operand).width(), Some(2..=64));
        module.operands(op).iter().all(is_integer).then_some(())?;
        let cannot_wrap = Overflow::of(module, op).contains(Overflow::NSW);
        if let Some(cast) = module.cast::<Cast>(op) {
            let input = cast.input(module);
            return match cast.kind(module) {
                _ if module.ty(input).width() >= module.ty(value).width() => {
                    let sum = self.sum(input);
                    Some(Sum { is_exact: sum.is_exact && cannot_wrap, ..sum })
                }
                CastKind::ExtSI | CastKind::IndexCast => Some(self.signed(input)),
                _ => self.extended(input, false),
            };
        }
        let binary = module.cast::<IntBinary>(op)?;
        let (lhs, rhs) = (self.sum(binary.lhs(module)), self.sum(binary.rhs(module)));
        let scaled = |terms: &[Term], by: i64| terms.iter().map(|term| term.times(by)).collect::<Vec<_>>();
        let terms = match binary.kind(module) {
            AddI => [&lhs.terms[..], &rhs.terms].concat(),
            SubI => [lhs.terms.clone(), scaled(&rhs.terms, -1)].concat(),
            ShLI => {
                scaled(&lhs.terms, 1 << module.constant_integer(binary.rhs(module)).filter(|by| (0..31).contains(by))?)
            }
            MulI => product(&lhs.terms, &rhs.terms)?,
            _ => return None,
        };
        let mut demands = lhs.demands;
        demands.extend(rhs.demands.into_iter().filter(|fit| !demands.contains(fit)).collect::<Vec<_>>());
        Some(Sum { terms: tidied(terms), demands, is_exact: lhs.is_exact && rhs.is_exact && cannot_wrap })
    }

    /// The terms of a narrow value as those of its extension, if a guard can test that they fit and there is a gain.
    fn extended(&mut self, value: Value, is_signed: bool) -> Option<Sum> {
        let (mut sum, width) = (self.sum(value), self.module.ty(value).width().filter(|&width| width >= 32)?);
        let is_lone =
            matches!(&sum.terms[..], [Term { varying: Some(_), factors, coefficient: 1, .. }] if factors.is_empty());
        if is_lone || !sum.terms.iter().filter_map(|term| term.varying).all(|each| self.follows_counters(each)) {
            return None;
        }
        let (least, most) =
            if is_signed { (-1 << (width - 1), (1 << (width - 1)) - 1) } else { (0, i64::MAX >> (63 - width)) };
        sum.demands.push(Fit { terms: sum.terms.clone(), least, most });
        Some(Sum { is_exact: true, ..sum })
    }
}

impl Sum {
    fn of(term: Term) -> Self {
        Self { terms: tidied(vec![term]), demands: Vec::new(), is_exact: true }
    }
}

/// The loop whose induction variable `value` is.
pub fn counted_by(module: &Module, value: Value) -> Option<scf::For> {
    let for_op = module.cast::<scf::For>(module.enclosing_op(value)?)?;
    (for_op.induction_variable(module) == value).then_some(for_op)
}

fn size(term: &Term) -> usize {
    let of_factor = |factor: &Factor| if let Factor::Sum(terms) = factor { terms.iter().map(size).sum() } else { 1 };
    1.max(term.factors.iter().map(of_factor).sum())
}

/// `None` if both vary.
fn product(lhs: &[Term], rhs: &[Term]) -> Option<Vec<Term>> {
    let varies = |terms: &[Term]| terms.iter().any(|term| term.varying.is_some());
    let is_constant = |terms: &[Term]| terms.iter().all(Term::is_constant);
    let whole = |terms: &[Term]| match terms {
        [] => Term::constant(0),
        [only] => only.clone(),
        _ => {
            let common = terms.iter().fold(0, |common, term| gcd(common, term.coefficient.unsigned_abs())) as i64;
            let parts = terms.iter().map(|term| Term { coefficient: term.coefficient / common, ..term.clone() });
            Term { factors: vec![Factor::Sum(parts.collect())], ..Term::constant(common) }
        }
    };
    let (spread, factor) = if varies(rhs) || is_constant(lhs) { (rhs, lhs) } else { (lhs, rhs) };
    match () {
        () if varies(factor) => None,
        () if varies(spread) || is_constant(factor) => {
            Some(spread.iter().map(|term| term.times_term(&whole(factor))).collect())
        }
        () => Some(vec![whole(spread).times_term(&whole(factor))]),
    }
}
