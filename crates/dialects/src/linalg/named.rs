//! The table of named operations, each of which is a `linalg.generic` with fixed maps and a fixed body.

use loopwright_ir::definition::types::ANY;
use loopwright_ir::definition::{AttributeDef, AttributeKind, Effects};
use loopwright_ir::{AffineExpr, AffineMap, Attribute, Attributes, Module, Op, OpName, op};

use super::bodies::{Body, Conversion, Function};
use super::generic::NEST;
use super::{structured, syntax};
use crate::indexing::{INDEXING_MAPS, MapsAttr, projection};
use crate::scalar::elements;
use crate::shaped::{ARRAY, RANKED_TENSOR, is_array, require};

const MAPS: AttributeDef = AttributeDef::new::<MapsAttr>(INDEXING_MAPS, INDEXING_MAPS, true);
const CAST: AttributeDef = AttributeDef::new::<Conversion>("cast", "cast", true);
const WINDOW_STEPS: [&str; 2] = ["strides", "dilations"];

const PLAIN: &[AttributeDef] = &[];
const CONVERTING: &[AttributeDef] = &[CAST];
const MAPPED: &[AttributeDef] = &[MAPS, CAST];
const ELEMENTWISE: &[AttributeDef] = &[MAPS, AttributeDef::new::<Function>("kind", "kind", false)];
const WINDOWED: &[AttributeDef] = &[
    AttributeDef::new::<StepsAttr>(WINDOW_STEPS[0], WINDOW_STEPS[0], true),
    AttributeDef::new::<StepsAttr>(WINDOW_STEPS[1], WINDOW_STEPS[1], true),
];

/// An entry gives the attributes, the nest and the body.
///
/// A nest is its loops, one letter each, and then the subscripts of each operand. `(hH)` is a sliding window:
/// `h * stride + H * dilation`. Without a nest, there is a loop for each dimension of the output.
macro_rules! named {
    ($($member:ident = $name:literal, $attributes:ident, $nest:literal, $body:expr;)*) => {
        op! {
            /// An operation whose name implies its body and, unless it is given others, its maps.
            Named(NamedKind) { $($member = $name { attributes: $attributes }),* }
            operands { inputs: Many(ANY), outputs: Many(ARRAY) }
            results { results: Many(RANKED_TENSOR) }
            regions { region: One }
            where {
                traits: NEST,
                syntax: syntax::NAMED,
                verify: Some(Named::verify),
                effects: Effects::Listed(structured::effects),
            }
        }

        impl NamedKind {
            fn entry(self) -> (&'static str, Body) {
                use Body::*;
                match self { $(Self::$member => ($nest, $body)),* }
            }
        }
    };
}

named! {
    Copy = "linalg.copy", CONVERTING, "", Copy;
    Fill = "linalg.fill", PLAIN, "", Copy;
    FillRng2d = "linalg.fill_rng_2d", PLAIN, "ij: ,,,ij", Random;
    Elementwise = "linalg.elementwise", ELEMENTWISE, "", ApplyKind;
    Exp = "linalg.exp", PLAIN, "", Apply(Function::Exp);
    Log = "linalg.log", PLAIN, "", Apply(Function::Log);
    Abs = "linalg.abs", PLAIN, "", Apply(Function::Abs);
    Ceil = "linalg.ceil", PLAIN, "", Apply(Function::Ceil);
    Floor = "linalg.floor", PLAIN, "", Apply(Function::Floor);
    Negf = "linalg.negf", PLAIN, "", Apply(Function::NegF);
    Reciprocal = "linalg.reciprocal", PLAIN, "", Apply(Function::Reciprocal);
    Round = "linalg.round", PLAIN, "", Apply(Function::Round);
    Sqrt = "linalg.sqrt", PLAIN, "", Apply(Function::Sqrt);
    Rsqrt = "linalg.rsqrt", PLAIN, "", Apply(Function::Rsqrt);
    Square = "linalg.square", PLAIN, "", Apply(Function::Square);
    Tanh = "linalg.tanh", PLAIN, "", Apply(Function::Tanh);
    Erf = "linalg.erf", PLAIN, "", Apply(Function::Erf);
    Add = "linalg.add", PLAIN, "", Apply(Function::Add);
    Sub = "linalg.sub", PLAIN, "", Apply(Function::Sub);
    Mul = "linalg.mul", PLAIN, "", Apply(Function::Mul);
    Div = "linalg.div", PLAIN, "", Apply(Function::Div);
    DivUnsigned = "linalg.div_unsigned", PLAIN, "", Apply(Function::DivUnsigned);
    Max = "linalg.max", PLAIN, "", Apply(Function::Max);
    Min = "linalg.min", PLAIN, "", Apply(Function::Min);
    Powf = "linalg.powf", PLAIN, "", Apply(Function::PowF);
    Select = "linalg.select", PLAIN, "", Apply(Function::Select);
    Dot = "linalg.dot", PLAIN, "k: k,k,", MultiplyAdd;
    Matvec = "linalg.matvec", PLAIN, "mk: mk,k,m", MultiplyAdd;
    Vecmat = "linalg.vecmat", PLAIN, "nk: k,kn,n", MultiplyAdd;
    Matmul = "linalg.matmul", MAPPED, "mnk: mk,kn,mn", MultiplyAdd;
    Contract = "linalg.contract", MAPPED, "", MultiplyAdd;
    BatchMatvec = "linalg.batch_matvec", PLAIN, "bmk: bmk,bk,bm", MultiplyAdd;
    BatchVecmat = "linalg.batch_vecmat", PLAIN, "bnk: bk,bkn,bn", MultiplyAdd;
    BatchMatmul = "linalg.batch_matmul", MAPPED, "bmnk: bmk,bkn,bmn", MultiplyAdd;
    BatchReduceMatmul = "linalg.batch_reduce_matmul", MAPPED, "bmnk: bmk,bkn,mn", MultiplyAdd;
    Mmt4d = "linalg.mmt4d", PLAIN, "MNKmnk: MKmk,NKnk,MNmn", MultiplyAdd;
    BatchMmt4d = "linalg.batch_mmt4d", PLAIN, "bMNKmnk: bMKmk,bNKnk,bMNmn", MultiplyAdd;
    QuantizedMatmul = "linalg.quantized_matmul", PLAIN, "mnk: mk,kn,,,mn", Quantised;
    QuantizedBatchMatmul = "linalg.quantized_batch_matmul", PLAIN, "bmnk: bmk,bkn,,,bmn", Quantised;
    Conv1d = "linalg.conv_1d", PLAIN, "wW: (wW),W,w", MultiplyAdd;
    Conv2d = "linalg.conv_2d", PLAIN, "hwHW: (hH)(wW),HW,hw", MultiplyAdd;
    Conv3d = "linalg.conv_3d", PLAIN, "dhwDHW: (dD)(hH)(wW),DHW,dhw", MultiplyAdd;
    Conv1dNwcWcf = "linalg.conv_1d_nwc_wcf", WINDOWED, "nwfWc: n(wW)c,Wcf,nwf", MultiplyAdd;
    Conv1dNcwFcw = "linalg.conv_1d_ncw_fcw", WINDOWED, "nfwcW: nc(wW),fcW,nfw", MultiplyAdd;
    Conv2dNhwcHwcf = "linalg.conv_2d_nhwc_hwcf", WINDOWED, "nhwfHWc: n(hH)(wW)c,HWcf,nhwf", MultiplyAdd;
    Conv2dNhwcFhwc = "linalg.conv_2d_nhwc_fhwc", WINDOWED, "nhwfHWc: n(hH)(wW)c,fHWc,nhwf", MultiplyAdd;
    Conv2dNhwcHwcfQ = "linalg.conv_2d_nhwc_hwcf_q", WINDOWED, "nhwfHWc: n(hH)(wW)c,HWcf,,,nhwf", Quantised;
    Conv2dNhwcFhwcQ = "linalg.conv_2d_nhwc_fhwc_q", WINDOWED, "nhwfHWc: n(hH)(wW)c,fHWc,,,nhwf", Quantised;
    Conv2dNchwFchwQ = "linalg.conv_2d_nchw_fchw_q", WINDOWED, "nfhwcHW: nc(hH)(wW),fcHW,,,nfhw", Quantised;
    Conv2dNchwFchw = "linalg.conv_2d_nchw_fchw", WINDOWED, "nfhwcHW: nc(hH)(wW),fcHW,nfhw", MultiplyAdd;
    Conv2dNgchwFgchw = "linalg.conv_2d_ngchw_fgchw", WINDOWED, "ngfhwcHW: ngc(hH)(wW),fgcHW,ngfhw", MultiplyAdd;
    Conv2dNgchwGfchw = "linalg.conv_2d_ngchw_gfchw", WINDOWED, "ngfhwcHW: ngc(hH)(wW),gfcHW,ngfhw", MultiplyAdd;
    Conv2dNhwgcGfhwc = "linalg.conv_2d_nhwgc_gfhwc", WINDOWED, "nhwgfHWc: n(hH)(wW)gc,gfHWc,nhwgf", MultiplyAdd;
    Conv2dNhwgcGfhwcQ = "linalg.conv_2d_nhwgc_gfhwc_q", WINDOWED, "nhwgfHWc: n(hH)(wW)gc,gfHWc,,,nhwgf", Quantised;
    Conv2dNgchwGfchwQ = "linalg.conv_2d_ngchw_gfchw_q", WINDOWED, "ngfhwcHW: ngc(hH)(wW),gfcHW,,,ngfhw", Quantised;
    Conv3dNdhwcDhwcf = "linalg.conv_3d_ndhwc_dhwcf", WINDOWED, "ndhwfDHWc: n(dD)(hH)(wW)c,DHWcf,ndhwf", MultiplyAdd;
    Conv3dNdhwcDhwcfQ = "linalg.conv_3d_ndhwc_dhwcf_q", WINDOWED, "ndhwfDHWc: n(dD)(hH)(wW)c,DHWcf,,,ndhwf", Quantised;
    Conv3dNcdhwFcdhw = "linalg.conv_3d_ncdhw_fcdhw", WINDOWED, "nfdhwcDHW: nc(dD)(hH)(wW),fcDHW,nfdhw", MultiplyAdd;
    DepthwiseConv1dNwcWc = "linalg.depthwise_conv_1d_nwc_wc", WINDOWED, "nwcW: n(wW)c,Wc,nwc", MultiplyAdd;
    DepthwiseConv1dNcwCw = "linalg.depthwise_conv_1d_ncw_cw", WINDOWED, "nwcW: nc(wW),cW,ncw", MultiplyAdd;
    DepthwiseConv1dNwcWcm = "linalg.depthwise_conv_1d_nwc_wcm", WINDOWED, "nwcmW: n(wW)c,Wcm,nwcm", MultiplyAdd;
    DepthwiseConv2dNhwcHwc = "linalg.depthwise_conv_2d_nhwc_hwc", WINDOWED, "nhwcHW: n(hH)(wW)c,HWc,nhwc", MultiplyAdd;
    DepthwiseConv2dNchwChw = "linalg.depthwise_conv_2d_nchw_chw", WINDOWED, "nhwcHW: nc(hH)(wW),cHW,nchw", MultiplyAdd;
    DepthwiseConv2dNhwcHwcQ = "linalg.depthwise_conv_2d_nhwc_hwc_q", WINDOWED,
        "nhwcHW: n(hH)(wW)c,HWc,,,nhwc", Quantised;
    DepthwiseConv2dNhwcHwcm = "linalg.depthwise_conv_2d_nhwc_hwcm", WINDOWED,
        "nhwcmHW: n(hH)(wW)c,HWcm,nhwcm", MultiplyAdd;
    DepthwiseConv2dNhwcHwcmQ = "linalg.depthwise_conv_2d_nhwc_hwcm_q", WINDOWED,
        "nhwcmHW: n(hH)(wW)c,HWcm,,,nhwcm", Quantised;
    DepthwiseConv3dNdhwcDhwc = "linalg.depthwise_conv_3d_ndhwc_dhwc", WINDOWED,
        "ndhwDHWc: n(dD)(hH)(wW)c,DHWc,ndhwc", MultiplyAdd;
    DepthwiseConv3dNcdhwCdhw = "linalg.depthwise_conv_3d_ncdhw_cdhw", WINDOWED,
        "ndhwDHWc: nc(dD)(hH)(wW),cDHW,ncdhw", MultiplyAdd;
    DepthwiseConv3dNdhwcDhwcm = "linalg.depthwise_conv_3d_ndhwc_dhwcm", WINDOWED,
        "ndhwmDHWc: n(dD)(hH)(wW)c,DHWcm,ndhwcm", MultiplyAdd;
    PoolingNhwcSum = "linalg.pooling_nhwc_sum", WINDOWED, "nhwcHW: n(hH)(wW)c,HW,nhwc", Pool(Function::Add);
    PoolingNchwSum = "linalg.pooling_nchw_sum", WINDOWED, "nchwHW: nc(hH)(wW),HW,nchw", Pool(Function::Add);
    PoolingNhwcMax = "linalg.pooling_nhwc_max", WINDOWED, "nhwcHW: n(hH)(wW)c,HW,nhwc", Pool(Function::Max);
    PoolingNhwcMaxUnsigned = "linalg.pooling_nhwc_max_unsigned", WINDOWED,
        "nhwcHW: n(hH)(wW)c,HW,nhwc", Pool(Function::MaxUnsigned);
    PoolingNchwMax = "linalg.pooling_nchw_max", WINDOWED, "nchwHW: nc(hH)(wW),HW,nchw", Pool(Function::Max);
    PoolingNhwcMin = "linalg.pooling_nhwc_min", WINDOWED, "nhwcHW: n(hH)(wW)c,HW,nhwc", Pool(Function::Min);
    PoolingNhwcMinUnsigned = "linalg.pooling_nhwc_min_unsigned", WINDOWED,
        "nhwcHW: n(hH)(wW)c,HW,nhwc", Pool(Function::MinUnsigned);
    PoolingNwcSum = "linalg.pooling_nwc_sum", WINDOWED, "nwcW: n(wW)c,W,nwc", Pool(Function::Add);
    PoolingNcwSum = "linalg.pooling_ncw_sum", WINDOWED, "ncwW: nc(wW),W,ncw", Pool(Function::Add);
    PoolingNwcMax = "linalg.pooling_nwc_max", WINDOWED, "nwcW: n(wW)c,W,nwc", Pool(Function::Max);
    PoolingNwcMaxUnsigned = "linalg.pooling_nwc_max_unsigned", WINDOWED,
        "nwcW: n(wW)c,W,nwc", Pool(Function::MaxUnsigned);
    PoolingNcwMax = "linalg.pooling_ncw_max", WINDOWED, "ncwW: nc(wW),W,ncw", Pool(Function::Max);
    PoolingNwcMin = "linalg.pooling_nwc_min", WINDOWED, "nwcW: n(wW)c,W,nwc", Pool(Function::Min);
    PoolingNwcMinUnsigned = "linalg.pooling_nwc_min_unsigned", WINDOWED,
        "nwcW: n(wW)c,W,nwc", Pool(Function::MinUnsigned);
    PoolingNdhwcSum = "linalg.pooling_ndhwc_sum", WINDOWED, "ndhwcDHW: n(dD)(hH)(wW)c,DHW,ndhwc", Pool(Function::Add);
    PoolingNdhwcMax = "linalg.pooling_ndhwc_max", WINDOWED, "ndhwcDHW: n(dD)(hH)(wW)c,DHW,ndhwc", Pool(Function::Max);
    PoolingNdhwcMin = "linalg.pooling_ndhwc_min", WINDOWED, "ndhwcDHW: n(dD)(hH)(wW)c,DHW,ndhwc", Pool(Function::Min);
}

/// `dense<...> : tensor<2xi64>`, with a number for each window.
struct StepsAttr;

impl AttributeKind for StepsAttr {
    type Output<'a> = Vec<i64>;
    const DESCRIPTION: &'static str = "dense i64 numbers, one for each of at most three windows";

    fn read(attribute: &Attribute) -> Option<Vec<i64>> {
        let ty = attribute.ty().filter(|ty| ty.element() == Some(loopwright_ir::Type::i64()))?;
        let [Some(count @ 1..=3)] = ty.shape()?[..] else { return None };
        let given: Vec<i64> = elements(attribute)?.map(|number| number.signed() as i64).collect();
        Some(given.into_iter().cycle().take(count as usize).collect())
    }
}

impl NamedKind {
    pub(super) fn named(name: OpName) -> Self {
        *Self::ALL.iter().find(|kind| name == kind.def().into()).expect("it is a named operation")
    }

    /// An attribute means nothing on an operation that does not declare it.
    fn attribute<'a, K: AttributeKind>(self, attributes: &'a Attributes, name: &str) -> Option<K::Output<'a>> {
        K::read(attributes.get(name).filter(|_| self.def().is_inherent(name))?)
    }

    pub(super) fn body(self, attributes: &Attributes) -> Body {
        self.attribute::<Function>(attributes, "kind").map_or(self.entry().1, Body::Apply)
    }

    pub(super) fn is_unsigned(self, attributes: &Attributes) -> bool {
        self.attribute::<Conversion>(attributes, "cast") == Some(Conversion::Unsigned)
    }

    /// The maps that the name implies, for operands of these ranks.
    pub(super) fn default_maps(self, attributes: &Attributes, ranks: &[usize]) -> Vec<AffineMap> {
        let Some((loops, operands)) = self.entry().0.split_once(": ") else {
            let loops = ranks.last().copied().unwrap_or(0);
            return ranks.iter().map(|&rank| projection(loops, 0..if rank == 0 { 0 } else { loops })).collect();
        };
        let index = |letter: Option<char>| {
            AffineExpr::Dim(letter.and_then(|letter| loops.find(letter)).expect("the table names its loops") as u32)
        };
        let map = |subscripts: &str| {
            let [mut strides, mut dilations] =
                WINDOW_STEPS.map(|name| self.attribute::<StepsAttr>(attributes, name).unwrap_or_default().into_iter());
            let (mut letters, mut results) = (subscripts.chars().filter(|&letter| letter != ')'), Vec::new());
            while let Some(letter) = letters.next() {
                results.push(match letter {
                    '(' => {
                        index(letters.next()) * strides.next().unwrap_or(1)
                            + index(letters.next()) * dilations.next().unwrap_or(1)
                    }
                    _ => index(Some(letter)),
                });
            }
            AffineMap::new(loops.len(), 0, results)
        };
        operands.split(',').map(map).collect()
    }
}

pub(super) fn ranks(types: &[loopwright_ir::Type]) -> Vec<usize> {
    types.iter().map(|&ty| ty.shape().filter(|_| is_array(ty)).map_or(0, |shape| shape.len())).collect()
}

impl Named {
    pub(super) fn default_maps(self, module: &Module) -> Vec<AffineMap> {
        self.kind(module).default_maps(module.attributes(self.0), &ranks(&module.types(module.operands(self.0))))
    }

    pub(super) fn maps(self, module: &Module) -> Vec<AffineMap> {
        let given = self.kind(module).attribute::<MapsAttr>(module.attributes(self.0), INDEXING_MAPS);
        given.filter(|maps| !maps.is_empty()).unwrap_or_else(|| self.default_maps(module))
    }

    fn verify(module: &Module, op: Op) -> Result<(), String> {
        let (kind, attributes) = (Self(op).kind(module), module.attributes(op));
        let inputs = kind.body(attributes).inputs();
        let counts = (Self(op).inputs(module).len(), Self(op).outputs(module).len());
        require(counts == (inputs, 1), &format!("needs {inputs} inputs and one output"))?;
        require(kind != NamedKind::Contract || attributes.get(INDEXING_MAPS).is_some(), "needs `indexing_maps`")?;
        let windows = kind.entry().0.matches('(').count();
        for name in WINDOW_STEPS {
            let fits = kind.attribute::<StepsAttr>(attributes, name).is_none_or(|steps| steps.len() == windows);
            require(fits, &format!("needs {windows} {name}"))?;
        }
        structured::verify(module, op)
    }
}
