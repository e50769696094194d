//! Types.

use super::Writer;
use crate::{Attribute, Dim, Layout, Signedness, Strided, Type, TypeKind};

impl Writer {
    pub fn ty(&mut self, ty: Type) {
        if let Some(text) = self.type_texts.as_ref().and_then(|texts| texts.get(&ty)) {
            return self.out.push_str(text);
        }
        let start = self.out.len();
        self.type_kind(ty.kind());
        // A long text is made of shorter ones, and keeping each level of it would take quadratic room.
        if let Some(texts) = self.type_texts.as_mut().filter(|_| self.out.len() - start <= 256) {
            texts.insert(ty, self.out[start..].into());
        }
    }

    pub fn types(&mut self, types: &[Type]) {
        self.list("", types.iter().copied(), "", Self::ty);
    }

    pub fn function_type(&mut self, inputs: &[Type], results: &[Type]) {
        self.list("(", inputs.iter().copied(), ")", Self::ty);
        self.arrow_types(results);
    }

    pub fn arrow_types(&mut self, results: &[Type]) {
        self.text(" -> ");
        match *results {
            [only] if only.as_function().is_none() => self.ty(only),
            _ => self.list("(", results.iter().copied(), ")", Self::ty),
        }
    }

    pub fn strided(&mut self, strided: &Strided) {
        self.list("strided<[", strided.strides.iter().copied(), "]", Self::dim);
        if strided.offset != Some(0) {
            self.text(", offset: ");
            self.dim(strided.offset);
        }
        self.text(">");
    }

    fn type_kind(&mut self, kind: &TypeKind) {
        match kind {
            TypeKind::Index => self.text("index"),
            TypeKind::Integer { width, signedness } => {
                self.text(match signedness {
                    Signedness::Signless => "i",
                    Signedness::Signed => "si",
                    Signedness::Unsigned => "ui",
                });
                self.unsigned((*width).into());
            }
            TypeKind::Float(kind) => self.text(kind.name()),
            TypeKind::None => self.text("none"),
            TypeKind::Complex(part) => self.list("complex<", [*part], ">", Self::ty),
            TypeKind::Tuple(types) => self.list("tuple<", types.iter().copied(), ">", Self::ty),
            TypeKind::Function(function) => self.function_type(&function.inputs, &function.results),
            TypeKind::Vector(vector) => {
                self.text("vector<");
                for (size, &is_scalable) in vector.shape.iter().zip(&vector.scalable) {
                    let (open, close) = if is_scalable { ("[", "]") } else { ("", "") };
                    self.display(format_args!("{open}{size}{close}x"));
                }
                self.list("", [vector.element], ">", Self::ty);
            }
            TypeKind::Tensor { shape, element, encoding } => {
                self.shaped("tensor<", shape, *element);
                if let Some(encoding) = encoding {
                    self.text(", ");
                    self.attribute(encoding);
                }
                self.text(">");
            }
            TypeKind::UnrankedTensor { element } => self.list("tensor<*x", [*element], ">", Self::ty),
            TypeKind::MemRef(memref) => {
                self.shaped("memref<", &memref.shape, memref.element);
                self.layout(&memref.layout);
                self.memref_end(memref.memory_space.as_ref(), matches!(memref.layout, Layout::Other(_)));
            }
            TypeKind::UnrankedMemRef { element, memory_space } => {
                self.shaped("memref<*x", &[], *element);
                self.memref_end(memory_space.as_ref(), false);
            }
            TypeKind::Opaque(opaque) => self.display(format_args!("!{}", opaque.0)),
        }
    }

    fn shaped(&mut self, open: &str, shape: &[Dim], element: Type) {
        self.text(open);
        for &size in shape {
            self.dim(size);
            self.text("x");
        }
        self.ty(element);
    }

    fn layout(&mut self, layout: &Layout) {
        match layout {
            Layout::Identity => {}
            Layout::Strided(strided) => self.list(", ", [strided], "", Self::strided),
            Layout::Map(map) => self.list(", ", [&Attribute::AffineMap(map.clone())], "", Self::attribute),
            Layout::Other(attribute) => self.list(", ", [attribute], "", Self::attribute),
        }
    }

    /// An unknown attribute is a layout only if a memory space follows it.
    fn memref_end(&mut self, memory_space: Option<&Attribute>, needs_space: bool) {
        match memory_space {
            Some(space) => self.list(", ", [space], ">", Self::short_attribute),
            None => self.text(if needs_space { ", 0>" } else { ">" }),
        }
    }

    fn dim(&mut self, dim: Dim) {
        match dim {
            Some(value) => self.integer(value),
            None => self.text("?"),
        }
    }
}
