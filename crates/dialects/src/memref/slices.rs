//! Views that choose or rearrange elements by an offset, sizes and strides.

use loopwright_ir::definition::attributes::{I64ArrayAttr, MapAttr};
use loopwright_ir::definition::types::{ANY_MEMREF, INDEX, MEMREF};
use loopwright_ir::definition::{Effects, Folded, Syntax, TypeConstraint};
use loopwright_ir::{
    AffineExpr, AffineMap, Attribute, Builder, Dim, Layout, MemRefType, Module, Op, OpState, Strided, Type, TypeKind,
    Value, op,
};

use super::constraints::{
    STRIDED, check_dynamic_sizes, check_same_element_and_space, check_same_space, has_identity_layout, product, ranked,
    spell, spell_list,
};
use super::{Mixed, Slice};

const BYTES: TypeConstraint = TypeConstraint::new("a memref of i8 with rank 1", |ty| {
    ty.as_memref().is_some_and(|ty| ty.rank() == 1 && ty.element == Type::i8())
});

/// Declares a view whose operands and attributes hold a [`Slice`].
macro_rules! sliced {
    ($(#[$doc:meta])* $view:ident = $name:literal, $source:expr, { $($field:ident: $value:expr),* }) => {
        op! {
            $(#[$doc])*
            $view = $name
            operands {
                source: One($source),
                dynamic_offsets: Many(INDEX),
                dynamic_sizes: Many(INDEX),
                dynamic_strides: Many(INDEX),
            }
            results { result: One(STRIDED) }
            attributes {
                static_offsets: One(I64ArrayAttr),
                static_sizes: One(I64ArrayAttr),
                static_strides: One(I64ArrayAttr),
            }
            where {
                result_name: Some(super::syntax::result_name),
                verify: Some($view::verify),
                effects: Effects::None,
                view_source: Some(|module, op| $view(op).source(module)),
                $($field: $value,)*
            }
        }

        impl $view {
            pub fn build_with_type(builder: &mut Builder, source: Value, slice: &Slice, ty: Type) -> Value {
                builder.create_value(slice.apply(OpState::new(Self::DEF), &[source]).results(&[ty]))
            }

            pub fn slice(self, module: &Module) -> Slice {
                Slice {
                    offsets: Mixed::join(self.static_offsets(module), self.dynamic_offsets(module)),
                    sizes: Mixed::join(self.static_sizes(module), self.dynamic_sizes(module)),
                    strides: Mixed::join(self.static_strides(module), self.dynamic_strides(module)),
                }
            }

            fn checked_slice(self, module: &Module, offsets: usize, rank: usize) -> Result<Slice, String> {
                Mixed::check("offsets", offsets, self.static_offsets(module), self.dynamic_offsets(module))?;
                Mixed::check("sizes", rank, self.static_sizes(module), self.dynamic_sizes(module))?;
                Mixed::check("strides", rank, self.static_strides(module), self.dynamic_strides(module))?;
                check_same_element_and_space(module.ty(self.source(module)), module.ty(self.result(module)))?;
                let slice = self.slice(module);
                if statics(&slice.offsets).iter().chain(&statics(&slice.sizes)).flatten().any(|&item| item < 0) {
                    return Err("cannot have a negative offset or size".into());
                }
                Ok(slice)
            }
        }
    };
}

fn statics(list: &[Mixed]) -> Vec<Dim> {
    list.iter().map(|item| item.as_static()).collect()
}

fn strides_of(ty: &MemRefType) -> Strided {
    ty.strided().expect("the operation takes only a strided memref here")
}

fn with_strides(like: &MemRefType, shape: Vec<Dim>, strided: Strided) -> Type {
    Type::new(TypeKind::MemRef(MemRefType { shape, layout: Layout::Strided(strided), ..like.clone() }))
}

sliced! {
    /// Every `stride`-th element from `offset` on, in each dimension. The result may leave out dimensions of size 1.
    SubView = "memref.subview", STRIDED, { syntax: super::syntax::SUBVIEW, fold: Some(SubView::fold) }
}

impl SubView {
    /// The result keeps every dimension.
    pub fn build(builder: &mut Builder, source: Value, slice: &Slice) -> Value {
        let ty = Self::infer_type(ranked(builder, source), slice);
        Self::build_with_type(builder, source, slice, ty)
    }

    /// The type of `slice` of a strided memref, with every dimension kept.
    pub fn infer_type(source: &MemRefType, slice: &Slice) -> Type {
        Self::infer_reduced_type(source, slice, &vec![true; source.rank()])
    }

    /// The type of `slice` of a strided memref, with only the dimensions that are `kept`.
    pub fn infer_reduced_type(source: &MemRefType, slice: &Slice, kept: &[bool]) -> Type {
        let Strided { strides, offset } = Self::layout(source, slice);
        let keep = |list: Vec<Dim>| list.into_iter().zip(kept).filter(|pair| *pair.1).map(|pair| pair.0).collect();
        with_strides(source, keep(statics(&slice.sizes)), Strided { strides: keep(strides), offset })
    }

    /// For each dimension of the source, whether the result has it.
    pub fn kept_dimensions(self, module: &Module) -> Vec<bool> {
        self.match_dimensions(module, &self.slice(module)).expect("the verifier checked it")
    }

    pub fn result_sizes(self, module: &Module) -> Vec<Mixed> {
        let sizes = self.slice(module).sizes.into_iter().zip(self.kept_dimensions(module));
        sizes.filter_map(|(size, is_kept)| is_kept.then_some(size)).collect()
    }

    fn layout(source: &MemRefType, slice: &Slice) -> Strided {
        let outer = strides_of(source);
        let scaled = |list: &[Mixed]| -> Vec<Dim> {
            list.iter().zip(&outer.strides).map(|(item, &stride)| product(item.as_static(), stride)).collect()
        };
        let offset =
            scaled(&slice.offsets).into_iter().chain([outer.offset]).try_fold(0, |sum, more| more?.checked_add(sum));
        Strided { strides: scaled(&slice.strides), offset }
    }

    /// Dimensions of size 1 with equal strides are interchangeable, so keeping the first that fits loses no match.
    fn match_dimensions(self, module: &Module, slice: &Slice) -> Option<Vec<bool>> {
        let result = ranked(module, self.result(module));
        let mut wanted = result.shape.iter().copied().zip(strides_of(result).strides).peekable();
        let offered =
            statics(&slice.sizes).into_iter().zip(Self::layout(ranked(module, self.source(module)), slice).strides);
        let kept = offered.map(|pair| wanted.next_if_eq(&pair).map(|_| true).or((pair.0 == Some(1)).then_some(false)));
        let kept = kept.collect::<Option<Vec<bool>>>()?;
        wanted.next().is_none().then_some(kept)
    }

    fn verify(module: &Module, op: Op) -> Result<(), String> {
        let (source, result) = (ranked(module, Self(op).source(module)), ranked(module, Self(op).result(module)));
        let slice = Self(op).checked_slice(module, source.rank(), source.rank())?;
        let layout = Self::layout(source, &slice);
        if layout.offset != strides_of(result).offset || Self(op).match_dimensions(module, &slice).is_none() {
            return Err(format!(
                "must give the shape {} with the layout strided<{}, offset: {}>, less any dimensions of size 1",
                spell_list(&statics(&slice.sizes)),
                spell_list(&layout.strides),
                spell(layout.offset)
            ));
        }
        slice.check_bounds(&source.shape)
    }

    /// The whole of the source, under the same type.
    fn fold(module: &Module, op: Op, _: &[Option<Attribute>]) -> Option<Vec<Folded>> {
        let (source, slice) = (Self(op).source(module), Self(op).slice(module));
        let all_are = |list: &[Mixed], value| list.iter().all(|item| item.constant(module) == Some(value));
        let is_whole = module.ty(source) == module.ty(Self(op).result(module))
            && all_are(&slice.offsets, 0)
            && all_are(&slice.strides, 1)
            && slice.sizes.iter().all(|size| size.as_static().is_some());
        is_whole.then(|| vec![Folded::Value(source)])
    }
}

sliced! {
    /// A new offset, sizes and strides over the source's base buffer. The source's own are not used.
    ReinterpretCast = "memref.reinterpret_cast", ANY_MEMREF, { syntax: super::syntax::REINTERPRET_CAST }
}

impl ReinterpretCast {
    /// The result has a strided layout that states all that is static.
    pub fn build(builder: &mut Builder, source: Value, offset: Mixed, sizes: &[Mixed], strides: &[Mixed]) -> Value {
        let source_type = builder.ty(source);
        let ty = MemRefType {
            shape: statics(sizes),
            element: source_type.element_or_self(),
            layout: Layout::Strided(Strided { strides: statics(strides), offset: offset.as_static() }),
            memory_space: super::constraints::memory_space(source_type).cloned(),
        };
        let slice = Slice { offsets: vec![offset], sizes: sizes.to_vec(), strides: strides.to_vec() };
        Self::build_with_type(builder, source, &slice, Type::new(TypeKind::MemRef(ty)))
    }

    fn verify(module: &Module, op: Op) -> Result<(), String> {
        let result = ranked(module, Self(op).result(module));
        let (slice, layout) = (Self(op).checked_slice(module, 1, result.rank())?, strides_of(result));
        let lists = [
            ("offset", &vec![layout.offset], statics(&slice.offsets)),
            ("sizes", &result.shape, statics(&slice.sizes)),
            ("strides", &layout.strides, statics(&slice.strides)),
        ];
        for (what, stated, given) in lists {
            if stated.iter().zip(&given).any(|(stated, given)| stated.is_some() && stated != given) {
                let (given, stated) = (spell_list(&given), spell_list(stated));
                return Err(format!("is given the {what} {given}, but its result type has {stated}"));
            }
        }
        Ok(())
    }
}

op! {
    /// The bytes from `byte_shift` on, as a dense array of any element type.
    View = "memref.view"
    operands { source: One(BYTES), byte_shift: One(INDEX), dynamic_sizes: Many(INDEX) }
    results { result: One(MEMREF) }
    where {
        result_name: Some(super::syntax::result_name),
        syntax: Syntax::Format(
            "$source `[` $byte_shift `]` `` `[` $dynamic_sizes `]` attr-dict `:` type($source) `to` type($result)"
        ),
        traits: loopwright_ir::Traits::MOVES_BASE,
        verify: Some(View::verify),
        effects: Effects::None,
        fold: Some(View::fold),
        view_source: Some(|module, op| View(op).source(module)),
    }
}

impl View {
    pub fn build(builder: &mut Builder, source: Value, byte_shift: Value, ty: Type, dynamic_sizes: &[Value]) -> Value {
        let state = OpState::new(Self::DEF).operand_groups(&[&[source], &[byte_shift], dynamic_sizes]);
        builder.create_value(state.results(&[ty]))
    }

    pub fn sizes(self, module: &Module) -> Vec<Mixed> {
        Mixed::sizes(&ranked(module, self.result(module)).shape, self.dynamic_sizes(module))
    }

    fn verify(module: &Module, op: Op) -> Result<(), String> {
        let (source, result) = (Self(op).source(module), Self(op).result(module));
        if [source, result].iter().any(|&memref| !has_identity_layout(ranked(module, memref))) {
            return Err("needs a source and a result with the identity layout".into());
        }
        check_same_space(module.ty(source), module.ty(result))?;
        check_dynamic_sizes(ranked(module, result), Self(op).dynamic_sizes(module))
    }

    fn fold(module: &Module, op: Op, _: &[Option<Attribute>]) -> Option<Vec<Folded>> {
        let (view, source) = (Self(op), Self(op).source(module));
        let is_whole = module.ty(source) == module.ty(view.result(module))
            && view.dynamic_sizes(module).is_empty()
            && module.constant_integer(view.byte_shift(module)) == Some(0);
        is_whole.then(|| vec![Folded::Value(source)])
    }
}

op! {
    /// The same elements with the dimensions in another order.
    Transpose = "memref.transpose"
    operands { source: One(STRIDED) }
    results { result: One(STRIDED) }
    attributes { permutation: One(MapAttr) }
    where {
        result_name: Some(super::syntax::result_name),
        syntax: super::syntax::TRANSPOSE,
        verify: Some(Transpose::verify),
        effects: Effects::None,
        fold: Some(Transpose::fold),
        view_source: Some(|module, op| Transpose(op).source(module)),
    }
}

impl Transpose {
    /// Dimension `i` of the result is dimension `order[i]` of the source.
    pub fn build(builder: &mut Builder, source: Value, order: &[usize]) -> Value {
        let map = AffineMap::new(order.len(), 0, order.iter().map(|&from| AffineExpr::Dim(from as u32)).collect());
        let (shape, strided) = Self::permute(ranked(builder, source), order);
        let ty = with_strides(ranked(builder, source), shape, strided);
        let state = OpState::new(Self::DEF).operands(&[source]).results(&[ty]);
        builder.create_value(state.attribute("permutation", Attribute::AffineMap(map)))
    }

    /// For each dimension of the result, the dimension of the source that it is.
    pub fn order(self, module: &Module) -> Vec<usize> {
        let dimension = |result: &AffineExpr| if let AffineExpr::Dim(at) = result { Some(*at as usize) } else { None };
        self.permutation(module).results().iter().filter_map(dimension).collect()
    }

    fn permute(source: &MemRefType, order: &[usize]) -> (Vec<Dim>, Strided) {
        let Strided { strides, offset } = strides_of(source);
        let pick = |list: &[Dim]| order.iter().map(|&from| list[from]).collect();
        (pick(&source.shape), Strided { strides: pick(&strides), offset })
    }

    fn verify(module: &Module, op: Op) -> Result<(), String> {
        let (source, result) = (Self(op).source(module), Self(op).result(module));
        check_same_element_and_space(module.ty(source), module.ty(result))?;
        let (source, result) = (ranked(module, source), ranked(module, result));
        let (map, order) = (Self(op).permutation(module), Self(op).order(module));
        let mut sorted = order.clone();
        sorted.sort_unstable();
        if [map.inputs(), map.results().len()] != [source.rank(); 2] || !sorted.into_iter().eq(0..source.rank()) {
            return Err("needs a map that permutes the dimensions of its source".into());
        }
        let (shape, layout) = Self::permute(source, &order);
        if shape != result.shape || layout != strides_of(result) {
            let (shape, strides, offset) = (spell_list(&shape), spell_list(&layout.strides), spell(layout.offset));
            return Err(format!("must give the shape {shape} with the layout strided<{strides}, offset: {offset}>"));
        }
        Ok(())
    }

    /// The identity, alone or as two transposes that undo each other.
    fn fold(module: &Module, op: Op, _: &[Option<Attribute>]) -> Option<Vec<Folded>> {
        let (mut source, mut order) = (Self(op).source(module), Self(op).order(module));
        if let Some(first) = module.defined_by::<Self>(source).filter(|_| !order.is_sorted()) {
            let before = first.order(module);
            (source, order) = (first.source(module), order.iter().map(|&from| before[from]).collect());
        }
        (order.is_sorted() && module.ty(source) == module.ty(Self(op).result(module)))
            .then(|| vec![Folded::Value(source)])
    }
}
