//! Operations, in custom and generic form, and their regions and blocks.

use super::Printer;
use crate::definition::Syntax;
use crate::text::format::Format;
use crate::{Block, Op, OpDef, Region};

/// Which of the parts that a custom form can imply are written.
#[derive(Clone, Copy)]
pub(in crate::text) struct RegionStyle {
    pub entry_arguments: bool,
    pub implicit_terminator: bool,
    /// The label of an empty entry block, without which the region would read as having no block.
    pub empty_block: bool,
}

impl Printer<'_> {
    pub(super) fn operation(&mut self, op: Op) {
        let results = self.module.results(op);
        if !results.is_empty() {
            self.names.write_results(results, &mut self.writer);
            self.text(" = ");
        }
        self.operation_without_results(op);
    }

    /// `op` from its name on, for a form that holds an operation whose results need no names.
    pub fn operation_without_results(&mut self, op: Op) {
        let is_generic =
            |def: &OpDef| self.options.generic || def.needs_generic_form.is_some_and(|needs| needs(self.module, op));
        match self.module.def(op).filter(|def| !is_generic(def)) {
            Some(def @ OpDef { syntax: Syntax::Format(_), .. }) => {
                self.custom_name(def);
                Format::of(def).print(self, op);
            }
            Some(def @ OpDef { syntax: Syntax::Custom { print, .. }, .. }) => {
                self.custom_name(def);
                print(self, op);
            }
            _ => self.generic_form(op),
        }
        self.op_location(op);
    }

    fn custom_name(&mut self, def: &OpDef) {
        let short = def.name.strip_prefix(self.default_dialect).and_then(|rest| rest.strip_prefix('.'));
        self.text(short.filter(|short| !short.contains('.')).unwrap_or(def.name));
    }

    fn generic_form(&mut self, op: Op) {
        let module = self.module;
        self.string(module.name(op).as_str().as_bytes());
        self.values_in("(", module.operands(op), ")");
        if !module.successors(op).is_empty() {
            self.text("[");
            self.separated(module.successors(op).iter().copied(), Self::successor);
            self.text("]");
        }
        let is_inherent = |name: &str| module.def(op).is_some_and(|def| def.is_inherent(name));
        match module.properties(op) {
            Some(properties) => self.writer.list(" <", [properties], ">", super::Writer::attribute),
            None => self.entries(" <{", module.attributes(op), |name, _| is_inherent(name.as_str()), "}>"),
        }
        if !module.regions(op).is_empty() {
            let style = RegionStyle { entry_arguments: true, implicit_terminator: true, empty_block: true };
            self.text(" (");
            self.separated(module.regions(op), |printer, &region| printer.styled_region(region, style));
            self.text(")");
        }
        self.entries(" {", module.attributes(op), |name, _| !is_inherent(name.as_str()), "}");
        self.text(" : ");
        self.function_type(&module.types(module.operands(op)), &module.types(module.results(op)));
    }

    pub(in crate::text) fn styled_region(&mut self, region: Region, style: RegionStyle) {
        let module = self.module;
        let owner = module.region_owner(region).and_then(|owner| module.def(owner));
        let dialect = owner.and_then(|def| def.default_dialect).unwrap_or_default();
        let outer_dialect = std::mem::replace(&mut self.default_dialect, dialect);
        self.text("{");
        for (index, block) in module.blocks(region).enumerate() {
            let has_arguments = !module.arguments(block).is_empty();
            if index > 0
                || style.entry_arguments && has_arguments
                || style.empty_block && module.first_op(block).is_none()
            {
                self.block_label(block, index == 0);
            }
            let implied =
                module.last_op(block).filter(|&last| !style.implicit_terminator && self.is_implied(owner, last));
            self.indent += 1;
            for op in module.ops(block).filter(|&op| Some(op) != implied) {
                self.newline();
                self.operation(op);
            }
            self.indent -= 1;
        }
        self.newline();
        self.text("}");
        self.default_dialect = outer_dialect;
    }

    /// Whether `last` is just what the parser adds to a region of `owner`.
    fn is_implied(&self, owner: Option<&OpDef>, last: Op) -> bool {
        let module = self.module;
        owner.and_then(|owner| owner.implicit_terminator).is_some_and(|def| module.name(last) == def.into())
            && module.operands(last).is_empty()
            && module.attributes(last).is_empty()
            && module.children(last).next().is_none()
    }

    fn block_label(&mut self, block: Block, is_entry: bool) {
        let module = self.module;
        self.newline();
        self.successor(block);
        if !module.arguments(block).is_empty() {
            self.text("(");
            self.separated(module.arguments(block), |printer, &argument| printer.typed_argument(argument, None));
            self.text(")");
        }
        self.text(":");
        let mut predecessors: Vec<_> =
            module.incoming(block).iter().filter_map(|&op| module.parent_block(op)).collect();
        predecessors.sort_by_key(|&predecessor| self.names.block_number(predecessor));
        match predecessors.len() {
            0 if is_entry => {}
            0 => self.text("  // no predecessors"),
            1 => self.text("  // pred: "),
            count => self.writer.display(format_args!("  // {count} preds: ")),
        }
        self.separated(predecessors, Self::successor);
    }
}
