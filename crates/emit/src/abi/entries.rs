//! The functions by which compiled code is entered.

use loopwright_dialects::func::Func;
use loopwright_ir::OpView;

use super::adapters::Descriptor;
use super::exports::exports;
use super::{Convention, Linkage};
use crate::printer::{Printer, Result};
use crate::scalar::Scalar;
use crate::{Entry, PACKED_ENTRY, loaded_entry};

impl Printer<'_> {
    pub fn entry(&mut self, entry: &Entry) -> Result {
        let root = self.module.root();
        match entry {
            Entry::Library => exports(self.module)?.into_iter().try_for_each(|export| {
                self.export(export.function, &export.symbol, Convention::Interface, Linkage::Public)?;
                export
                    .plain
                    .map_or(Ok(()), |plain| self.export(export.function, &plain, Convention::Expanded, Linkage::Public))
            }),
            Entry::Main(name) => self.main(self.find_function(root, name)?),
            Entry::Packed(name) => self.packed_entry(self.find_function(root, name)?, None),
            Entry::Loaded(names) => (0..)
                .zip(names)
                .try_for_each(|(number, name)| self.packed_entry(self.find_function(root, name)?, Some(number))),
        }
    }

    fn main(&mut self, function: Func) -> Result {
        let (ty, callee) = (function.function_type(self.module), self.function_name(function)?);
        crate::refusals::check_main(self.module, function)?;
        self.begin_function();
        self.line("int main(void) {");
        self.line("lw_own_process();");
        for (&result, parts) in ty.results.iter().zip(self.call_function(ty, &callee, &[])) {
            match Scalar::of(result) {
                Some(Scalar::Float(float)) => emit!(self, "lw_print_float_result({});", float.widen(&parts[0])),
                Some(Scalar::Integer(_)) => self.print_scalar(result, &parts[0]),
                None => continue,
            }
            self.print_text(b"\n");
        }
        self.line("if (!lw_flush()) lw_fail(\"\", \"cannot write to standard output\");");
        self.line("return 0;");
        self.line("}");
        Ok(())
    }

    /// One that has no `number` is the only one, and owns the process.
    fn packed_entry(&mut self, function: Func, number: Option<usize>) -> Result {
        let (op, ty, callee) = (function.op(), function.function_type(self.module), self.function_name(function)?);
        self.begin_function();
        let symbol = number.map_or(PACKED_ENTRY.into(), loaded_entry);
        emit!(self, "__attribute__((visibility(\"default\"))) void {symbol}(void **arguments, void **results) {{");
        if number.is_none() {
            self.line("lw_own_process();");
        }
        let mut arguments = Vec::new();
        for (position, &input) in ty.inputs.iter().enumerate() {
            let (outer, object) = (self.outer_type(input), self.fresh('v'));
            emit!(self, "{outer} {object};");
            emit!(self, "__builtin_memcpy(&{object}, arguments[{position}], sizeof {object});");
            arguments.extend(self.receive(op, input, &object, Descriptor::Lent));
        }
        for (position, parts) in self.call_function(ty, &callee, &arguments).into_iter().enumerate() {
            let object = self.send(op, ty.results[position], &parts, Descriptor::Given);
            emit!(self, "__builtin_memcpy(results[{position}], &{object}, sizeof {object});");
        }
        self.line("lw_flush();");
        self.line("}");
        Ok(())
    }
}
