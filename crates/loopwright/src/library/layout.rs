//! Where the elements of an array lie, and the descriptors that say so to compiled code.
#![allow(unsafe_code)]

/// The strides count elements.
#[derive(Clone, Debug)]
pub struct Layout {
    pub shape: Vec<usize>,
    pub strides: Vec<isize>,
}

/// The words in front of a descriptor's sizes and strides: `allocated`, `aligned` and `offset`.
const HEAD: usize = 3;

impl Layout {
    pub fn row_major(shape: &[usize]) -> Self {
        let strides = (0..shape.len()).map(|dimension| Self::dense_stride(shape, dimension)).collect();
        Self { shape: shape.into(), strides }
    }

    pub fn dense_stride(shape: &[usize], dimension: usize) -> isize {
        shape[dimension + 1..].iter().fold(1, |count, &size| count.wrapping_mul(size as isize))
    }

    pub fn count(&self) -> usize {
        if self.shape.contains(&0) { 0 } else { self.shape.iter().product() }
    }

    /// Whether no element is ever reached through the stride of this dimension.
    pub fn is_free(&self, dimension: usize) -> bool {
        self.shape[dimension] == 1 || self.count() == 0
    }

    pub fn is_row_major(&self) -> bool {
        (0..self.shape.len()).all(|at| self.is_free(at) || self.strides[at] == Self::dense_stride(&self.shape, at))
    }

    /// How many elements each lies from the first, in row-major order.
    pub fn offsets(&self) -> impl Iterator<Item = isize> {
        (0..self.count()).map(|number| {
            let step = |(rest, offset): (usize, isize), (size, stride): (&usize, &isize)| {
                (rest / size, offset + (rest % size) as isize * stride)
            };
            self.shape.iter().zip(&self.strides).rev().fold((number, 0), step).1
        })
    }

    /// The bytes of the elements, in row-major order.
    ///
    /// # Safety
    ///
    /// Each of them can be read.
    pub unsafe fn gather(&self, first: *const u8, bytes: usize) -> Vec<u8> {
        // SAFETY: the caller's.
        let element = |offset| unsafe { std::slice::from_raw_parts(first.offset(offset * bytes as isize), bytes) };
        self.offsets().flat_map(element).copied().collect()
    }

    pub fn descriptor(&self, aligned: *mut u8, offset: i64) -> Vec<i64> {
        let address = aligned.expose_provenance() as i64;
        let sizes = self.shape.iter().map(|&size| size as i64);
        [address, address, offset]
            .into_iter()
            .chain(sizes)
            .chain(self.strides.iter().map(|&each| each as i64))
            .collect()
    }

    pub fn descriptor_words(rank: usize) -> usize {
        HEAD + 2 * rank
    }

    /// Also gives the allocation and the first element. Nothing if a size is negative.
    pub fn of_descriptor(words: &[i64], element_bytes: usize) -> Option<(Self, *mut u8, *mut u8)> {
        let (&[allocated, aligned, offset], rest) = words.split_first_chunk::<HEAD>()?;
        let (sizes, strides) = rest.split_at(rest.len() / 2);
        let shape = sizes.iter().map(|&size| size.try_into().ok()).collect::<Option<_>>()?;
        let pointer = |address: i64| std::ptr::with_exposed_provenance_mut::<u8>(address as usize);
        let first = pointer(aligned.wrapping_add(offset.wrapping_mul(element_bytes as i64)));
        Some((Self { shape, strides: strides.iter().map(|&each| each as isize).collect() }, pointer(allocated), first))
    }
}
