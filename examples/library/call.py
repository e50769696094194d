"""Calls a function that Loopwright compiled, on NumPy arrays. In this folder:

loopwright build matvec.mlir -o matvec.so
python3 call.py ./matvec.so
"""

import ctypes
import sys

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]


def descriptor(array: Floats) -> "ctypes.Array[ctypes.c_int64]":
    """The memref of an array, which must outlive it: two addresses, an offset, the sizes and the strides."""
    if array.dtype != np.float32 or not array.flags.c_contiguous:
        raise TypeError("a memref of f32 without a layout takes float32 in row-major order")
    address, strides = array.ctypes.data, [stride // array.itemsize for stride in array.strides]
    words = [address, address, 0, *array.shape, *strides]
    return (ctypes.c_int64 * len(words))(*words)


def matvec(library: ctypes.CDLL, matrix: Floats, vector: Floats) -> Floats:
    # The compiled code trusts the ranks and the sizes.
    if matrix.ndim != 2 or vector.shape != matrix.shape[1:]:
        raise ValueError(f"cannot multiply the shapes {matrix.shape} and {vector.shape}")
    product = np.empty(len(matrix), np.float32)
    library._mlir_ciface_matvec(descriptor(matrix), descriptor(vector), descriptor(product))
    return product


def main() -> None:
    matrix = np.array([[1, 2, 3], [4, 5, 6]], np.float32)
    vector = np.array([1, 10, 100], np.float32)
    print(matvec(ctypes.CDLL(sys.argv[1]), matrix, vector))


if __name__ == "__main__":
    main()
