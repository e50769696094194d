//! What each operation does with the buffer of each tensor operand.

use loopwright_dialects::KnownOp;
use loopwright_dialects::arith::ArithOp;
use loopwright_dialects::bufferization::BufferizationOp;
use loopwright_dialects::func::FuncOp;
use loopwright_dialects::linalg::Structured;
use loopwright_dialects::scf::ScfOp;
use loopwright_dialects::shaped::shape;
use loopwright_dialects::tensor::TensorOp;
use loopwright_dialects::ub::UbOp;
use loopwright_dialects::vector::{Transfer, VectorOp};
use loopwright_ir::{Module, Op, Use, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Boundaries;
use super::functions::Functions;
use crate::retype::defined_values;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Role {
    /// Needs no element.
    Shape,
    Read,
    /// The result shows some or all of the operand's elements, in the same buffer.
    View(Value),
    /// The result is the operand with some elements changed. `keeps` is false if the old ones do not matter at all.
    Update {
        result: Value,
        keeps: bool,
    },
    /// Becomes these results or arguments of blocks, as control goes.
    Sent(Vec<Value>),
    /// Is passed for this parameter of a function that is known.
    Argument(usize),
    Returned,
    /// The program gets a memref of the buffer.
    Exposed {
        may_write: bool,
    },
    /// Is read by an operation whose results may share its buffer, and which may keep it.
    Lent,
}

pub(super) struct Roles {
    roles: FxHashMap<Use, Role>,
    /// The inverse of [`Role::Sent`].
    senders: FxHashMap<Value, Vec<Use>>,
    /// The operations that have tensors and no counterpart on memrefs, in the order of the text.
    foreign: Vec<Op>,
    is_foreign: FxHashSet<Op>,
}

impl Roles {
    pub(super) fn new(module: &Module, root: Op, functions: &Functions) -> Self {
        let mut this = Self {
            roles: FxHashMap::default(),
            senders: FxHashMap::default(),
            foreign: Vec::new(),
            is_foreign: FxHashSet::default(),
        };
        let is_tensor = |value: &Value| module.ty(*value).is_tensor();
        for op in module.descendants(root) {
            this.add_flows(module, op);
            let mut is_known =
                defined_values(module, op).filter(is_tensor).all(|value| this.senders.contains_key(&value))
                    || defines_buffers(module, op, functions);
            for (index, _) in module.operands(op).iter().enumerate().filter(|(_, operand)| is_tensor(operand)) {
                let operand = Use { op, index: index as u32 };
                let role = this.roles.remove(&operand).or_else(|| role(module, operand, functions));
                is_known &= role.is_some();
                this.roles.insert(operand, role.unwrap_or(Role::Lent));
            }
            if !is_known {
                this.foreign.push(op);
                this.is_foreign.insert(op);
            }
        }
        this
    }

    fn add_flows(&mut self, module: &Module, op: Op) {
        let mut send = |sender: Op, operands: std::ops::Range<usize>, receivers: &[Value]| {
            for (index, &receiver) in operands.zip(receivers).filter(|&(_, &receiver)| module.ty(receiver).is_tensor())
            {
                let operand = Use { op: sender, index: index as u32 };
                self.senders.entry(receiver).or_default().push(operand);
                if let Role::Sent(all) = self.roles.entry(operand).or_insert(Role::Sent(Vec::new())) {
                    all.push(receiver);
                }
            }
        };
        match KnownOp::of(module, op) {
            Some(KnownOp::Scf(ScfOp::Forall(forall))) => {
                let (end, count) = (module.operands(op).len(), forall.outputs(module).len());
                send(op, end - count..end, forall.shared_outputs(module));
                send(op, end - count..end, forall.results(module));
            }
            Some(KnownOp::Arith(ArithOp::Select(select))) if !module.ty(select.condition(module)).is_tensor() => {
                send(op, 1..3, &[select.result(module); 2]);
            }
            _ => {
                let flows = module.def(op).and_then(|def| def.region_flow).map(|flows| flows(module, op));
                flows.into_iter().flatten().for_each(|flow| send(flow.sender, flow.operands, &flow.receivers));
            }
        }
        // The arguments of a block must be known to have senders before their owner is judged.
        for end in module.child_blocks(op).filter_map(|block| module.last_op(block)) {
            let Some(branch) = module.def(end).and_then(|def| def.branch) else { continue };
            for (number, &target) in module.successors(end).iter().enumerate() {
                send(end, (branch.operands)(module, end, number), module.arguments(target));
            }
        }
    }

    pub(super) fn of(&self, operand: Use) -> &Role {
        &self.roles[&operand]
    }

    /// The tensor operands of `op`.
    pub(super) fn operands(&self, module: &Module, op: Op) -> Vec<(Use, &Role)> {
        let all = (0..module.operands(op).len() as u32).map(|index| Use { op, index });
        all.filter_map(|operand| Some((operand, self.roles.get(&operand)?))).collect()
    }

    pub(super) fn senders(&self, receiver: Value) -> &[Use] {
        self.senders.get(&receiver).map_or(&[], Vec::as_slice)
    }

    pub(super) fn foreign(&self) -> &[Op] {
        &self.foreign
    }

    pub(super) fn is_foreign(&self, op: Op) -> bool {
        self.is_foreign.contains(&op)
    }
}

pub(super) fn value_of(module: &Module, operand: Use) -> Value {
    module.operands(operand.op)[operand.index as usize]
}

/// Whether the rewrite knows how to make the buffers of the tensors that `op` defines.
fn defines_buffers(module: &Module, op: Op, functions: &Functions) -> bool {
    match KnownOp::of(module, op) {
        Some(KnownOp::Func(_)) => functions.boundaries != Boundaries::Kept,
        Some(
            KnownOp::Tensor(_)
            | KnownOp::Bufferization(_)
            | KnownOp::Arith(ArithOp::Constant(_))
            | KnownOp::Ub(UbOp::Poison(_)),
        ) => true,
        Some(KnownOp::Vector(VectorOp::TransferWrite(_) | VectorOp::Scatter(_))) => true,
        _ => Structured::of(module, op).is_some(),
    }
}

fn role(module: &Module, operand: Use, functions: &Functions) -> Option<Role> {
    let (op, index) = (operand.op, operand.index as usize);
    let result = module.results(op).first().copied();
    let update = |keeps| Some(Role::Update { result: result?, keeps });
    if let Some(nest) = Structured::of(module, op) {
        return Some(match index.checked_sub(nest.inputs(module).len()) {
            Some(output) => Role::Update { result: module.results(op)[output], keeps: !nest.overwrites(module, index) },
            None if nest.uses_elements(module, index) => Role::Read,
            None => Role::Shape,
        });
    }
    match KnownOp::of(module, op)? {
        KnownOp::Tensor(known) => match known {
            TensorOp::Dim(_) | TensorOp::Rank(_) => Some(Role::Shape),
            TensorOp::Insert(_) => update(true),
            TensorOp::InsertSlice(insert) if insert.dest_use() == operand => {
                update(!insert.slice(module).is_whole(module, &shape(module, insert.dest(module))))
            }
            TensorOp::Reshape(reshape) if reshape.source_use() == operand => result.map(Role::View),
            TensorOp::Cast(_) | TensorOp::CollapseShape(_) | TensorOp::ExpandShape(_) | TensorOp::ExtractSlice(_) => {
                result.map(Role::View)
            }
            TensorOp::Extract(_)
            | TensorOp::InsertSlice(_)
            | TensorOp::ParallelInsertSlice(_)
            | TensorOp::Reshape(_) => Some(Role::Read),
            _ => None,
        },
        KnownOp::Bufferization(known) => match known {
            BufferizationOp::DeallocTensor(_) => Some(Role::Shape),
            BufferizationOp::ToBuffer(to) => Some(Role::Exposed { may_write: to.read_only(module).is_none() }),
            BufferizationOp::MaterializeInDestination(into) if into.dest_use() == operand => update(false),
            _ => Some(Role::Read),
        },
        KnownOp::Vector(VectorOp::TransferRead(_) | VectorOp::Gather(_)) => Some(Role::Read),
        KnownOp::Vector(VectorOp::Scatter(_)) => update(true),
        KnownOp::Vector(VectorOp::TransferWrite(_)) => update(!writes_everything(module, &Transfer::of(module, op)?)),
        KnownOp::Func(_) if functions.boundaries == Boundaries::Kept => None,
        KnownOp::Func(FuncOp::Return(_)) => Some(Role::Returned),
        KnownOp::Func(_) => Some(if functions.callee(op).is_some() { Role::Argument(index) } else { Role::Lent }),
        _ => None,
    }
}

fn writes_everything(module: &Module, transfer: &Transfer) -> bool {
    let covers = |(dimension, size): (usize, Option<i64>)| {
        let lanes = transfer
            .dimensions
            .iter()
            .position(|&along| along == Some(dimension))
            .map_or(1, |at| transfer.vector.shape[at]);
        size.is_some_and(|size| size <= lanes) && module.constant_integer(transfer.indices[dimension]) == Some(0)
    };
    transfer.mask.is_none() && shape(module, transfer.base).into_iter().enumerate().all(covers)
}
