//! Functions, which may return their arguments, free one of them, or call themselves; and the calls to them.

use super::writer::{
    FIRST_ORIGIN, GLOBAL, MemRef, Origins, PART, STACK, Scope, Type, Writer, all_origins, names, type_list, typed,
};

#[derive(Clone)]
pub struct Callee {
    name: String,
    parameters: Vec<Type>,
    results: Vec<Type>,
    /// Whether it may free its first parameter.
    consumes: bool,
    /// Whether it takes a last `index`, and calls itself that deep.
    is_recursive: bool,
    may_return_parameter: bool,
    /// Those of `GLOBAL` and `PART` that a result may have.
    marks: Origins,
}

impl Callee {
    fn ty(&self) -> String {
        let mut inputs: Vec<&str> = self.parameters.iter().map(|ty| ty.text()).collect();
        inputs.extend(self.is_recursive.then_some("index"));
        format!("({}) -> ({})", inputs.join(", "), type_list(self.results.iter().copied()))
    }
}

impl Writer {
    pub fn function(&mut self) {
        let (parameters, results) = (self.types(3), self.types(3));
        let mut callee = Callee {
            name: self.name("@f"),
            consumes: self.features.frees && !parameters.is_empty() && self.random.percent(40),
            is_recursive: self.random.percent(25),
            parameters,
            results,
            may_return_parameter: true,
            marks: [GLOBAL, PART].into(),
        };
        let first = self.origin();
        let mut list = Vec::new();
        // The borrowed parameters may share a buffer, so they share an origin.
        self.scope = Scope { floor: first + 1, ..Scope::default() };
        for (number, &ty) in callee.parameters.iter().enumerate() {
            let (name, origin) = (self.name("%p"), if number == 0 && callee.consumes { self.origin() } else { first });
            list.push(format!("{name}: {}", ty.text()));
            self.add(name, ty, [origin].into());
        }
        list.extend(callee.is_recursive.then(|| "%depth: index".into()));
        let (parameters, visibility) =
            (all_origins(&self.scope.memrefs), self.random.pick(&["private ", "private ", "private ", ""]));
        let results = type_list(callee.results.iter().copied());
        self.line(format!("\nfunc.func {visibility}{}({}) -> ({results}) {{", callee.name, list.join(", ")));
        let origins = self.nested(true, |this| this.function_body(&callee));
        self.line("}");
        callee.may_return_parameter = !origins.is_disjoint(&parameters);
        callee.marks = origins.into_iter().filter(|&origin| origin < FIRST_ORIGIN).collect();
        self.callees.push(callee);
    }

    /// Returns the origins of its results.
    fn function_body(&mut self, own: &Callee) -> Origins {
        if self.random.percent(30) {
            let name = self.value("memref.alloca() : memref<4xi32>");
            self.add_filled(name, Type::Static, [STACK].into());
        }
        self.statements();
        let mut origins = Origins::new();
        if own.is_recursive {
            let (zero, one, [bottom, deeper]) =
                (self.index(0), self.index(1), ["^b", "^b"].map(|prefix| self.name(prefix)));
            let is_bottom = self.value(format!("arith.cmpi eq, %depth, {zero} : index"));
            self.line(format!("cf.cond_br {is_bottom}, {bottom}, {deeper}"));
            self.line(format!("{bottom}:"));
            origins = self.nested(true, |this| this.give_results(own));
            self.line(format!("{deeper}:"));
            let depth = self.value(format!("arith.subi %depth, {one} : index"));
            self.call_to(own, Some(depth));
            self.show();
        }
        origins.extend(self.give_results(own));
        origins
    }

    fn give_results(&mut self, own: &Callee) -> Origins {
        let returned: Vec<MemRef> =
            own.results.iter().map(|&ty| self.pick_where(ty, |it| !it.origins.contains(&STACK))).collect();
        self.line(format!("func.return {}", typed(&returned)));
        all_origins(&returned)
    }

    pub fn main(&mut self) {
        self.scope = Scope { floor: self.origin(), ..Scope::default() };
        self.line("\nfunc.func @main() {");
        self.nested(true, |this| {
            for callee in this.callees.clone().iter().flat_map(|callee| [callee; 3]) {
                this.call_to(callee, None);
                this.show();
            }
            this.statements();
            this.show();
            this.line("func.return");
        });
        self.line("}");
    }

    pub fn call(&mut self) {
        if !self.callees.is_empty() {
            let callee = self.callees[self.random.below(self.callees.len())].clone();
            self.call_to(&callee, None);
        }
    }

    fn call_to(&mut self, callee: &Callee, depth: Option<String>) {
        let argument = |(number, &ty): (usize, &Type)| {
            if number == 0 && callee.consumes { self.give_up(ty) } else { self.pick(ty) }
        };
        let arguments: Vec<MemRef> = callee.parameters.iter().enumerate().map(argument).collect();
        let mut list: Vec<String> = (!arguments.is_empty()).then(|| names(&arguments)).into_iter().collect();
        list.extend(callee.is_recursive.then(|| depth.unwrap_or_else(|| self.draw(3))));

        // Through a value, a result that is not a buffer of its own would be a copy.
        let gives_own = callee.results.len() <= 1 && !callee.may_return_parameter && !callee.marks.contains(&GLOBAL);
        let head = if gives_own && !callee.consumes && self.random.percent(30) {
            let (function, condition) =
                (self.value(format!("func.constant {} : {}", callee.name, callee.ty())), self.condition());
            // The select hides which function it is.
            format!(
                "func.call_indirect {}",
                self.value(format!("arith.select {condition}, {function}, {function} : {}", callee.ty()))
            )
        } else {
            format!("func.call {}", callee.name)
        };
        let results: Vec<String> = callee.results.iter().map(|_| self.name("%r")).collect();
        let equals = if results.is_empty() { "" } else { " = " };
        self.line(format!("{}{equals}{head}({}) : {}", results.join(", "), list.join(", "), callee.ty()));

        let borrowed = &arguments[usize::from(callee.consumes)..];
        let mut origins = if callee.may_return_parameter { all_origins(borrowed) } else { Origins::new() };
        origins.extend(callee.marks.iter().copied().chain([self.origin()]));
        results.into_iter().zip(&callee.results).for_each(|(name, &ty)| _ = self.add(name, ty, origins.clone()));
    }
}
