//! The boundary with other code: the entries, and the adapters to and from upstream's two conventions.

use loopwright_dialects::func::Func;
use loopwright_ir::{FunctionType, Op, OpView, Type};

use super::code::{INDEX, Ty, Val, WORD, index, types_of};
use super::types::{Parts, return_type};
use super::writer::Writer;
use crate::abi::{Convention, Descriptor, exports, external_function, is_unranked};
use crate::ops::element;
use crate::printer::Result;
use crate::refusals::check_main;
use crate::scalar::Scalar;
use crate::{Entry, PACKED_ENTRY};

impl Writer<'_> {
    pub fn entry(&mut self, entry: &Entry) -> Result {
        let root = self.module.root();
        match entry {
            Entry::Library => exports(self.module)?.into_iter().try_for_each(|export| {
                self.export(export.function, &export.symbol, Convention::Interface)?;
                export.plain.map_or(Ok(()), |plain| self.export(export.function, &plain, Convention::Expanded))
            }),
            Entry::Main(name) => self.main(self.find_function(root, name)?),
            Entry::Loaded(_) => unreachable!("code is loaded only through C"),
            Entry::Packed(name) => self.packed_entry(self.find_function(root, name)?),
        }
    }

    fn main(&mut self, function: Func) -> Result {
        check_main(self.module, function)?;
        let (ty, callee, none) =
            (function.function_type(self.module), self.function_symbol(function)?, self.begin(&[]));
        self.runtime(&Ty::Void, "own_process", &[]);
        for (&result, parts) in ty.results.iter().zip(self.call_function(ty, &callee, &[])) {
            match Scalar::of(result) {
                Some(Scalar::Float(float)) => {
                    _ = self.runtime(&Ty::Void, "print_float_result", &[self.as_double(float, &parts[0])])
                }
                Some(Scalar::Integer(_)) => self.print_scalar(result, &parts[0]),
                None => continue,
            }
            self.print_text(b"\n");
        }
        let is_written = self.compare("ne", &self.runtime(&WORD, "flush", &[]), &WORD.zero());
        self.require(&is_written, self.string(b""), b"cannot write to standard output");
        self.line("ret i32 0");
        self.define_function("i32 @main", none, "");
        Ok(())
    }

    fn packed_entry(&mut self, function: Func) -> Result {
        let (op, ty, callee) = (function.op(), function.function_type(self.module), self.function_symbol(function)?);
        let lists = self.begin(&[self.pointer(), self.pointer()]);
        let address =
            |list: usize, at| self.load(&self.offset(&lists[list], &self.pointer(), &index(at)), &self.pointer());
        self.runtime(&Ty::Void, "own_process", &[]);
        let argument = |(&input, at)| {
            self.receive(op, input, &self.load(&address(0, at), &self.outer_type(input)), Descriptor::Lent)
        };
        let arguments: Vec<_> = ty.inputs.iter().zip(0..).map(argument).collect();
        for ((&result, parts), at) in ty.results.iter().zip(self.call_function(ty, &callee, &arguments)).zip(0..) {
            self.store(&self.send(op, result, &parts, Descriptor::Given), &address(1, at));
        }
        self.runtime(&WORD, "flush", &[]);
        self.line("ret void");
        self.define_function(&format!("void @{PACKED_ENTRY}"), &lists, "");
        Ok(())
    }

    /// The object in which other code holds a value. Both 16-bit floats cross a call as `half` does.
    fn outer_type(&self, ty: Type) -> Ty {
        match Scalar::of(ty) {
            Some(scalar) if scalar.is_half() => Ty::Half,
            _ if is_unranked(ty) => Ty::Struct([INDEX, self.pointer()].into()),
            _ => self.stored(ty),
        }
    }

    fn receive(&self, op: Op, ty: Type, object: &Val, descriptor: Descriptor) -> Parts {
        if object.ty == Ty::Half {
            return vec![self.coerce(object, &super::types::scalar(element(ty)))];
        } else if !is_unranked(ty) {
            return self.unpack(ty, object);
        }
        let (own, rank, outer) = (self.slot(&self.held(ty), None, None), self.field(object, 0), self.field(object, 1));
        self.runtime(&Ty::Void, "receive_unranked", &[own.clone(), rank, outer.clone(), self.place(op)]);
        if descriptor == Descriptor::Given {
            self.free(&outer);
        }
        vec![self.load(&own, &self.held(ty))]
    }

    fn send(&self, op: Op, ty: Type, parts: &[Val], descriptor: Descriptor) -> Val {
        if !is_unranked(ty) {
            return self.coerce(&self.pack(ty, parts), &self.outer_type(ty));
        }
        let own = self.spill(&parts[0]);
        let outer = match descriptor {
            Descriptor::Lent => self.coerce(&self.offset(&own, &INDEX, &index(1)), &self.pointer()),
            Descriptor::Given => self.runtime(&self.pointer(), "give_unranked", &[own, self.place(op)]),
        };
        self.record(&[self.field(&parts[0], 0), outer])
    }

    fn outer_parameters(&self, ty: Type, convention: Convention) -> Vec<Ty> {
        match (self.outer_type(ty), convention) {
            (Ty::Struct(_), Convention::Interface) => vec![self.pointer()],
            (Ty::Struct(fields), Convention::Expanded) => fields.to_vec(),
            (other, _) => vec![other],
        }
    }

    fn outer_results(&self, ty: &FunctionType) -> Ty {
        return_type(ty.results.iter().map(|&ty| self.outer_type(ty)).collect())
    }

    /// Defines `symbol`, by which other code calls `function`.
    fn export(&mut self, function: Func, symbol: &str, convention: Convention) -> Result {
        let (op, ty, callee) = (function.op(), function.function_type(self.module), self.function_symbol(function)?);
        let has_pointer = convention.has_result_pointer(&ty.results);
        let inputs = ty.inputs.iter().flat_map(|&input| self.outer_parameters(input, convention));
        let parameters = self.begin(&has_pointer.then(|| self.pointer()).into_iter().chain(inputs).collect::<Vec<_>>());
        let mut rest = parameters.iter().skip(has_pointer.into()).cloned();
        let argument = |&input: &Type| {
            let own: Vec<_> = rest.by_ref().take(self.outer_parameters(input, convention).len()).collect();
            let object = match convention {
                _ if !input.is_memref() => own[0].clone(),
                Convention::Interface => self.load(&own[0], &self.outer_type(input)),
                Convention::Expanded => self.record(&own),
            };
            self.receive(op, input, &object, Descriptor::Lent)
        };
        let arguments: Vec<_> = ty.inputs.iter().map(argument).collect();
        let results = ty.results.iter().zip(self.call_function(ty, &callee, &arguments));
        let objects: Vec<_> = results.map(|(&ty, parts)| self.send(op, ty, &parts, Descriptor::Given)).collect();
        let mut returned = self.returned(&objects);
        if has_pointer {
            self.store(&returned, &parameters[0]);
            returned = self.returned(&[]);
        }
        self.line(format!("ret {returned}").trim_end());
        let extension = if matches!(returned.ty, Ty::Int(8 | 16)) { "signext " } else { "" };
        self.define_function(&format!("{extension}{} @{symbol}", returned.ty), &parameters, "");
        Ok(())
    }

    /// The body of our stand-in for a function that is defined elsewhere.
    pub fn call_external(&self, function: Func, arguments: &[Parts]) -> Result<Parts> {
        let (op, ty) = (function.op(), function.function_type(self.module));
        let (convention, symbol) = external_function(self.module, function)?;
        let results_type = self.outer_results(ty);
        let pointer = convention.has_result_pointer(&ty.results).then(|| self.slot(&results_type, None, None));
        let mut sent = Vec::from_iter(pointer.iter().map(|pointer| self.coerce(pointer, &self.pointer())));
        for (&input, parts) in ty.inputs.iter().zip(arguments) {
            let object = self.send(op, input, parts, Descriptor::Lent);
            match (&object.ty, convention) {
                (Ty::Struct(_), Convention::Interface) => sent.push(self.coerce(&self.spill(&object), &self.pointer())),
                (Ty::Struct(fields), _) => sent.extend((0..fields.len()).map(|at| self.field(&object, at))),
                _ => sent.push(object),
            }
        }
        let result = if pointer.is_some() { Ty::Void } else { results_type.clone() };
        self.declare("", &result, &symbol, &types_of(&sent));
        let returned = self.call("", &result, &format!("@{symbol}"), &sent, " nobuiltin");
        let returned = pointer.map_or(returned, |pointer| self.load(&pointer, &results_type));
        let results = ty.results.iter().zip(self.results(&returned, ty.results.len()));
        Ok(results.flat_map(|(&ty, object)| self.receive(op, ty, &object, Descriptor::Given)).collect())
    }
}
