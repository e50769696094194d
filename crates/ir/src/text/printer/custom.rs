//! What the custom form of an operation is written with. Nothing here adds a space in front unless it says so.

use super::Printer;
use super::operations::RegionStyle;
use crate::definition::{EnumDef, EnumStorage, OPERAND_SEGMENT_SIZES};
use crate::text::DYNAMIC;
use crate::{AffineExpr, AffineMap, Attribute, Attributes, Block, Module, Name, Op, Region, Type, Value};

impl<'m> Printer<'m> {
    pub fn module(&self) -> &'m Module {
        self.module
    }

    pub fn text(&mut self, text: &str) {
        self.writer.text(text);
    }

    pub fn integer(&mut self, value: i64) {
        self.writer.integer(value);
    }

    /// In quotes, with escapes.
    pub fn string(&mut self, bytes: &[u8]) {
        self.writer.string(bytes);
    }

    /// `@name`
    pub fn symbol_name(&mut self, name: &[u8]) {
        self.writer.symbol_name(name);
    }

    /// Starts a line that is indented like the operation.
    pub fn newline(&mut self) {
        self.writer.out.push('\n');
        self.writer.out.extend(std::iter::repeat_n("  ", self.indent));
    }

    /// Puts `, ` between the items.
    pub fn separated<T>(&mut self, items: impl IntoIterator<Item = T>, mut print: impl FnMut(&mut Self, T)) {
        for (index, item) in items.into_iter().enumerate() {
            if index > 0 {
                self.text(", ");
            }
            print(self, item);
        }
    }

    pub fn value(&mut self, value: Value) {
        self.names.write_use(value, &mut self.writer);
    }

    /// `%a, %b`
    pub fn values(&mut self, values: &[Value]) {
        self.separated(values.iter().copied(), Self::value);
    }

    /// `open %a, %b close`
    pub fn values_in(&mut self, open: &str, values: &[Value], close: &str) {
        self.text(open);
        self.values(values);
        self.text(close);
    }

    /// `open 1, %n, 3 close`, with the next of `values` in the place of each [`DYNAMIC`].
    pub fn mixed_list(&mut self, open: &str, integers: &[i64], values: &[Value], close: &str) {
        let mut values = values.iter();
        self.text(open);
        self.separated(integers, |printer, &integer| match (integer == DYNAMIC).then(|| values.next()).flatten() {
            Some(&value) => printer.value(value),
            None => printer.integer(integer),
        });
        self.text(close);
    }

    pub fn ty(&mut self, ty: Type) {
        self.writer.ty(ty);
    }

    /// `type, type`
    pub fn types(&mut self, types: &[Type]) {
        self.writer.types(types);
    }

    /// The types of `values`, with commas between them.
    pub fn types_of(&mut self, values: &[Value]) {
        self.separated(values, |printer, &value| printer.ty(printer.module.ty(value)));
    }

    /// ` : type` for the type of `value`, with the space in front.
    pub fn colon_type_of(&mut self, value: Value) {
        self.text(" : ");
        self.ty(self.module.ty(value));
    }

    /// ` -> type` or ` -> (types)` with the space in front; nothing if there are no types.
    pub fn optional_arrow_types(&mut self, types: &[Type]) {
        if !types.is_empty() {
            self.writer.arrow_types(types);
        }
    }

    /// `(inputs) -> results`
    pub fn function_type(&mut self, inputs: &[Type], results: &[Type]) {
        self.writer.function_type(inputs, results);
    }

    /// As in a dictionary, so a number has its type. An affine map or set is written by its alias.
    pub fn attribute(&mut self, attribute: &Attribute) {
        self.writer.attribute(attribute);
    }

    /// The keywords of `attribute`, which is one of `cases`, in `<>` if their storage has them.
    pub fn enumeration(&mut self, cases: &EnumDef, attribute: &Attribute) {
        let keywords = cases.keywords(cases.decode(attribute).expect("the verifier checked it"));
        let (open, close) = if matches!(cases.storage, EnumStorage::Bracketed(_)) { ("<", ">") } else { ("", "") };
        self.writer.out.extend([open, &keywords, close]);
    }

    /// Without the `: type` that would follow it.
    pub fn attribute_without_type(&mut self, attribute: &Attribute) {
        self.writer.untyped_attribute(attribute);
    }

    /// ` {name = value}` with the space in front, for all attributes of `op` but `elided` and the segment sizes.
    pub fn attr_dict(&mut self, op: Op, elided: &[&str]) {
        self.entries(" {", self.module.attributes(op), |name, _| is_shown(name, elided), "}");
    }

    /// ` attributes {name = value}`, like [`Self::attr_dict`].
    pub fn attr_dict_with_keyword(&mut self, op: Op, elided: &[&str]) {
        self.entries(" attributes {", self.module.attributes(op), |name, _| is_shown(name, elided), "}");
    }

    /// ` {name = value}` with the space in front; nothing if it is empty.
    pub fn optional_dictionary(&mut self, attributes: &Attributes) {
        self.entries(" {", attributes, |_, _| true, "}");
    }

    /// The attributes that are `wanted`, between `open` and `close`; nothing if there are none.
    pub fn entries(
        &mut self,
        open: &str,
        attributes: &Attributes,
        wanted: impl Fn(Name, &Attribute) -> bool,
        close: &str,
    ) {
        let mut entries = attributes.iter().filter(|&(name, value)| wanted(name, value)).peekable();
        if entries.peek().is_some() {
            self.text(open);
            self.writer.entries(entries);
            self.text(close);
        }
    }

    /// `[%i + symbol(%n), 0]` between `open` and `close`. `operands` are the dimensions, then the symbols.
    pub fn affine_map_of_operands(&mut self, open: &str, map: &AffineMap, operands: &[Value], close: &str) {
        let (dims, symbols) = operands.split_at(map.dims());
        self.text(open);
        self.separated(map.results(), |printer, result| printer.affine_expression_of_operands(result, dims, symbols));
        self.text(close);
    }

    /// `%i + symbol(%n)`
    pub fn affine_expression_of_operands(&mut self, expression: &AffineExpr, dims: &[Value], symbols: &[Value]) {
        let names = &self.names;
        self.writer.affine_expression(expression, &|writer, position, is_symbol| {
            if is_symbol {
                writer.text("symbol(");
                names.write_use(symbols[position], writer);
                writer.text(")");
            } else {
                names.write_use(dims[position], writer);
            }
        });
    }

    /// `^bb1`
    pub fn successor(&mut self, block: Block) {
        self.text("^bb");
        self.integer(self.names.block_number(block).into());
    }

    /// `^bb1`, or `^bb1(%a, %b : type, type)`.
    pub fn successor_with_operands(&mut self, block: Block, operands: &[Value]) {
        self.successor(block);
        if !operands.is_empty() {
            self.values_in("(", operands, " : ");
            self.types_of(operands);
            self.text(")");
        }
    }

    /// A block's argument without its type, and its location if locations are printed.
    pub fn argument(&mut self, argument: Value) {
        self.value(argument);
        self.argument_location(argument);
    }

    /// `%name: type {attributes}`, and its location if locations are printed.
    pub fn typed_argument(&mut self, argument: Value, attributes: Option<&Attributes>) {
        self.value(argument);
        self.text(": ");
        self.ty(self.module.ty(argument));
        if let Some(attributes) = attributes {
            self.optional_dictionary(attributes);
        }
        self.argument_location(argument);
    }

    /// `(%argument = %operand, ...)`
    pub fn assignments(&mut self, arguments: &[Value], operands: &[Value]) {
        self.text("(");
        self.separated(arguments.iter().zip(operands), |printer, (&argument, &operand)| {
            printer.value(argument);
            printer.text(" = ");
            printer.value(operand);
        });
        self.text(")");
    }

    /// `{ blocks }` in full, with a label for the entry block if it has arguments.
    pub fn region(&mut self, region: Region) {
        self.styled_region(
            region,
            RegionStyle { entry_arguments: true, implicit_terminator: true, empty_block: false },
        );
    }

    /// `{ blocks }` whose entry arguments were named earlier. An implicit terminator that holds nothing is left out.
    pub fn body(&mut self, region: Region) {
        self.styled_region(
            region,
            RegionStyle { entry_arguments: false, implicit_terminator: false, empty_block: false },
        );
    }

    /// Like [`Self::body`], but the terminator is always written.
    pub fn body_with_terminator(&mut self, region: Region) {
        self.styled_region(
            region,
            RegionStyle { entry_arguments: false, implicit_terminator: true, empty_block: false },
        );
    }
}

fn is_shown(name: Name, elided: &[&str]) -> bool {
    name.as_str() != OPERAND_SEGMENT_SIZES && !elided.contains(&name.as_str())
}
