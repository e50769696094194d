//! The operations that cut a tensor into tiles, and put it together again.

use loopwright_ir::definition::attributes::I64ArrayAttr;
use loopwright_ir::definition::types::{ANY, INDEX};
use loopwright_ir::definition::{Effects, Syntax, TypeRule};
use loopwright_ir::{Attribute, Module, Op, OpState, ParseResult, Parser, Printer, Traits, Type, Value, op};

use crate::memref::{Mixed, may_agree};
use crate::shaped::{RANKED_TENSOR, are_dimensions, is_permutation, require, shape};

const LISTS: [&str; 3] = ["outer_dims_perm", "inner_dims_pos", "static_inner_tiles"];

/// How a packed tensor holds a plain one. It has an outer dimension for each plain one, and then one for each tile.
pub struct Tiling {
    /// For each outer dimension, the plain one whose tiles it counts.
    pub outer: Vec<usize>,
    /// For each inner dimension, the plain one that it is a tile of, and its size.
    pub tiles: Vec<(usize, Mixed)>,
}

macro_rules! relayout {
    ($(#[$doc:meta])* $view:ident = $name:literal, [$($padding:ident)?], $plain:ident, $packed:ident) => {
        op! {
            $(#[$doc])*
            $view = $name
            operands {
                source: One(RANKED_TENSOR),
                dest: One(RANKED_TENSOR),
                $($padding: Optional(ANY),)?
                dynamic_tiles: Many(INDEX),
            }
            results { result: One(RANKED_TENSOR) }
            attributes {
                outer_dims_perm: Optional(I64ArrayAttr),
                inner_dims_pos: One(I64ArrayAttr),
                static_inner_tiles: One(I64ArrayAttr),
            }
            where {
                result_name: Some(|_, _, _| $name.strip_prefix("linalg.").map(String::from)),
                traits: Traits::MAY_TRAP,
                type_rules: &[
                    TypeRule::Same(&["dest", "result"]),
                    $(TypeRule::Derived { from: "source", to: stringify!($padding), derive: Type::element },)?
                ],
                syntax: Syntax::Custom {
                    parse,
                    print: |printer, op| print(printer, op, $view(op).dynamic_tiles(printer.module())),
                },
                verify: Some($view::verify),
                effects: Effects::None,
            }
        }

        impl $view {
            pub fn tiling(self, module: &Module) -> Tiling {
                let outer = match self.outer_dims_perm(module).unwrap_or_default() {
                    [] => (0..shape(module, self.$plain(module)).len()).collect(),
                    order => order.iter().map(|&at| at as usize).collect(),
                };
                let sizes = Mixed::join(self.static_inner_tiles(module), self.dynamic_tiles(module));
                Tiling { outer, tiles: self.inner_dims_pos(module).iter().map(|&at| at as usize).zip(sizes).collect() }
            }

            fn verify(module: &Module, op: Op) -> Result<(), String> {
                let (this, rank) = (Self(op), shape(module, Self(op).$plain(module)).len());
                let (order, tiled) = (this.outer_dims_perm(module).unwrap_or_default(), this.inner_dims_pos(module));
                require(order.is_empty() || is_permutation(order, rank), "needs a permutation in outer_dims_perm")?;
                require(are_dimensions(tiled, rank), "needs different dimensions in inner_dims_pos")?;
                Mixed::check("tile sizes", tiled.len(), this.static_inner_tiles(module), this.dynamic_tiles(module))?;
                this.tiling(module).check(module, this.$plain(module), this.$packed(module))
            }
        }
    };
}

relayout! {
    /// `source` in tiles. What a tile holds beyond the end of the source is `padding`.
    Pack = "linalg.pack", [padding], source, dest
}

relayout! {
    /// The tiles of `source` put together, as far as `dest` reaches.
    Unpack = "linalg.unpack", [], dest, source
}

impl Tiling {
    pub fn tile_of(&self, plain_dimension: usize) -> Option<usize> {
        self.tiles.iter().position(|&(dimension, _)| dimension == plain_dimension)
    }

    fn check(&self, module: &Module, plain: Value, packed: Value) -> Result<(), String> {
        require(module.ty(plain).element() == module.ty(packed).element(), "needs tensors of one element type")?;
        require(
            self.tiles.iter().all(|(_, size)| size.as_static().is_none_or(|size| size > 0)),
            "needs positive tile sizes",
        )?;
        let (plain, packed) = (shape(module, plain), shape(module, packed));
        require(
            packed.len() == plain.len() + self.tiles.len(),
            "needs a packed tensor with one more dimension for each tile",
        )?;
        let tiles_fit = self
            .tiles
            .iter()
            .zip(&packed[plain.len()..])
            .all(|((_, size), &stated)| may_agree(size.as_static(), stated));
        let holds = |(&dimension, &count): (&usize, &Option<i64>)| {
            let tile = self.tile_of(dimension).map_or(Some(1), |at| self.tiles[at].1.as_static());
            let room = count.zip(tile).and_then(|(count, tile)| count.checked_mul(tile));
            room.zip(plain[dimension]).is_none_or(|(room, size)| room >= size)
        };
        require(
            tiles_fit && self.outer.iter().zip(&packed).all(holds),
            "needs a packed tensor whose tiles hold the plain one",
        )
    }
}

/// `%source (padding_value(%value : type))? (outer_dims_perm = [..])? inner_dims_pos = [..] inner_tiles = [..]
/// into %dest attr-dict : type -> type`
fn parse(parser: &mut Parser, state: &mut OpState) -> ParseResult<()> {
    let (source, is_pack, mut padding) = (parser.operand()?, state.name == Pack::DEF.into(), None);
    if is_pack && parser.eat("padding_value") {
        parser.expect("(")?;
        padding = Some((parser.operand()?, parser.colon_type()?));
        parser.expect(")")?;
    }
    for name in &LISTS[usize::from(!parser.peek(LISTS[0]))..2] {
        parser.expect(name).and_then(|()| parser.expect("="))?;
        state.attributes.set(*name, Attribute::dense_array(Type::i64(), parser.list("[", "]", Parser::integer)?));
    }
    parser.expect("inner_tiles").and_then(|()| parser.expect("="))?;
    let (statics, tiles) = parser.mixed_list("[", "]")?;
    state.attributes.set(LISTS[2], Attribute::dense_array(Type::i64(), statics));
    let dest = parser.expect("into").and_then(|()| parser.operand())?;
    crate::memref::parse_conversion(parser, state, source, "->")?;
    parser.add_operands(state, &[dest], state.result_types[0])?;
    if is_pack {
        state.set_segments([1, 1, padding.iter().len(), tiles.len()]);
    }
    padding.map_or(Ok(()), |(value, ty)| parser.add_operands(state, &[value], ty))?;
    parser.add_operands(state, &tiles, Type::index())
}

fn print(printer: &mut Printer, op: Op, dynamic_tiles: &[Value]) {
    use loopwright_ir::definition::AttributeKind;
    let module = printer.module();
    printer.values_in(" ", &module.operands(op)[..1], "");
    if let Some(padding) = module.cast::<Pack>(op).and_then(|pack| pack.padding(module)) {
        printer.values_in(" padding_value(", &[padding], "");
        printer.colon_type_of(padding);
        printer.text(")");
    }
    for name in LISTS {
        let Some(list) = module.attributes(op).get(name).and_then(I64ArrayAttr::read) else { continue };
        printer.mixed_list(&format!(" {} = [", name.trim_start_matches("static_")), list, dynamic_tiles, "]");
    }
    printer.values_in(" into ", &module.operands(op)[1..2], "");
    crate::memref::print_conversion(printer, op, &LISTS, " -> ");
}
