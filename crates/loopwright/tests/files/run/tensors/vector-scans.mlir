// loopwright run
// Upstream differs: only its test passes lower a scan.
func.func @main() {
  %a = arith.constant dense<[[1, 2, 3], [4, 5, 6]]> : vector<2x3xi32>
  %row = arith.constant dense<[10, 20]> : vector<2xi32>
  %sums, %total = vector.scan <add>, %a, %row {inclusive = true, reduction_dim = 1} : vector<2x3xi32>, vector<2xi32>
  vector.print %sums : vector<2x3xi32>
  vector.print %total : vector<2xi32>
  %before, %last = vector.scan <mul>, %a, %row {inclusive = false, reduction_dim = 1} : vector<2x3xi32>, vector<2xi32>
  vector.print %before : vector<2x3xi32>
  vector.print %last : vector<2xi32>
  return
}
