//! Adapters between our own functions and upstream's conventions, in both directions.

use loopwright_dialects::func::Func;
use loopwright_dialects::llvm::C_INTERFACE;
use loopwright_ir::{FunctionType, Module, Op, OpView, Type, TypeKind};

use super::{Convention, INTERFACE_PREFIX, Linkage, check_boundary, is_returned_as_in_c};
use crate::printer::{Parts, Printer, Result, declarator, parameter_list};
use crate::scalar::Scalar;
use crate::symbols::{external_symbol, fields, joined};

/// Whether the receiver of an unranked memref frees its descriptor. That is so for results.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Descriptor {
    Lent,
    Given,
}

pub fn is_unranked(ty: Type) -> bool {
    matches!(ty.kind(), TypeKind::UnrankedMemRef { .. })
}

impl Printer<'_> {
    /// The C type of the object in which other code holds a value.
    pub(super) fn outer_type(&mut self, ty: Type) -> String {
        match Scalar::of(ty) {
            Some(scalar) if scalar.is_half() => "lw_passed_half".into(),
            _ if is_unranked(ty) => "lw_unranked_reference".into(),
            _ => self.declarations.whole(ty),
        }
    }

    /// Takes in an object of the outer type.
    pub(super) fn receive(&mut self, op: Op, ty: Type, object: &str, descriptor: Descriptor) -> Parts {
        let whole = match Scalar::of(ty) {
            Some(Scalar::Integer(integer)) => integer.read(object),
            Some(scalar) if scalar.is_half() => format!("LW_BITCAST(lw_passed_half, uint16_t, {object})"),
            _ if is_unranked(ty) => format!("lw_receive_unranked({object}, {})", self.place(op)),
            _ => object.into(),
        };
        let parts = self.unpack(ty, &whole);
        if is_unranked(ty) && descriptor == Descriptor::Given {
            emit!(self, "lw_free({object}.descriptor);");
        }
        parts
    }

    /// A variable of the outer type that holds a value.
    pub(super) fn send(&mut self, op: Op, ty: Type, parts: &[String], descriptor: Descriptor) -> String {
        let whole = self.pack(ty, parts);
        let object = match (Scalar::of(ty), descriptor) {
            (Some(Scalar::Integer(integer)), _) => integer.written(&whole),
            (Some(scalar), _) if scalar.is_half() => format!("LW_BITCAST(uint16_t, lw_passed_half, {whole})"),
            (_, Descriptor::Lent) if is_unranked(ty) => format!("lw_lend_unranked(&{whole})"),
            (_, Descriptor::Given) if is_unranked(ty) => format!("lw_give_unranked(&{whole}, {})", self.place(op)),
            _ => whole,
        };
        let outer = self.outer_type(ty);
        self.variable(&outer, &object)
    }

    /// The C types of the parameters that carry one argument.
    fn outer_parameters(&mut self, ty: Type, convention: Convention) -> Vec<String> {
        match convention {
            _ if !ty.is_memref() => vec![self.outer_type(ty)],
            Convention::Interface => vec![format!("{} *", self.outer_type(ty))],
            Convention::Expanded if is_unranked(ty) => vec!["int64_t".into(), "lw_descriptor *".into()],
            Convention::Expanded => self.parameter_types(&[ty]),
        }
    }

    fn outer_results(&mut self, ty: &FunctionType) -> String {
        let outer: Vec<_> = ty.results.iter().map(|&ty| self.outer_type(ty)).collect();
        self.declarations.results(&outer)
    }

    /// Declares the function `symbol` under a C name of ours, and returns that name and its result type.
    fn declare_outer(&mut self, name: String, label: &str, ty: &FunctionType, convention: Convention) -> [String; 2] {
        let mut result = self.outer_results(ty);
        let mut parameters: Vec<_> = ty.inputs.iter().flat_map(|&ty| self.outer_parameters(ty, convention)).collect();
        if convention.has_result_pointer(&ty.results) {
            parameters.insert(0, std::mem::replace(&mut result, "void".into()) + " *");
        }
        let parameters = parameter_list(&parameters);
        [self.declarations.once(name, |name| format!("{result} {name}({parameters}) {label};")), result]
    }

    /// Defines `symbol`, by which other code calls `function`.
    pub(super) fn export(&mut self, function: Func, symbol: &str, convention: Convention, linkage: Linkage) -> Result {
        let (op, ty, callee) = (function.op(), function.function_type(self.module), self.function_name(function)?);
        let suffix = if convention == Convention::Interface { "interface" } else { "expanded" };
        let attributes = match linkage {
            Linkage::Public => "visibility(\"default\")",
            Linkage::Hidden => "weak, visibility(\"hidden\")",
        };
        let label = format!("LW_SYMBOL(\"{symbol}\") __attribute__(({attributes}))");
        let [name, returned] = self.declare_outer(format!("{callee}_{suffix}"), &label, ty, convention);
        let results_type = self.outer_results(ty);
        let has_pointer = convention.has_result_pointer(&ty.results);

        self.begin_function();
        let mut parameters = Vec::from_iter(has_pointer.then(|| format!("{results_type} *results")));
        let mut received = Vec::new();
        for &input in &ty.inputs {
            let types = self.outer_parameters(input, convention);
            let names: Vec<_> = types.iter().map(|_| self.fresh('v')).collect();
            parameters.extend(types.iter().zip(&names).map(|(ty, name)| declarator(ty, name)));
            received.push(names);
        }
        emit!(self, "{returned} {name}({}) {{", parameter_list(&parameters));
        let mut arguments = Vec::new();
        for (&input, names) in ty.inputs.iter().zip(received) {
            let object = match convention {
                _ if !input.is_memref() => names.concat(),
                Convention::Interface => format!("(*{})", names[0]),
                Convention::Expanded if is_unranked(input) => {
                    format!("(lw_unranked_reference){{{}}}", names.join(", "))
                }
                Convention::Expanded => self.pack(input, &names),
            };
            arguments.extend(self.receive(op, input, &object, Descriptor::Lent));
        }
        let results = ty.results.iter().zip(self.call_function(ty, &callee, &arguments));
        let results: Vec<_> = results.map(|(&ty, parts)| self.send(op, ty, &parts, Descriptor::Given)).collect();
        if !results.is_empty() {
            emit!(self, "{} {};", if has_pointer { "*results =" } else { "return" }, joined(&results_type, &results));
        }
        self.line("}");
        Ok(())
    }

    /// The body of our stand-in for a function that is defined elsewhere.
    pub fn call_external(&mut self, function: Func, arguments: &[Parts]) -> Result {
        let (op, ty) = (function.op(), function.function_type(self.module));
        let (convention, symbol) = external_function(self.module, function)?;
        let label = format!("LW_SYMBOL(\"{symbol}\")");
        let [callee, _] = self.declare_outer(format!("{}_external", self.symbols[&op]), &label, ty, convention);
        let mut sent = Vec::new();
        for (&input, parts) in ty.inputs.iter().zip(arguments) {
            if convention == Convention::Expanded && input.as_memref().is_some() {
                sent.extend_from_slice(parts);
                continue;
            }
            let object = self.send(op, input, parts, Descriptor::Lent);
            sent.push(match convention {
                _ if !input.is_memref() => object,
                Convention::Interface => format!("&{object}"),
                Convention::Expanded => format!("{object}.rank, {object}.descriptor"),
            });
        }
        let results_type = self.outer_results(ty);
        let objects = if convention.has_result_pointer(&ty.results) {
            emit!(self, "{results_type} results;");
            sent.insert(0, "&results".into());
            self.call("void", 0, &callee, &sent);
            fields("results", ty.results.len())
        } else {
            self.call(&results_type, ty.results.len(), &callee, &sent)
        };
        let results = ty.results.iter().zip(objects);
        let results: Vec<_> = results.map(|(&ty, object)| self.receive(op, ty, &object, Descriptor::Given)).collect();
        self.return_parts(&ty.results, &results);
        Ok(())
    }
}

/// How a function that is defined elsewhere is called, and its symbol.
pub fn external_function(module: &Module, function: Func) -> Result<(Convention, String)> {
    let op = function.op();
    check_boundary(module, function)?;
    if module.attributes(op).get(C_INTERFACE).is_some() {
        let name = [INTERFACE_PREFIX.as_bytes(), function.name(module)].concat();
        return Ok((Convention::Interface, external_symbol(module, op, &name)?.into()));
    }
    if !is_returned_as_in_c(&function.function_type(module).results) {
        let error = module.error(op, "C cannot receive these results from an external function");
        return Err(error.with_help("give the declaration `attributes {llvm.emit_c_interface}`"));
    }
    Ok((Convention::Expanded, external_symbol(module, op, function.name(module))?.into()))
}
