//! Editing a module: use lists, order, copies and symbol tables.

use loopwright_ir::{
    Location, Mapping, Module, Name, Op, OpName, OpState, PrintOptions, SymbolTable, Use, print, verify,
};

use crate::{parse, random};

fn top_level(module: &Module) -> Vec<Op> {
    module.children(module.root()).collect()
}

fn unknown() -> OpState {
    OpState::new(OpName::Unknown(Name::new("x.y")))
}

#[test]
fn use_lists_follow_random_edits() {
    let mut module = parse("%v:4 = \"x.y\"() : () -> (i8, i8, i8, i8)");
    let values = module.results(top_level(&module)[0]).to_vec();
    let (mut ops, mut below) = (Vec::new(), random(2));
    for _ in 0..2000 {
        let operands: Vec<_> = (0..1 + below(6)).map(|_| values[below(4)]).collect();
        match if ops.is_empty() { 0 } else { below(5) } {
            0 => ops.push(module.create_op(unknown().operands(&operands), Location::default())),
            1 => module.erase_op(ops.swap_remove(below(ops.len()))),
            2 => module.set_operands(ops[below(ops.len())], &operands),
            3 => module.set_operand(Use { op: ops[below(ops.len())], index: 0 }, operands[0]),
            _ => module.replace_uses(values[below(4)], operands[0]),
        }
        for &value in &values {
            let count = ops.iter().flat_map(|&op| module.operands(op)).filter(|&&operand| operand == value).count();
            assert_eq!(module.uses(value).len(), count);
            assert!(module.uses(value).iter().all(|each| module.operands(each.op)[each.index as usize] == value));
        }
    }
}

#[test]
fn order_survives_insertion_at_crowded_places() {
    let mut module = parse("\"x.y\"() : () -> ()");
    let (mut order, mut below) = (top_level(&module), random(3));
    for step in 0..6000 {
        let op = module.create_op(unknown(), Location::default());
        let place = [0, order.len() / 2, order.len() - 1, below(order.len())][step / 1500];
        module.move_before(op, order[place]);
        order.insert(place, op);
    }
    assert_eq!(top_level(&module), order);
    assert!(order.windows(2).all(|pair| module.is_before(pair[0], pair[1])));
}

#[test]
fn a_copy_maps_forward_uses_and_branches_but_keeps_captures() {
    let region = r#""x.r"() ({
        jump ^b
      ^a: "x.end"(%late, %outer) : (i64, i64) -> ()
      ^b: %late = constant 2
        jump ^a
    }) : () -> ()"#;
    let mut module = parse(&format!("%outer = constant 1\n{region}"));
    let [outer, original] = top_level(&module)[..] else { panic!("there are two operations") };
    assert_eq!(module.captures(&[original]), module.results(outer));
    let before = print(&module, &PrintOptions::default());
    let copy = module.clone_op(original, &mut Mapping::default());
    module.move_after(copy, original);
    assert_eq!(module.uses(module.results(outer)[0]).len(), 2);
    module.erase_op(original);
    assert_eq!(verify(&module), Ok(()));

    let mut other = Module::default();
    let root = other.import_op(&module, module.root(), &mut Mapping::default());
    other.set_root(root);
    assert_eq!(print(&other, &PrintOptions::default()), before);
}

#[test]
fn the_verifier_finds_a_use_of_what_was_erased() {
    let mut module = parse("%a = constant 1\nadd %a, %a loose : i64");
    module.erase_op(top_level(&module)[0]);
    assert!(verify(&module).unwrap_err().message.contains("has been erased"));
}

#[test]
fn a_symbol_table_renames_what_would_clash() {
    let mut module = parse("unit @a {}\nunit @a_0 {}");
    let (mut table, first) = (SymbolTable::new(&module, module.root()), top_level(&module)[0]);
    let copy = module.clone_op(first, &mut Mapping::default());
    assert_eq!(&*table.insert(&mut module, copy), b"a_1");
    assert_eq!((table.lookup(b"a"), table.lookup(b"a_1")), (Some(first), Some(copy)));
    assert_eq!(verify(&module), Ok(()));
}
