//! An open file, and the answers to questions about its names.

use loopwright_ir::{Diagnostic, Mention, Mentions, Module, Named, Op};
use serde_json::{Value, json};

use super::text::Text;
use crate::pipeline::parse_options;

/// The protocol's kinds of symbol.
const MODULE: u8 = 2;
const FUNCTION: u8 = 12;
const VARIABLE: u8 = 13;
const CONSTANT: u8 = 14;

/// Of what a hover shows, since an alias may stand for a large constant.
const MOST_CHARACTERS: usize = 1000;

pub struct Document {
    pub text: Text,
    pub error: Option<Diagnostic>,
    /// It is there if the text parses, also if it is not valid.
    module: Option<Module>,
    mentions: Mentions,
    /// While the text does not parse, that of the last one that did.
    old_outline: Option<Value>,
}

impl Document {
    pub fn read(uri: &str, text: &str, previous: Option<Self>) -> Self {
        let text = Text::new(uri, text);
        let (module, mentions) = loopwright_dialects::parse_with_mentions(&text.source.text, uri, &parse_options());
        let error =
            module.as_ref().map_or_else(|error| Some(error.clone()), |module| loopwright_ir::verify(module).err());
        let old_outline = previous.filter(|_| module.is_err()).and_then(|previous| previous.outline());
        Self { text, error, module: module.ok(), mentions, old_outline }
    }

    fn mention(&self, position: &Value) -> Option<&Mention> {
        self.mentions.at(self.text.offset(position)?)
    }

    pub fn definition(&self, position: &Value) -> Option<Value> {
        let named = self.mention(position)?.named;
        // The generic form gives a symbol's name as a string.
        let whole = || if let Named::Symbol(op) = named { self.mentions.extents.get(&op) } else { None };
        let name = self.mentions.of(named).find(|mention| mention.is_definition).map(|mention| &mention.span);
        Some(self.text.location(name.or_else(whole)?))
    }

    pub fn references(&self, position: &Value, with_definition: bool) -> Option<Value> {
        let wanted =
            self.mentions.of(self.mention(position)?.named).filter(|each| with_definition || !each.is_definition);
        Some(wanted.map(|mention| self.text.location(&mention.span)).collect())
    }

    pub fn hover(&self, position: &Value) -> Option<Value> {
        let Mention { span, named, meaning, .. } = self.mention(position)?;
        let name = &self.text.source.text[span.clone()];
        let value = match *named {
            Named::Alias(_) => format!("{name} = {}", meaning.as_ref()?),
            Named::Value(first) if let Some(types) = self.types_of_group(first, span.end) => {
                format!("{name} : {types}")
            }
            Named::Value(_) | Named::Symbol(_) => format!("{name} : {}", meaning.as_ref()?),
            Named::Block(block) => {
                let module = self.module.as_ref()?;
                let types: Vec<_> = module.arguments(block).iter().map(|&each| module.ty(each).to_string()).collect();
                format!("{name}({})", types.join(", "))
            }
        };
        let value: String = value.chars().take(MOST_CHARACTERS).collect();
        Some(json!({ "contents": { "language": "mlir", "value": value }, "range": self.text.range(span) }))
    }

    /// The types of all the results that a name stands for, if it is followed by their count as in `%r:2`.
    fn types_of_group(&self, first: loopwright_ir::Value, end_of_name: usize) -> Option<String> {
        let (module, rest) = (self.module.as_ref()?, self.text.source.text[end_of_name..].strip_prefix(':')?);
        let count = rest.split(|letter: char| !letter.is_ascii_digit()).next()?.parse().ok()?;
        let results = module.results(module.defining_op(first)?).iter().skip_while(|&&result| result != first);
        Some(results.take(count).map(|&result| module.ty(result).to_string()).collect::<Vec<_>>().join(", "))
    }

    pub fn outline(&self) -> Option<Value> {
        let aliases =
            self.mentions.all.iter().filter(|each| each.is_definition && matches!(each.named, Named::Alias(_)));
        let aliases = aliases.map(|Mention { span, .. }| {
            let (name, range) = (&self.text.source.text[span.clone()], self.text.range(span));
            json!({ "name": name, "kind": CONSTANT, "range": range, "selectionRange": range })
        });
        let Some(module) = &self.module else { return self.old_outline.clone() };
        Some(aliases.chain(self.symbols(module, module.root())).collect())
    }

    /// `op` with the symbols inside it, or just those if it is none.
    fn symbols(&self, module: &Module, op: Op) -> Vec<Value> {
        let children = module.children(op).flat_map(|child| self.symbols(module, child)).collect();
        let Some((name, extent)) = module.symbol_name(op).zip(self.mentions.extents.get(&op)) else { return children };
        let kind = match module.function_type(op) {
            Some(_) => FUNCTION,
            None if module.regions(op).is_empty() => VARIABLE,
            None => MODULE,
        };
        vec![json!({
            "name": format!("@{}", String::from_utf8_lossy(name)),
            "detail": module.name(op).to_string(),
            "kind": kind,
            "range": self.text.range(extent),
            "selectionRange": self.text.range(&(extent.start..extent.start)),
            "children": children,
        })]
    }
}
