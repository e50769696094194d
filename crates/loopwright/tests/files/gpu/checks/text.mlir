// loopwright opt
module attributes {gpu.container_module} {
gpu.module @m {
  gpu.func @k(%a: memref<?xf32>, %n: index) workgroup(%w: memref<32xf32, #gpu.address_space<workgroup>>) private(%p: memref<1xf32, #gpu.address_space<private>>) kernel attributes {known_block_size = array<i32: 32, 1, 1>} {
    %t = gpu.thread_id x
    %b = gpu.block_id y upper_bound 12
    %c = gpu.block_dim z
    %g = gpu.global_id x
    %e = gpu.grid_dim x
    gpu.barrier
    gpu.printf "a %d\n", %t : index
    gpu.printf "a\n"
    %v = memref.load %a[%t] : memref<?xf32>
    gpu.return
  }
}
func.func @f(%a: memref<?xf32>, %n: index, %s: i32) {
  %d = gpu.alloc (%n) : memref<?xf32>
  %d2 = gpu.alloc host_shared () : memref<4xf32>
  %t0 = gpu.wait async
  %d3, %t1 = gpu.alloc async [%t0] (%n) : memref<?xf32>
  %t2 = gpu.memcpy async [%t1] %d3, %a : memref<?xf32>, memref<?xf32>
  gpu.wait [%t2]
  gpu.memcpy %d, %a : memref<?xf32>, memref<?xf32>
  %z = arith.constant 0.0 : f32
  gpu.memset %d, %z : memref<?xf32>, f32
  %u = memref.cast %a : memref<?xf32> to memref<*xf32>
  gpu.host_register %u : memref<*xf32>
  gpu.host_unregister %u : memref<*xf32>
  gpu.launch_func @m::@k blocks in (%n, %n, %n) threads in (%n, %n, %n) args(%d : memref<?xf32>, %n : index)
  %t3 = gpu.launch_func async [%t2] @m::@k blocks in (%n, %n, %n) threads in (%n, %n, %n) dynamic_shared_memory_size %s args(%d : memref<?xf32>, %n : index)
  gpu.launch_func @m::@k clusters in (%n, %n, %n) blocks in (%n, %n, %n) threads in (%n, %n, %n) args(%d : memref<?xf32>, %n : index)
  gpu.launch_func @m::@k blocks in (%s, %s, %s) threads in (%s, %s, %s) : i32 args(%d : memref<?xf32>, %n : index)
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %n, %gy = %n, %gz = %n) threads(%tx, %ty, %tz) in (%sx = %n, %sy = %n, %sz = %n) workgroup(%w: memref<32xf32, 3>) private(%p: memref<1xf32, 5>) {
    memref.store %z, %w[%tx] : memref<32xf32, 3>
    gpu.terminator
  }
  %t4 = gpu.launch async [%t3] clusters(%cx, %cy, %cz) in (%dx = %n, %dy = %n, %dz = %n) blocks(%bx, %by, %bz) in (%gx = %n, %gy = %n, %gz = %n) threads(%tx, %ty, %tz) in (%sx = %n, %sy = %n, %sz = %n) dynamic_shared_memory_size %s module(@a) function(@b) {
    %sum = arith.addi %cx, %dx : index
    gpu.terminator
  } {test.mark}
  gpu.dealloc %d : memref<?xf32>
  return
}}
