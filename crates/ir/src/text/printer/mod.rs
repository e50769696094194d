//! Writes a module as `mlir-opt` would: aliases, operations, then locations and metadata.

mod affine;
mod attributes;
mod custom;
mod elements;
mod locations;
mod names;
mod operations;
mod types;
mod writer;

use names::Names;
pub(super) use operations::RegionStyle;
use writer::Writer;

use crate::{Module, OpName, Resource, ResourceValue};

#[derive(Clone, Debug, Default)]
pub struct PrintOptions {
    /// Uses no custom form.
    pub generic: bool,
    /// Writes the location of each operation and argument.
    pub debug_info: bool,
    /// Uses no alias, and leaves out the metadata.
    pub local_scope: bool,
}

/// The text of `module`, ending in a line break. Unless the form is generic, the module must have been verified.
pub fn print(module: &Module, options: &PrintOptions) -> String {
    let root = module.root();
    let mut printer = Printer {
        module,
        options: options.clone(),
        writer: Writer::for_module(!options.local_scope),
        names: Names::new(module, root, options.generic),
        indent: 0,
        default_dialect: OpName::dialect(module.name(root)),
    };
    printer.operation(root);
    printer.text("\n");
    if !options.local_scope {
        printer.writer.define_aliases();
        printer.metadata();
    }
    printer.writer.out
}

pub struct Printer<'m> {
    module: &'m Module,
    options: PrintOptions,
    writer: Writer,
    names: Names,
    indent: usize,
    default_dialect: &'static str,
}

impl Printer<'_> {
    /// `{-# ... #-}`, without the blobs that no attribute uses.
    fn metadata(&mut self) {
        let is_wanted =
            |resource: &&Resource| !resource.is_builtin() || self.writer.used_resources.contains(&resource.key);
        let mut resources: Vec<_> = self.module.resources.iter().filter(is_wanted).collect();
        if resources.is_empty() {
            return;
        }
        resources.sort_by_key(|resource| (resource.is_external, &resource.owner));
        self.text("\n{-#");
        self.on_lines(resources.chunk_by(|a, b| a.is_external == b.is_external), |printer, section| {
            printer.text(if section[0].is_external { "external_resources: {" } else { "dialect_resources: {" });
            printer.on_lines(section.chunk_by(|a, b| a.owner == b.owner), |printer, owned| {
                printer.writer.word_or_string(owned[0].owner.as_bytes());
                printer.text(": {");
                printer.on_lines(owned.iter().copied(), Self::resource);
                printer.text("}");
            });
            printer.text("}");
        });
        self.text("#-}\n");
    }

    /// Each item indented on a line of its own, with commas between them, and then a new line.
    fn on_lines<T>(&mut self, items: impl Iterator<Item = T>, mut print: impl FnMut(&mut Self, T)) {
        self.indent += 1;
        for (index, item) in items.enumerate() {
            self.text(if index == 0 { "" } else { "," });
            self.newline();
            print(self, item);
        }
        self.indent -= 1;
        self.newline();
    }

    fn resource(&mut self, resource: &Resource) {
        self.writer.word_or_string(resource.key.as_bytes());
        self.text(": ");
        match &resource.value {
            ResourceValue::Bool(value) => self.writer.bool(*value),
            ResourceValue::String(text) => self.string(text),
            ResourceValue::Blob { alignment, data } => self.writer.hex_string(&[&alignment.to_le_bytes(), data]),
        }
    }
}
