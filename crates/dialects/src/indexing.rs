//! The indexing maps and iterator types by which `linalg` and `vector.contract` describe a loop nest.

use loopwright_ir::definition::AttributeKind;
use loopwright_ir::definition::attributes::MapAttr;
use loopwright_ir::{AffineExpr, AffineMap, Attribute, Dim, OpState, Opaque, Printer};

use crate::shaped::{items, require};

pub(crate) const INDEXING_MAPS: &str = "indexing_maps";
pub(crate) const ITERATOR_TYPES: &str = "iterator_types";

/// For each operand, the map from the loops' indices to its own.
pub struct MapsAttr;

impl MapsAttr {
    pub fn attribute(maps: &[AffineMap]) -> Attribute {
        Attribute::Array(maps.iter().cloned().map(Attribute::AffineMap).collect())
    }
}

impl AttributeKind for MapsAttr {
    type Output<'a> = Vec<AffineMap>;
    const DESCRIPTION: &'static str = "an array of affine maps";

    fn read(attribute: &Attribute) -> Option<Vec<AffineMap>> {
        items(attribute, |item| MapAttr::read(item).cloned())
    }
}

/// For each loop, whether it is a reduction and not parallel.
pub struct ReductionsAttr;

impl ReductionsAttr {
    pub(crate) fn attribute(dialect: &str, reductions: &[bool]) -> Attribute {
        let item = |&reduces: &bool| {
            Attribute::Opaque(Opaque(format!("{dialect}.iterator_type<{}>", keyword(reduces)).into()), None)
        };
        Attribute::Array(reductions.iter().map(item).collect())
    }

    /// The custom forms write the iterator types as strings.
    pub(crate) fn replace_strings(state: &mut OpState) {
        let word = |item: &Attribute| match item {
            Attribute::String(word, _) => is_reduction(str::from_utf8(word).ok()?),
            other => Self::read_item(other),
        };
        if let Some(reductions) = state.attributes.get(ITERATOR_TYPES).and_then(|list| items(list, word)) {
            state.attributes.set(ITERATOR_TYPES, Self::attribute(state.name.dialect(), &reductions));
        }
    }

    /// ` {...}` with the attributes of `op` that have one of `names`, and the iterator types as strings.
    pub(crate) fn print_with_strings(printer: &mut Printer, op: loopwright_ir::Op, names: &[&str]) {
        let mut attributes = printer.module().attributes(op).clone();
        let reductions = attributes.get(ITERATOR_TYPES).and_then(Self::read).unwrap_or_default();
        let words = reductions.into_iter().map(|reduces| Attribute::string(keyword(reduces)));
        attributes.set(ITERATOR_TYPES, Attribute::Array(words.collect()));
        printer.entries(" {", &attributes, |name, _| names.contains(&name.as_str()), "}");
    }

    fn read_item(item: &Attribute) -> Option<bool> {
        let Attribute::Opaque(text, None) = item else { return None };
        is_reduction(text.0.split_once(".iterator_type<")?.1.strip_suffix('>')?.trim())
    }
}

fn keyword(is_reduction: bool) -> &'static str {
    if is_reduction { "reduction" } else { "parallel" }
}

fn is_reduction(word: &str) -> Option<bool> {
    [false, true].into_iter().find(|&reduces| keyword(reduces) == word)
}

impl AttributeKind for ReductionsAttr {
    type Output<'a> = Vec<bool>;
    const DESCRIPTION: &'static str = "an array of \"parallel\" and \"reduction\"";

    fn read(attribute: &Attribute) -> Option<Vec<bool>> {
        items(attribute, Self::read_item)
    }
}

/// The map that picks `dimensions` out of `loops`.
pub fn projection(loops: usize, dimensions: impl IntoIterator<Item = usize>) -> AffineMap {
    AffineMap::new(loops, 0, dimensions.into_iter().map(|at| AffineExpr::Dim(at as u32)).collect())
}

/// The loop that a subscript is, if it is nothing else.
pub fn as_loop(subscript: &AffineExpr) -> Option<usize> {
    if let AffineExpr::Dim(at) = subscript { Some(*at as usize) } else { None }
}

/// The inverse of [`projection`], for a map that picks no loop twice.
pub fn projected_loops(map: &AffineMap) -> Option<Vec<usize>> {
    let loops: Vec<usize> = map.results().iter().map(as_loop).collect::<Option<_>>()?;
    loops.iter().enumerate().all(|(at, each)| !loops[..at].contains(each)).then_some(loops)
}

pub fn is_permutation(map: &AffineMap) -> bool {
    projected_loops(map).is_some_and(|loops| loops.len() == map.dims())
}

/// Each operand and dimension of it whose subscript is just `the_loop`. Their size is the loop's.
pub fn dimensions_of_loop(maps: &[AffineMap], the_loop: usize) -> impl Iterator<Item = (usize, usize)> {
    maps.iter().enumerate().flat_map(move |(operand, map)| {
        let own = map.results().iter().enumerate().filter(move |(_, subscript)| as_loop(subscript) == Some(the_loop));
        own.map(move |(dimension, _)| (operand, dimension))
    })
}

/// The number of iterations of each loop, as far as the operands' `shapes` say.
pub fn static_loop_sizes(maps: &[AffineMap], shapes: &[Vec<Dim>], loops: usize) -> Vec<Dim> {
    (0..loops).map(|each| dimensions_of_loop(maps, each).find_map(|(operand, at)| shapes[operand][at])).collect()
}

/// Checks that the maps give each loop one size, and that the static shapes hold what the loops reach.
pub(crate) fn check_maps(maps: &[AffineMap], shapes: &[Vec<Dim>], loops: usize) -> Result<(), String> {
    require(maps.len() == shapes.len(), &format!("needs {} indexing maps, not {}", shapes.len(), maps.len()))?;
    for (operand, (map, shape)) in maps.iter().zip(shapes).enumerate() {
        if (map.dims(), map.symbols(), map.results().len()) != (loops, 0, shape.len()) {
            let rank = shape.len();
            return Err(format!("needs a map for operand {operand} from {loops} loops to {rank} indices, not {map}"));
        }
    }
    if let Some(free) = (0..loops).find(|&each| dimensions_of_loop(maps, each).next().is_none()) {
        return Err(format!("has no operand that gives loop d{free} its size"));
    }
    let sizes = static_loop_sizes(maps, shapes, loops);
    let last: Option<Vec<i64>> = sizes.iter().map(|size| Some(size.filter(|&size| size > 0)? - 1)).collect();
    for (operand, (map, shape)) in maps.iter().zip(shapes).enumerate() {
        for (dimension, (subscript, size)) in map.results().iter().zip(shape).enumerate() {
            let Some(size) = *size else { continue };
            let place = || format!("dimension {dimension} of operand {operand}, whose size is {size}");
            if let Some(wanted) = as_loop(subscript).and_then(|each| sizes[each]).filter(|&wanted| wanted != size) {
                return Err(format!("has a loop of {wanted} iterations over {}", place()));
            }
            let ends =
                last.iter().flat_map(|last| [subscript.evaluate(&vec![0; loops], &[]), subscript.evaluate(last, &[])]);
            if let Some(outside) = ends.flatten().find(|index| !(0..size).contains(index)) {
                return Err(format!("reaches index {outside} of {}", place()));
            }
        }
    }
    Ok(())
}
