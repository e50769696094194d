//! Loads and stores of some lanes of a vector, by x86's instructions where the target has them.

use loopwright_dialects::vector::{MaskedLoad, MaskedStore};
use loopwright_ir::Value;

use super::packed::{body, cast};
use super::vector::vector_of;
use crate::printer::Printer;
use crate::scalar::{Integer, Scalar};
use crate::types::Vector;

impl Printer<'_> {
    /// `whole` is the memory of all the lanes.
    pub(super) fn packed_masked_load(&mut self, load: MaskedLoad, whole: &str) -> Option<String> {
        let (condition, other) = (load.mask(self.module), load.pass_thru(self.module));
        self.masked_call("load", whole, condition, other, |Access { ty, mask, element, each_lane, instructions }| {
            let Instructions { with_bits, bits, lanes, with_signs } = instructions;
            let mut body = format!("  return ({ty})__builtin_ia32_load{with_bits}(at, {lanes}other, {bits});\n");
            if let Some((name, _)) = with_signs {
                let loaded = format!("({mask})__builtin_ia32_maskload{name}(at, {lanes}mask)");
                body += &format!("#elif defined __AVX__\n  return ({ty})({loaded} | (~mask & ({mask})other));\n");
            }
            format!(
                "LW_INLINE {ty} {ty}_masked_load(const void *at, {mask} mask, {ty} other) {{\n{IF_AVX512}\n{body}#else\n  \
                 {each_lane}\n    if (mask[k]) other[k] = ((const {element} *)at)[k];\n  return other;\n#endif\n}}"
            )
        })
    }

    pub(super) fn packed_masked_store(&mut self, store: MaskedStore, whole: &str) -> Option<String> {
        let (condition, value) = (store.mask(self.module), store.value(self.module));
        self.masked_call("store", whole, condition, value, |Access { ty, mask, element, each_lane, instructions }| {
            let Instructions { with_bits, bits, lanes, with_signs } = instructions;
            let mut body = format!("  __builtin_ia32_store{with_bits}(at, {lanes}value, {bits});\n");
            if let Some((name, floats)) = with_signs {
                body += &format!(
                    "#elif defined __AVX__\n  __builtin_ia32_maskstore{name}(at, {lanes}mask, {floats}value);\n"
                );
            }
            format!(
                "LW_INLINE void {ty}_masked_store(void *at, {mask} mask, {ty} value) {{\n{IF_AVX512}\n{body}#else\n  \
                 {each_lane}\n    if (mask[k]) (({element} *)at)[k] = value[k];\n#endif\n}}"
            )
        })
    }

    /// A call of the function for this kind of access and the type of `data`, which `define` writes the first time.
    fn masked_call(
        &mut self,
        kind: &str,
        whole: &str,
        condition: Value,
        data: Value,
        define: impl FnOnce(Access) -> String,
    ) -> Option<String> {
        let vector = vector_of(self.module.ty(data));
        let (instructions, each_lane) =
            (Instructions::of(vector)?, format!("for (int k = 0; k < {}; k++)", vector.lanes));
        let [ty, mask] = [vector, vector.mask()].map(|each| self.declarations.vector(each));
        let (name, element) =
            (format!("{ty}_masked_{kind}"), self.declarations.stored(self.module.ty(data).element_or_self()));
        let function = self.declarations.once(name, |_| define(Access { ty, mask, element, each_lane, instructions }));
        let mask = self.wide_mask(condition, vector);
        Some(format!("{function}(&{whole}, {mask}, {})", self.get(data)))
    }

    /// Whether any lane of a vector of `i1` is true.
    pub(super) fn any_lane(&mut self, condition: Value) -> Option<String> {
        let own = vector_of(self.module.ty(condition));
        // Four or eight lanes were most likely compared in a vector of 32 bytes. More are tested as the bytes they are.
        let (vector, mask) = match own.lanes {
            4 | 8 => {
                let wide = Vector { element: Scalar::Integer(Integer(256 / own.lanes as u32)), ..own };
                (wide, self.wide_mask(condition, wide))
            }
            16 | 32 | 64 => (own, self.get(condition)),
            _ => return None,
        };
        let (ty, words) = (self.declarations.vector(vector), cast("long long", vector.bytes()));
        let function = self.declarations.once(format!("{ty}_any"), |name| {
            let each: Vec<_> = (0..vector.bytes() / 8).map(|at| format!("({words}a)[{at}]")).collect();
            let test =
                (vector.bytes() == 32).then(|| ("__AVX__", format!("ptestz256({words}a, {words}a) == 0")).into());
            format!(
                "LW_INLINE int {name}({ty} a) {{\n{}\n}}",
                body("int", test, &format!("(({}) != 0)", each.join(" | ")))
            )
        });
        Some(format!("{function}({mask})"))
    }
}

const IF_AVX512: &str = "#if defined __AVX512BW__ && defined __AVX512DQ__ && defined __AVX512VL__";

/// The C types of a vector, of its mask and of a lane in memory, and the two ways to go through its lanes.
struct Access {
    ty: String,
    mask: String,
    element: String,
    each_lane: String,
    instructions: Instructions,
}

/// Parts of calls of the built-in functions that gcc and clang share.
struct Instructions {
    /// AVX-512's function, after "load" or "store", and the mask as the bits that it takes.
    with_bits: String,
    bits: String,
    /// A cast to the integer lanes that the functions take.
    lanes: String,
    /// AVX's function, which reads each lane's sign in the mask, and a cast to the floats that it moves.
    with_signs: Option<(String, String)>,
}

impl Instructions {
    fn of(vector: Vector) -> Option<Self> {
        let (bytes, width) = (vector.bytes(), vector.bytes() * 8);
        (vector.is_packed() && matches!(bytes, 16 | 32 | 64)).then_some(())?;
        let (lane, mode, letter, floats) = match vector.element.bytes() {
            1 => ("char", "qi", 'b', None),
            2 => ("short", "hi", 'w', None),
            4 => ("int", "si", 'd', Some(("ps", "float"))),
            8 => ("long long", "di", 'q', Some(("pd", "double"))),
            _ => return None,
        };
        let (lanes, suffix) = (cast(lane, bytes), if bytes == 32 { "256" } else { "" });
        Some(Self {
            with_bits: format!("dqu{mode}{width}_mask"),
            bits: format!("__builtin_ia32_cvt{letter}2mask{width}({lanes}mask)"),
            with_signs: floats.filter(|_| bytes < 64).map(|(name, ty)| (format!("{name}{suffix}"), cast(ty, bytes))),
            lanes,
        })
    }
}
