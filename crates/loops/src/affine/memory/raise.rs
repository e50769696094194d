//! `--affine-raise-from-memref`: turns loads and stores whose indices are affine into those of the `affine` dialect.

use loopwright_dialects::affine::{self, MapOperands, Role, Roles};
use loopwright_ir::{Builder, Module, OpView};

use crate::Obstacle;
use crate::affine::Run;
use crate::rewrite::ElementAccess;

pub fn raise_from_memref(run: &mut Run) {
    // The result of a load has the same role before and after, so what is known of roles stays true.
    let mut roles = Roles::default();
    for op in run.module.descendants(run.root) {
        let Some(access) = ElementAccess::of(run.module, op) else { continue };
        let outcome = subscripts(run.module, &mut roles, &access);
        let Some(subscripts) = run.report(op, "raised", outcome) else { continue };
        let builder = &mut Builder::before(run.module, op);
        let results = match access.stored {
            Some(value) => {
                let store = affine::Store::build(builder, value, access.memref, &subscripts);
                builder.results(store.op()).to_vec()
            }
            None => vec![affine::Load::build(builder, access.memref, &subscripts)],
        };
        builder.replace_op(op, &results);
    }
}

fn subscripts(module: &Module, roles: &mut Roles, access: &ElementAccess) -> Result<affine::AppliedMap, Obstacle> {
    let mut operands = MapOperands::default();
    let subscript = |(position, &index)| match roles.of(module, index) {
        Role::Symbol => Ok(operands.symbol(index)),
        Role::Dimension => Ok(operands.dim(index)),
        Role::Neither => {
            Err(Obstacle::new(format!("its index number {position} is neither an affine dimension nor a symbol"))
                .advise("compute it with `affine.apply` from the variables of affine loops"))
        }
    };
    let results = (1..).zip(&access.indices).map(subscript).collect::<Result<_, _>>()?;
    Ok(operands.finish(results))
}
