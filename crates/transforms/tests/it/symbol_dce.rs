//! The erasure of unused symbols.

use loopwright_transforms::symbol_dce;

use crate::{check, check_unchanged};

#[test]
fn private_symbols_go_even_if_they_name_each_other() {
    let live = "memref.global \"private\" @used : memref<i32> = dense<0>
                func.func private @helper() { %g = memref.get_global @used : memref<i32>  return }
                func.func @main() { %f = constant @helper : () -> ()  return }";
    let dead = "memref.global \"private\" @unused : memref<i32> = dense<0>
                func.func private @declared()
                func.func private @a() { call @b() : () -> ()  return }
                func.func nested @b() { call @a() : () -> ()  return }";
    check(symbol_dce, &format!("{dead} {live}"), live);
}

#[test]
fn any_mention_is_a_use() {
    check_unchanged(
        symbol_dce,
        "func.func private @a()  func.func private @b()  func.func private @c()
         module @inner attributes {sym_visibility = \"private\"} { func.func nested @d() }
         \"test.user\"() <{p = @b}> {x = [{y = @a}], z = #test.attribute<@c>, path = @inner::@d} : () -> ()",
    );
}

#[test]
fn each_table_has_its_own_names() {
    let main = "func.func private @f()  func.func @main() { call @f() : () -> ()  return }";
    check(symbol_dce, &format!("{main} module {{ func.func private @f() }}"), &format!("{main} module {{}}"));
}
