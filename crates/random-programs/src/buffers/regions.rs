//! The operations with regions, which give and carry memrefs.

use super::writer::{GLOBAL, MemRef, Origin, Origins, Type, Writer, all_origins, names, type_list, typed};

impl Writer {
    pub fn region(&mut self) {
        let types = self.types(3);
        match self.random.below(14) {
            0..4 => {
                let condition = self.condition();
                self.two_ways(&format!("scf.if {condition}"), "scf.yield", &types);
            }
            4 => self.index_switch(&types),
            5 => self.once("scf.execute_region", "scf.yield", &types),
            6 => self.once("memref.alloca_scope", "memref.alloca_scope.return", &types),
            7..9 => {
                let (variable, zero, one, end) = (self.name("%i"), self.index(0), self.index(1), self.draw(4));
                self.counted(&format!("scf.for {variable} = {zero} to {end} step {one}"), "scf.yield", &types, |_| {});
            }
            9..11 => self.affine_loop(&types),
            11 | 12 if self.scope.iteration.is_none() => self.while_loop(&types),
            _ if self.scope.iteration.is_none() => self.parallel(),
            _ => {}
        }
    }

    /// Opens an operation that has results of `types`, and returns their names.
    fn open(&mut self, types: &[Type], operation: &str) -> Vec<String> {
        let results: Vec<String> = types.iter().map(|_| self.name("%r")).collect();
        self.line(if types.is_empty() { operation.into() } else { format!("{} = {operation}", results.join(", ")) });
        results
    }

    /// Statements, and a terminator that passes memrefs of `types`.
    fn body(&mut self, terminator: &str, types: &[Type]) -> Vec<MemRef> {
        self.statements();
        let passed = self.pick_all(types);
        self.line(format!("{terminator} {}", typed(&passed)));
        passed
    }

    /// Closes an operation whose results come from one of `ways`.
    fn close_choice(&mut self, results: Vec<String>, ways: &[Vec<MemRef>]) {
        self.line("}");
        for (slot, name) in results.into_iter().enumerate() {
            self.add(name, ways[0][slot].ty, all_origins(ways.iter().map(|way| &way[slot])));
        }
    }

    /// Closes a loop, any of whose results may be any of `passed`.
    fn close_loop(&mut self, results: Vec<String>, types: &[Type], passed: &[MemRef], carried: Origin) {
        self.line("}");
        let mut origins = all_origins(passed);
        origins.remove(&carried);
        results.into_iter().zip(types).for_each(|(name, &ty)| _ = self.add(name, ty, origins.clone()));
    }

    fn two_ways(&mut self, head: &str, terminator: &str, types: &[Type]) {
        let results = self.open(types, &format!("{head} {}{{", arrow(types)));
        let mut ways = vec![self.nested(false, |this| this.body(terminator, types))];
        if !types.is_empty() || self.random.percent(50) {
            self.line("} else {");
            ways.push(self.nested(false, |this| this.body(terminator, types)));
        }
        self.close_choice(results, &ways);
    }

    fn index_switch(&mut self, types: &[Type]) {
        let (selector, list) = (self.draw(3), type_list(types.iter().copied()));
        let results = self
            .open(types, &format!("scf.index_switch {selector}{}{list}", if types.is_empty() { "" } else { " -> " }));
        let way = |label: &str| {
            self.line(label);
            self.nested(false, |this| this.body("scf.yield", types))
        };
        let ways = ["case 0 {", "} case 1 {", "} default {"].map(way);
        self.close_choice(results, &ways);
    }

    fn once(&mut self, head: &str, terminator: &str, types: &[Type]) {
        let results = self.open(types, &format!("{head} {}{{", arrow(types)));
        let way = self.nested(head == "scf.execute_region", |this| this.body(terminator, types));
        self.close_choice(results, &[way]);
    }

    /// The `%a = %first, ...` of a loop, and the arguments that it names.
    fn carried(&mut self, inits: &[MemRef]) -> (String, Vec<String>) {
        let arguments: Vec<String> = inits.iter().map(|_| self.name("%a")).collect();
        let pairs: Vec<String> =
            arguments.iter().zip(inits).map(|(name, init)| format!("{name} = {}", init.name)).collect();
        (pairs.join(", "), arguments)
    }

    fn receive(&mut self, arguments: Vec<String>, types: &[Type], carried: Origin) {
        // In a parallel loop it may be shared with the other iterations, as a global is.
        let origins: Origins = self.scope.iteration.iter().map(|_| GLOBAL).chain([carried]).collect();
        arguments.into_iter().zip(types).for_each(|(name, &ty)| _ = self.add(name, ty, origins.clone()));
    }

    fn counted(&mut self, head: &str, terminator: &str, types: &[Type], start: impl FnOnce(&mut Self)) {
        let inits = self.pick_all(types);
        let (pairs, arguments) = self.carried(&inits);
        let carries = if types.is_empty() { String::new() } else { format!("iter_args({pairs}) {}", arrow(types)) };
        let results = self.open(types, &format!("{head} {carries}{{"));
        let (carried, yielded) = self.nested(false, |this| {
            let carried = this.enter_loop();
            this.receive(arguments, types, carried);
            start(this);
            (carried, this.body(terminator, types))
        });
        self.close_loop(results, types, &[inits, yielded].concat(), carried);
    }

    fn affine_loop(&mut self, types: &[Type]) {
        let (variable, trips, inner) = (self.name("%i"), self.random.below(4), self.types(2));
        let has_branch = self.random.percent(60);
        self.counted(&format!("affine.for {variable} = 0 to {trips}"), "affine.yield", types, |this| {
            if has_branch {
                this.two_ways(&format!("affine.if affine_set<(i) : (i - 1 == 0)>({variable})"), "affine.yield", &inner);
            }
        });
    }

    fn while_loop(&mut self, types: &[Type]) {
        let (inits, out) = (self.pick_all(types), self.types(3));
        let (pairs, arguments) = self.carried(&inits);
        let lists = [types, &out].map(|types| type_list(types.iter().copied()));
        let results = self.open(&out, &format!("scf.while ({pairs}) : ({}) -> ({}) {{", lists[0], lists[1]));
        let floor = self.scope.floor;
        let carried = self.enter_loop();
        let passed = self.nested(false, |this| {
            this.receive(arguments, types, carried);
            let condition = this.condition();
            this.body(&format!("scf.condition({condition})"), &out)
        });
        self.line("} do {");
        let yielded = self.nested(false, |this| {
            let arguments: Vec<String> = out.iter().map(|_| this.name("%a")).collect();
            let label = this.name("^b");
            this.label(&label, &arguments, &out);
            this.receive(arguments, &out, carried);
            this.body("scf.yield", types)
        });
        self.scope.floor = floor;
        self.close_loop(results, &out, &[inits, passed, yielded].concat(), carried);
    }

    fn parallel(&mut self) {
        let (variable, zero, one, three) = (self.name("%i"), self.index(0), self.index(1), self.index(3));
        let nothing = self.value("arith.constant 0 : i32");
        let sum = self.value(format!(
            "scf.parallel ({variable}) = ({zero}) to ({three}) step ({one}) init ({nothing}) -> i32 {{"
        ));
        self.nested(false, |this| {
            this.enter_loop();
            this.scope.iteration = Some((variable, this.scope.floor));
            this.statements();
            let memref = this.pick(Type::Strided);
            let (value, [first, second, both]) =
                (this.read(memref), ["%a", "%a", "%v"].map(|prefix| this.name(prefix)));
            this.line(format!("scf.reduce({value} : i32) {{ ^bb0({first}: i32, {second}: i32):"));
            this.line(format!("  {both} = arith.addi {first}, {second} : i32"));
            this.line(format!("  scf.reduce.return {both} : i32 }}"));
        });
        self.line("}");
        self.line(format!("vector.print {sum} : i32"));
    }

    /// A loop that reallocates the buffer that it carries, or replaces it and perhaps frees the old one.
    pub fn loop_that_frees(&mut self) {
        let (init, ty) = (self.give_up(Type::Dynamic), Type::Dynamic);
        let (variable, zero, one, end) = (self.name("%i"), self.index(0), self.index(1), self.draw(4));
        let (pairs, mut arguments) = self.carried(&[init]);
        let result = self
            .value(format!("scf.for {variable} = {zero} to {end} step {one} iter_args({pairs}) {}{{", arrow(&[ty])));
        self.nested(false, |this| {
            this.enter_loop();
            let origins = [this.origin()].into();
            this.add(arguments.remove(0), ty, origins);
            this.statements();
            let next = this.give_up(ty);
            this.line(format!("scf.yield {} : {}", names(&[next]), ty.text()));
        });
        self.line("}");
        let origins = [self.origin()].into();
        self.add(result, ty, origins);
    }
}

fn arrow(types: &[Type]) -> String {
    if types.is_empty() { String::new() } else { format!("-> ({}) ", type_list(types.iter().copied())) }
}
