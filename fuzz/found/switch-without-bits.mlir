func.func @f(%x: i0) {
  cf.switch %x : i0, [default: ^one, 0: ^other]
^one:
  return
^other:
  return
}
