// loopwright opt --split-input-file
// A bad part has its own line numbers, and does not stop the parts after it.
func.func private @first()

// -----

func.func @second() -> i32 {
  return %missing : i32
}

// -----

func.func private @first()

// ----
func.func private @same_part()
