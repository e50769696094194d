//! Makes a kernel's windows from their bases, once it is tested that they may stand for the memory behind those.

use loopwright_dialects::arith::IntBinaryKind::{AddI, AndI, DivSI, MaxSI, MinSI, MulI, OrI, SubI};
use loopwright_dialects::arith::{CmpI, Constant, IntBinary, IntPredicate, Select};
use loopwright_dialects::llvm::{self, GepIndex, GetElementPtr};
use loopwright_dialects::memref::{self, Mixed};
use loopwright_dialects::{lw, scf};
use loopwright_ir::{Builder, Mapping, Type, Value, gcd};

use super::footprint::{Footprint, absolute, wide};
use super::survey::{Reach, Survey};
use super::{Guard, all, is_small, require};
use crate::Obstacle;
use crate::arithmetic::{Scope, chain, convert};
use crate::model::{Extent, PARAMETER_LIMIT, element_bytes};
use crate::prepare::{Window, rough_quotient};

/// Memory that the kernel or its wrapper touches.
pub struct Claim<'a> {
    pub footprint: Footprint,
    pub is_written: bool,
    pub window: Option<&'a Window>,
}

/// A window at run time.
struct Placed {
    /// A pointer to where the subscripts are zero, or the flat memref.
    zero: Value,
    strides: Vec<Value>,
    /// The least and the greatest subscript of each dimension. The least is the greater if there is none.
    ranges: Vec<[Value; 2]>,
}

impl<'a> Guard<'a> {
    /// Goes on only if the windows are apart from each other and from `claims`. Then `mapping` has their memrefs, and
    /// the result is the least subscript of each shifted dimension.
    pub(super) fn open_windows(
        &self,
        builder: &mut Builder,
        scope: &Scope,
        mapping: &mut Mapping,
        mut claims: Vec<Claim<'a>>,
        outcome: &[Type],
    ) -> Result<Vec<Value>, Obstacle> {
        let (mut tests, mut placed) = (Vec::new(), Vec::new());
        for watched in &self.pointers.watched {
            let address = address_of(builder, mapping.value(watched.address));
            let footprint = Footprint::of_bytes(builder, address, watched.bytes);
            claim(builder, &mut claims, Claim { footprint, is_written: watched.is_written, window: None }, &mut tests);
        }
        for (survey, extent) in self.surveys.iter().zip(self.extents) {
            let mut window = self.place(builder, scope, mapping, survey, extent.as_ref())?;
            if survey.window.has_row_table {
                let safe = all(builder, std::mem::take(&mut tests));
                require(builder, safe, outcome);
                let footprint = follow_table(builder, survey.window, &mut window, outcome);
                claim(builder, &mut claims, Claim { footprint, is_written: false, window: None }, &mut tests);
            }
            match survey.reach {
                Reach::Affine => self.claim_window(builder, survey, &window, &mut claims, &mut tests),
                Reach::Object(bytes) => {
                    let address = address_of(builder, mapping.value(survey.window.base));
                    let footprint = Footprint::of_bytes(builder, address, bytes);
                    claim(builder, &mut claims, Claim { footprint, is_written: false, window: None }, &mut tests);
                }
                Reach::Inspected(_) | Reach::Unaliased => {}
            }
            placed.push(window);
        }
        let safe = all(builder, std::mem::take(&mut tests));
        require(builder, safe, outcome);

        for (number, survey) in self.surveys.iter().enumerate() {
            let Reach::Inspected(dimensions) = &survey.reach else { continue };
            for (dimension, inspection) in
                dimensions.iter().enumerate().flat_map(|(at, all)| all.iter().map(move |each| (at, each)))
            {
                let read = |builder: &mut Builder, memref: Value, indices: &[Value]| {
                    let own = self.surveys.iter().position(|survey| survey.window.memref == memref);
                    placed[own.expect("only windows are trusted")].load(
                        builder,
                        builder.ty(memref).element_or_self(),
                        indices,
                    )
                };
                let [least, greatest] = inspection.build(builder, self.source, mapping, &read);
                let range = &mut placed[number].ranges[dimension];
                *range = [
                    IntBinary::build(builder, MinSI, range[0], least),
                    IntBinary::build(builder, MaxSI, range[1], greatest),
                ];
            }
            self.claim_window(builder, survey, &placed[number], &mut claims, &mut tests);
        }
        let safe = all(builder, tests);
        require(builder, safe, outcome);

        let mut origins = Vec::new();
        for (survey, window) in self.surveys.iter().zip(&placed) {
            mapping.insert(survey.window.memref, window.view(builder, survey));
            origins.extend(survey.shifted.iter().map(|&dimension| window.ranges[dimension][0]));
        }
        Ok(origins)
    }

    fn place(
        &self,
        builder: &mut Builder,
        scope: &Scope,
        mapping: &Mapping,
        survey: &Survey,
        extent: Option<&Extent>,
    ) -> Result<Placed, Obstacle> {
        let (window, arguments) = (survey.window, self.captures(builder));
        let strides = self.windows.strides(builder, window, &mapping.values(&arguments));
        let mut zero = mapping.value(window.base);
        if !builder.ty(zero).is_memref() && !window.has_row_table {
            let offset = Constant::index(builder, window.offset);
            zero = advance(builder, zero, offset, 1);
        }
        let empty = [1, -1].map(|sign| Constant::index(builder, sign * PARAMETER_LIMIT as i64));
        let mut ranges = vec![empty; self.model.arrays[survey.array].rank];
        if matches!(survey.reach, Reach::Object(_) | Reach::Unaliased) {
            for (range, &stride) in ranges.iter_mut().zip(&strides) {
                // Every subscript that names memory, and none whose position overflows.
                let stride = absolute(builder, stride);
                let stride = convert(builder, stride, Type::index());
                let (greatest, zero) = (rough_quotient(builder, 1 << 56, stride), Constant::index(builder, 0));
                *range = [IntBinary::build(builder, SubI, zero, greatest), greatest];
            }
        } else if let Some(extent) = extent {
            let is_used = scope.truth(builder, &scope.test(&extent.is_used)?)?;
            for (range, ends) in ranges.iter_mut().zip(&extent.ranges) {
                for (value, end) in range.iter_mut().zip(ends) {
                    let end = scope.value(builder, &scope.function(end)?)?;
                    *value = Select::build(builder, is_used, end, *value);
                }
            }
        }
        Ok(Placed { zero, strides, ranges })
    }

    fn claim_window(
        &self,
        builder: &mut Builder,
        survey: &Survey<'a>,
        window: &Placed,
        claims: &mut Vec<Claim<'a>>,
        tests: &mut Vec<Value>,
    ) {
        let (array, is_written) = (&self.model.arrays[survey.array], self.model.is_written(survey.array));
        tests.extend(window.ranges.iter().flatten().chain(&window.strides).map(|&value| is_small(builder, value)));
        let (address, first) = window.start(builder);
        let (mut first, mut sizes, mut has_elements) = (convert(builder, first, wide()), Vec::new(), Vec::new());
        for (&[least, greatest], &stride) in window.ranges.iter().zip(&window.strides) {
            sizes.push(size(builder, least, greatest));
            has_elements.push(CmpI::build(builder, IntPredicate::Sle, least, greatest));
            let [least, stride] = [least, stride].map(|value| convert(builder, value, wide()));
            first = chain(builder, least, &[(MulI, stride), (AddI, first)]);
        }
        let is_used = all(builder, has_elements);
        let footprint =
            Footprint::new(builder, address, first, sizes, window.strides.clone(), array.element_bytes().into());
        let footprint = footprint.only_if(builder, is_used);
        tests.push(footprint.does_not_wrap(builder));
        if is_written && array.rank > 1 {
            tests.extend(footprint.has_distinct_elements(builder));
        }
        claim(builder, claims, Claim { footprint, is_written, window: Some(survey.window) }, tests);
    }
}

/// Adds a claim, and the tests that it conflicts with none of the others.
pub fn claim<'a>(builder: &mut Builder, claims: &mut Vec<Claim<'a>>, new: Claim<'a>, tests: &mut Vec<Value>) {
    for other in claims.iter().filter(|other| new.is_written || other.is_written) {
        let windows = new.window.zip(other.window);
        if windows.is_some_and(|(a, b)| are_different_fields(builder, a, b)) {
            continue;
        }
        let mut is_apart = new.footprint.is_apart_from(builder, &other.footprint);
        let is_block = |claim: &Claim| {
            builder.constant_integer(claim.footprint.strides[0]).is_none() && claim.footprint.strides.len() > 1
        };
        if windows.is_some_and(|(a, b)| a.base == b.base || is_block(&new) && is_block(other)) {
            let interleaves = new.footprint.interleaves_with(builder, &other.footprint);
            is_apart = IntBinary::build(builder, OrI, is_apart, interleaves);
        }
        tests.push(is_apart);
    }
    claims.push(new);
}

fn are_different_fields(builder: &Builder, a: &Window, b: &Window) -> bool {
    let [own, other] = [a, b].map(|window| i128::from(element_bytes(builder.ty(window.memref).element_or_self())));
    let period = i128::from(gcd(a.grain as u64, b.grain as u64));
    let gap = (i128::from(b.offset) - i128::from(a.offset)).rem_euclid(period);
    a.base == b.base && !a.has_row_table && !b.has_row_table && own <= gap && gap + other <= period
}

/// Goes on only if the rows are evenly spaced, and makes that spacing the first stride. Returns the part of the table
/// that it read.
fn follow_table(builder: &mut Builder, window: &Window, placed: &mut Placed, outcome: &[Type]) -> Footprint {
    let (table, [first, last]) = (placed.zero, placed.ranges[0]);
    let bytes = i64::from(element_bytes(builder.ty(window.memref).element_or_self()));
    let tests =
        vec![is_small(builder, first), is_small(builder, last), CmpI::build(builder, IntPredicate::Sle, first, last)];
    let has_rows = all(builder, tests);
    require(builder, has_rows, outcome);

    let row = |builder: &mut Builder, number: Value| {
        let entry = advance(builder, table, number, window.pitch);
        llvm::Load::build(builder, entry, llvm::pointer_type())
    };
    let [zero, one, minus_one, element, offset] =
        [0, 1, -1, bytes, window.offset].map(|value| Constant::index(builder, value));
    let (second, end) =
        (chain(builder, first, &[(AddI, one), (MinSI, last)]), IntBinary::build(builder, AddI, last, one));
    let [first_row, second_row] = [first, second].map(|number| row(builder, number));
    let [start, next] = [first_row, second_row].map(|pointer| address_of(builder, pointer));
    let stride = chain(builder, next, &[(SubI, start), (DivSI, element)]);

    let is_even = Constant::bool(builder, true);
    let scan = scf::For::build(builder, first, end, one, &[is_even]);
    let inside = &mut builder.inside(scan.body(builder));
    let number = scan.induction_variable(inside);
    let pointer = row(inside, number);
    let (actual, expected) = (
        address_of(inside, pointer),
        chain(inside, number, &[(SubI, first), (MulI, stride), (MulI, element), (AddI, start)]),
    );
    let agrees = CmpI::build(inside, IntPredicate::Eq, actual, expected);
    let is_even = IntBinary::build(inside, AndI, scan.iter_args(inside)[0], agrees);
    scf::Yield::build(inside, &[is_even]);
    require(builder, scan.results(builder)[0], outcome);

    let back = chain(builder, first, &[(MulI, stride), (MulI, element), (MulI, minus_one), (AddI, offset)]);
    placed.zero = advance(builder, first_row, back, 1);
    placed.strides.insert(0, stride);
    let (address, count) = (address_of(builder, table), chain(builder, end, &[(SubI, first), (MaxSI, zero)]));
    let first = convert(builder, first, wide());
    Footprint::new(builder, address, first, vec![count], vec![one], window.pitch)
}

impl Placed {
    /// An address, and how many elements from it the subscripts are zero.
    fn start(&self, builder: &mut Builder) -> (Value, Value) {
        if !builder.ty(self.zero).is_memref() {
            return (address_of(builder, self.zero), Constant::index(builder, 0));
        }
        let metadata = memref::ExtractStridedMetadata::build(builder, self.zero);
        (memref::ExtractAlignedPointerAsIndex::build(builder, self.zero), metadata.offset(builder))
    }

    fn load(&self, builder: &mut Builder, element: Type, indices: &[Value]) -> Value {
        let pointer = indices.iter().zip(&self.strides).fold(self.zero, |pointer, (&index, &stride)| {
            let elements = IntBinary::build(builder, MulI, index, stride);
            advance(builder, pointer, elements, element_bytes(element).into())
        });
        llvm::Load::build(builder, pointer, element)
    }

    fn view(&self, builder: &mut Builder, survey: &Survey) -> Value {
        let ty = builder.ty(survey.window.memref).as_memref().expect("a window is ranked");
        let layout = ty.strided().expect("a window has strides");
        let ((_, mut offset), zero) = (self.start(builder), Constant::index(builder, 0));
        let mut sizes = Vec::new();
        for (dimension, (&[least, greatest], &stride)) in self.ranges.iter().zip(&self.strides).enumerate() {
            let origin = if survey.shifted.contains(&dimension) { least } else { zero };
            offset = chain(builder, origin, &[(MulI, stride), (AddI, offset)]);
            sizes.push(Mixed::Dynamic(size(builder, origin, greatest)));
        }
        let mixed = |known: Option<i64>, value: Value| known.map_or(Mixed::Dynamic(value), Mixed::Static);
        let strides: Vec<_> =
            layout.strides.iter().zip(&self.strides).map(|(&known, &stride)| mixed(known, stride)).collect();
        let base = match builder.ty(self.zero).is_memref() {
            true => self.zero,
            false => lw::AsMemRef::build(builder, self.zero, ty.element),
        };
        memref::ReinterpretCast::build(builder, base, mixed(layout.offset, offset), &sizes, &strides)
    }
}

fn size(builder: &mut Builder, least: Value, greatest: Value) -> Value {
    let [zero, one] = [0, 1].map(|value| Constant::index(builder, value));
    chain(builder, greatest, &[(SubI, least), (AddI, one), (MaxSI, zero)])
}

/// `pointer + count * bytes`, for an index `count`.
fn advance(builder: &mut Builder, pointer: Value, count: Value, bytes: i64) -> Value {
    let count = convert(builder, count, Type::i64());
    GetElementPtr::build(builder, pointer, llvm::array_type(bytes as u64, Type::i8()), &[GepIndex::Value(count)])
}

/// As an index.
fn address_of(builder: &mut Builder, pointer: Value) -> Value {
    let address = llvm::PtrToInt::build(builder, pointer);
    convert(builder, address, Type::index())
}
