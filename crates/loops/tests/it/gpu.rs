//! The mapping onto a GPU. The interpreter runs the kernels, and so finds their races and divergent barriers too.

use loopwright_dialects::gpu::Api;
use loopwright_loops::{FloatingPoint, Options};

use crate::harness::{CALL, Trial, always, defaults, function};

fn on_device(options: Options) -> Options {
    Options { device: Some(Api::OpenCl), ..options }
}

/// With the real sizes of tiles, and with tiny ones. Returns the first.
fn trial(body: &str, steps: &[&str]) -> Trial {
    Trial::of(&function(body), CALL, &on_device(Options { tile: Some(3), ..always() })).assert_steps(&["offloaded"]);
    let trial = Trial::of(&function(body), CALL, &on_device(Options { tile: None, ..always() }));
    trial.assert_steps(steps);
    trial
}

fn product(loops: &str) -> String {
    format!(
        "{loops}
           %a = affine.load %A[%i, %k] : !m
           %b = affine.load %B[%k, %j] : !m
           %c = affine.load %C[%i, %j] : !m
           %p = arith.mulf %a, %b : f64
           %s = arith.addf %c, %p : f64
           affine.store %s, %C[%i, %j] : !m
         }} }} }}"
    )
}

const ROW_SUMS: &str = "
    affine.for %i = 0 to %n { affine.for %j = 0 to 40 {
      %a = affine.load %A[%i, %j] : !m
      %whole = math.floor %a : f64
      %c = affine.load %C[0, %i] : !m
      %s = arith.addf %c, %whole : f64
      affine.store %s, %C[0, %i] : !m
    } }";

const COPY: &str = "
    affine.for %j = 0 to %n { affine.for %i = 0 to %n {
      %a = affine.load %A[%i + 3, %j] : !m
      affine.store %a, %B[%i, %j] : !m
    } }";

#[test]
fn neighbouring_threads_take_neighbouring_elements_whatever_the_order_of_the_loops() {
    trial(COPY, &["over %j, %i; threads 32 x 8"]);
}

#[test]
fn what_is_only_read_stays_there_and_what_is_overwritten_is_not_sent() {
    trial(COPY, &["%A once: 8 x %n x %n bytes to the device\n", "%B once: 8 x %n x %n bytes back\n"]);
}

#[test]
fn what_is_partly_written_is_sent_too() {
    let body = COPY.replace("%i = 0 to %n", "%i = 0 to affine_map<(j) -> (j)>(%j)");
    assert!(trial(&body, &["%B once: 8 x (%n - 1) x (%n - 1) bytes to the device, and"]).text.contains("lw.partial"));
}

#[test]
fn a_contraction_has_register_tiles_and_shared_operands() {
    let body = product("affine.for %i = 0 to %n { affine.for %j = 0 to 37 { affine.for %k = 1 to %n {");
    trial(&body, &["a tile of 2 x 2 in each thread's registers", "shared memory for %A, %B"]);
}

#[test]
fn a_triangular_contraction_takes_only_its_own_steps() {
    let loops = "affine.for %i = 0 to %n { affine.for %j = 0 to affine_map<(i) -> (i + 1)>(%i) {
                 affine.for %k = affine_map<(j) -> (j)>(%j) to affine_map<(i) -> (i)>(%i) {";
    trial(&product(loops), &["a tile of 4 x 4"]);
}

#[test]
fn a_time_loop_stays_on_the_host_and_its_arrays_on_the_device() {
    let sweep = |from: &str, to: &str| {
        format!(
            "affine.for %i = 1 to %n {{ affine.for %j = 1 to %n {{
               %a = affine.load {from}[%i - 1, %j] : !m
               %b = affine.load {from}[%i, %j + 1] : !m
               %s = arith.subf %a, %b : f64
               affine.store %s, {to}[%i, %j] : !m
             }} }}"
        )
    };
    let body = format!("affine.for %t = 0 to 7 {{ {} {} }}", sweep("%A", "%B"), sweep("%B", "%A"));
    let trial = trial(&body, &["launch2: grid", "launched for each %t"]);
    let device = trial.text.split("func.func").find(|text| text.starts_with(" private @f.kernel1.device")).unwrap();
    let [before, after] = ["gpu.launch_func", "gpu.memcpy"].map(|op| device.matches(op).count());
    assert_eq!((before, after), (2, 4));
    assert_eq!(device.split("scf.for").next().unwrap().matches("gpu.memcpy").count(), 2);
}

#[test]
fn a_nest_without_a_parallel_loop_runs_in_wavefronts() {
    let body = "
        affine.for %i = 1 to %n { affine.for %j = 1 to %n {
          %a = affine.load %A[%i - 1, %j] : !m
          %b = affine.load %A[%i, %j - 1] : !m
          %s = arith.subf %a, %b : f64
          affine.store %s, %A[%i, %j] : !m
        } }";
    trial(body, &["launched for each %i + %j"]);
}

#[test]
fn rows_are_summed_in_order_from_shared_memory_unless_floats_may_be_reordered() {
    assert!(!trial(ROW_SUMS, &["shared memory for %A"]).steps().contains("tree"));
    for tile in [None, Some(4)] {
        let options = on_device(Options { floating_point: FloatingPoint::Fast, tile, ..always() });
        Trial::of(&function(ROW_SUMS), CALL, &options).assert_steps(&["for a tree of partial results"]);
    }
}

#[test]
fn a_total_takes_two_trees_and_comes_back_as_a_result() {
    let body = "
        %start = arith.constant 7 : i64
        %total = affine.for %i = 0 to %n iter_args(%outer = %start) -> i64 {
          %row = affine.for %j = 0 to 40 iter_args(%inner = %outer) -> i64 {
            %a = affine.load %A[%i, %j] : !m
            %bits = arith.bitcast %a : f64 to i64
            %next = arith.addi %inner, %bits : i64
            affine.yield %next : i64
          }
          affine.yield %row : i64
        }
        vector.print %total : i64";
    assert_eq!(trial(body, &["8 bytes back"]).steps().matches("for a tree").count(), 2);
}

#[test]
fn a_recurrence_is_no_reduction() {
    let body = ROW_SUMS.replace("arith.addf %c, %whole", "arith.subf %a, %c");
    let options = on_device(Options { floating_point: FloatingPoint::Fast, ..always() });
    assert!(!Trial::of(&function(&body), CALL, &options).steps().contains("tree"));
}

#[test]
fn small_and_overlapping_cases_stay_on_the_cpu() {
    let body = product("affine.for %i = 0 to %n { affine.for %j = 0 to %n { affine.for %k = 0 to %n {");
    let small = Trial::of(&function(&body), CALL, &on_device(defaults()));
    assert!(small.steps().contains("offloaded") && small.kernel_ran && !small.device_ran);
    let overlapping = Trial::of(&function(&body), &CALL.replace("%b, %c", "%b, %a"), &on_device(always()));
    assert!(!overlapping.kernel_ran && !overlapping.device_ran);
}

#[test]
fn what_a_device_lacks_is_named() {
    let body = COPY.replace(
        "affine.store %a,",
        "%h = arith.truncf %a : f64 to f16\n%w = arith.extf %h : f16 to f64\naffine.store %w,",
    );
    let trial = Trial::of(&function(&body), CALL, &on_device(always()));
    trial.assert_steps(&["kept on the CPU: a kernel for a device cannot have the type `f16`"]);
}

const WINDOWS: &str = "
    affine.for %i = 0 to 9 {
      affine.for %j = affine_map<(i) -> (4 * i)>(%i) to affine_map<(i) -> (4 * i + 4)>(%i) {
        %a = affine.load %A[1, %j] : !m
        %b = affine.load %B[0, %i] : !m
        %s = arith.subf %a, %b : f64
        affine.store %s, %C[0, %j] : !m
    } }";

#[test]
fn a_loop_that_slides_with_another_is_counted_from_its_start() {
    trial(WINDOWS, &["grid 1 x 1 over", "threads 4 x 16"]);
    trial(&WINDOWS.replace("%C[0, %j]", "%B[0, %i]"), &["over %i;"]);
}

#[test]
fn an_extremum_of_floats_is_a_tree_under_strict_rules() {
    trial(&ROW_SUMS.replace("arith.addf", "arith.maxnumf"), &["for a tree"]);
}
