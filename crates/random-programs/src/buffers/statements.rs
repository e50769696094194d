//! The choice of a statement, and those that have no control flow of their own.

use super::writer::{GLOBAL, MemRef, Origins, PART, Type, Writer, all_origins};

const DEEPEST: usize = 4;

impl Writer {
    pub fn statements(&mut self) {
        let most = if self.scope.depth == 1 { 9 } else { 4 };
        for _ in 0..self.random.within(1..=most) {
            self.statement();
        }
    }

    fn statement(&mut self) {
        let (may_nest, is_serial) = (self.scope.depth < DEEPEST, self.scope.iteration.is_none());
        match self.random.below(100) {
            0..16 => {
                let ty = self.any_type();
                self.allocate(ty);
            }
            16..24 => self.select(),
            24..31 => self.view(),
            31..33 => self.clone_one(),
            33..35 => {
                let global = self.value("memref.get_global @shared : memref<4xi32>");
                self.add(global, Type::Static, [GLOBAL].into());
            }
            35..37 => self.reallocate(),
            37..43 if self.features.frees => self.free(),
            43..45 if self.features.frees && may_nest => self.loop_that_frees(),
            45..60 if may_nest => self.region(),
            60..70 if may_nest && is_serial && self.scope.allows_blocks => self.branches(),
            70..77 if is_serial && self.scope.depth <= 3 => self.call(),
            77..78 if is_serial && may_nest => self.table(),
            78..79 if is_serial => self.compare_addresses(),
            79..89 => self.write(),
            _ => self.show(),
        }
    }

    pub fn allocate(&mut self, wanted: Type) -> MemRef {
        let (ty, size) = (wanted.min(Type::Dynamic), self.random.pick(&[1, 2, 3, 8, 20]));
        let size = if ty == Type::Static { String::new() } else { self.index(size) };
        let name = self.value(format!("memref.alloc({size}) : {}", ty.text()));
        let origins = [self.origin()].into();
        self.add_filled(name, ty, origins)
    }

    pub fn add_filled(&mut self, name: String, ty: Type, origins: Origins) -> MemRef {
        let memref = self.add(name, ty, origins);
        let (whole, first) = (self.cast(memref.clone(), Type::Strided), self.random.below(1000));
        let first = self.value(format!("arith.constant {first} : i32"));
        self.line(format!("func.call @fill({}, {first}) : ({}, i32) -> ()", whole.name, whole.ty.text()));
        memref
    }

    fn select(&mut self) {
        let ty = self.any_type();
        let (condition, both) = (self.condition(), self.pick_all(&[ty, ty]));
        let name = self.value(format!("arith.select {condition}, {}, {} : {}", both[0].name, both[1].name, ty.text()));
        self.add(name, ty, all_origins(&both));
    }

    fn view(&mut self) {
        let (name, ty, mut origins) = match self.random.below(4) {
            0 => {
                let (whole, square) = (self.pick(Type::Static), "memref<2x2xi32>");
                let expanded = self.value(format!(
                    "memref.expand_shape {} [[0, 1]] output_shape [2, 2] : memref<4xi32> into {square}",
                    whole.name
                ));
                (
                    self.value(format!("memref.collapse_shape {expanded} [[0, 1]] : {square} into memref<4xi32>")),
                    Type::Static,
                    whole.origins,
                )
            }
            1 => {
                let (bytes, shift) = (self.value("memref.alloc() : memref<24xi8>"), self.index(8));
                let name = self.value(format!("memref.view {bytes}[{shift}][] : memref<24xi8> to memref<4xi32>"));
                let origins = [self.origin(), PART].into();
                self.add_filled(name, Type::Static, origins);
                return;
            }
            _ => {
                let (whole, one) = (self.pick(Type::Strided), self.index(1));
                let (last, ty) = (self.last_index(&whole), Type::Strided.text());
                (
                    self.value(format!("memref.subview {}[{last}] [{one}] [{one}] : {ty} to {ty}", whole.name)),
                    Type::Strided,
                    whole.origins,
                )
            }
        };
        origins.insert(PART);
        self.add(name, ty, origins);
    }

    fn clone_one(&mut self) {
        let (model, ty) = (self.pick(Type::Dynamic), Type::Dynamic.text());
        let (name, origins) =
            (self.value(format!("bufferization.clone {} : {ty} to {ty}", model.name)), [self.origin()].into());
        self.add(name, Type::Dynamic, origins);
    }

    /// A memref of type `ty` that the program may free. Nothing that shares its buffer is used from now on.
    pub fn give_up(&mut self, ty: Type) -> MemRef {
        let floor = self.scope.floor;
        let memref = self.pick_where(ty, |each| each.origins.iter().all(|&origin| origin >= floor));
        self.freed.extend(&memref.origins);
        memref
    }

    fn free(&mut self) {
        let ty = self.any_type();
        let memref = self.give_up(ty);
        self.line(format!("memref.dealloc {} : {}", memref.name, ty.text()));
    }

    pub fn reallocate(&mut self) {
        let old = self.give_up(Type::Dynamic);
        let (name, origins) = (self.resize(&old), [self.origin()].into());
        self.add(name, Type::Dynamic, origins);
    }

    /// Reallocates to one element, or to one more than before.
    pub fn resize(&mut self, old: &MemRef) -> String {
        let (ty, zero, one) = (old.ty.text(), self.index(0), self.index(1));
        if self.random.percent(30) {
            return self.value(format!("memref.realloc {}({one}) : {ty} to {ty}", old.name));
        }
        let size = self.value(format!("memref.dim {}, {zero} : {ty}", old.name));
        let larger = self.value(format!("arith.addi {size}, {one} : index"));
        let new = self.value(format!("memref.realloc {}({larger}) : {ty} to {ty}", old.name));
        let first = self.value(format!("memref.load {new}[{zero}] : {ty}"));
        self.line(format!("memref.store {first}, {new}[{size}] : {ty}"));
        new
    }

    fn last_index(&mut self, memref: &MemRef) -> String {
        let (zero, one) = (self.index(0), self.index(1));
        let size = self.value(format!("memref.dim {}, {zero} : {}", memref.name, memref.ty.text()));
        self.value(format!("arith.subi {size}, {one} : index"))
    }

    /// The last element as an operand with its type. Every view of a buffer has that element too.
    fn last_element(&mut self, memref: MemRef) -> String {
        let memref = if memref.ty == Type::Unranked { self.cast(memref, Type::Strided) } else { memref };
        format!("{}[{}] : {}", memref.name, self.last_index(&memref), memref.ty.text())
    }

    pub fn read(&mut self, memref: MemRef) -> String {
        let element = self.last_element(memref);
        self.value(format!("memref.load {element}"))
    }

    fn write(&mut self) {
        let own = self.scope.iteration.as_ref().map_or(0, |&(_, first)| first);
        let Some(memref) = self.find(|each| each.origins.iter().all(|&origin| origin >= own)) else { return };
        let (element, change) = (self.last_element(memref), self.random.below(1000));
        let (old, change) =
            (self.value(format!("memref.load {element}")), self.value(format!("arith.constant {change} : i32")));
        let new = self.value(format!("arith.addi {old}, {change} : i32"));
        self.line(format!("memref.store {new}, {element}"));
    }

    pub fn show(&mut self) {
        if let Some(memref) = self.find(|_| true) {
            self.show_one(memref);
        }
    }

    /// In a parallel loop it only reads.
    pub fn show_one(&mut self, memref: MemRef) {
        let value = self.read(memref);
        if self.scope.iteration.is_none() {
            self.line(format!("vector.print {value} : i32"));
        }
    }

    fn compare_addresses(&mut self) {
        let address = |this: &mut Self| {
            let memref = this.pick(Type::Strided);
            this.value(format!(
                "memref.extract_aligned_pointer_as_index {} : {} -> index",
                memref.name,
                memref.ty.text()
            ))
        };
        let (first, second) = (address(self), address(self));
        let is_same = self.value(format!("arith.cmpi eq, {first}, {second} : index"));
        self.line(format!("vector.print {is_same} : i1"));
    }

    /// Stores buffers in a buffer, does something else, and reads them from there.
    fn table(&mut self) {
        let (row, floor) = (Type::Dynamic.text(), self.scope.floor);
        let (ty, kind) = (format!("memref<3x{row}>"), self.random.pick(&["alloc", "alloca"]));
        let (table, first) = (self.value(format!("memref.{kind}() : {ty}")), self.pick(Type::Dynamic));
        self.line(format!("affine.store {}, {table}[0] : {ty}", first.name));
        for _ in 0..self.random.within(1..=2) {
            let variable = self.name("%i");
            self.line(format!("affine.for {variable} = 1 to 3 {{"));
            self.nested(false, |this| {
                let new = this.allocate(Type::Dynamic);
                this.line(format!("affine.store {}, {table}[{variable}] : {ty}", new.name));
            });
            self.line("}");
        }
        self.enter_loop();
        self.statement();
        self.scope.floor = floor;
        let position = self.draw(3);
        let name = self.value(format!("memref.load {table}[{position}] : {ty}"));
        self.show_one(MemRef { name, ty: Type::Dynamic, origins: Origins::new() });
    }
}
