// loopwright opt --split-input-file --verify-diagnostics
func.func @met() -> i32 {
  // expected-error @below {{%missing}}
  return %missing : i32
}

// -----

// expected-error @+1 {{never said}}
func.func private @unmet()

// -----

func.func @unexpected() -> i32 {
  return %missing : i32
}
