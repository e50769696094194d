//! `loc(...)`, in place or by an alias that is defined at the end of the file.

use std::sync::Arc;

use super::{Printer, Writer};
use crate::{Location, LocationAttribute, Op, Value};

impl Printer<'_> {
    pub(super) fn op_location(&mut self, op: Op) {
        if self.options.debug_info {
            self.trailing_location(self.module.location(op));
        }
    }

    /// An argument without a location of its own has that of its operation.
    pub(super) fn argument_location(&mut self, argument: Value) {
        if self.options.debug_info {
            let module = self.module;
            let of_owner = || Some(module.location(module.enclosing_op(argument)?));
            self.trailing_location(
                module.argument_location(argument).or_else(of_owner).unwrap_or(&Location::default()),
            );
        }
    }

    fn trailing_location(&mut self, location: &Location) {
        let attribute = location.written.clone().unwrap_or_else(|| {
            Arc::new(location.position.map_or(LocationAttribute::Unknown, |position| LocationAttribute::File {
                file: position.file.as_str().as_bytes().into(),
                line: position.line,
                column: Some(position.column),
                end: None,
            }))
        });
        self.writer.list(" loc(", [&attribute], ")", Writer::aliased_location);
    }
}

impl Writer {
    pub fn location_in_place(&mut self, location: &Arc<LocationAttribute>) {
        fn in_place(writer: &mut Writer, location: &Arc<LocationAttribute>) {
            writer.location(location, in_place);
        }
        self.list("loc(", [location], ")", in_place);
    }

    fn aliased_location(&mut self, location: &Arc<LocationAttribute>) {
        let Some(aliases) = &self.aliases else { return self.location(location, Self::aliased_location) };
        let number = aliases.locations.get(location).copied().unwrap_or_else(|| self.define_location(location));
        self.alias("#loc", number);
    }

    /// Defines an alias behind those of the locations inside `location`, and returns its number.
    fn define_location(&mut self, location: &Arc<LocationAttribute>) -> usize {
        let start = self.out.len();
        self.location(location, Self::aliased_location);
        let mut definition = Self::default();
        let aliases = self.aliases.get_or_insert_default();
        let number = aliases.locations.len();
        definition.alias("#loc", number);
        aliases.locations.insert(location.clone(), number);
        aliases.trailer.extend([&definition.out, " = loc(", &self.out[start..], ")\n"]);
        self.out.truncate(start);
        number
    }

    fn location(&mut self, location: &LocationAttribute, inner: fn(&mut Self, &Arc<LocationAttribute>)) {
        match location {
            LocationAttribute::Unknown => self.text("unknown"),
            LocationAttribute::File { file, line, column, end } => {
                self.string(file);
                self.display(format_args!(":{line}:{}", column.unwrap_or(0)));
                match *end {
                    Some((end_line, end_column)) if end_line != *line => {
                        self.display(format_args!(" to {end_line}:{end_column}"))
                    }
                    Some((_, end_column)) if Some(end_column) != *column => {
                        self.display(format_args!(" to :{end_column}"))
                    }
                    _ => {}
                }
            }
            LocationAttribute::Named { name, child } => {
                self.string(name);
                if let Some(child) = child.as_ref().filter(|&child| **child != LocationAttribute::Unknown) {
                    self.list("(", [child], ")", inner);
                }
            }
            LocationAttribute::CallSite { callee, caller } => {
                self.list("callsite(", [callee], " at ", inner);
                self.list("", [caller], ")", inner);
            }
            LocationAttribute::Fused { metadata, parts } => {
                self.text("fused");
                if let Some(metadata) = metadata {
                    self.list("<", [metadata], ">", Self::attribute);
                }
                self.list("[", parts, "]", inner);
            }
        }
    }
}
