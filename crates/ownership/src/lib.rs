//! Who owns each buffer: where it is allocated, and where it is freed.
