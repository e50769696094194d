//! Conversions from and to the arrays of `ndarray`.

use ndarray::{ArrayBase, ArrayView, ArrayViewMut, Data, DataMut, Dimension};

use super::layout::Layout;
use super::{Argument, Diagnostic, Element, Output};

impl<'a, T: Element, D: Dimension> From<ArrayView<'a, T, D>> for Argument<'a> {
    fn from(view: ArrayView<'a, T, D>) -> Self {
        Self::array(view.as_ptr(), Layout { shape: view.shape().into(), strides: view.strides().into() }, false)
    }
}

impl<'a, T: Element, D: Dimension> From<ArrayViewMut<'a, T, D>> for Argument<'a> {
    fn from(mut view: ArrayViewMut<'a, T, D>) -> Self {
        let layout = Layout { shape: view.shape().into(), strides: view.strides().into() };
        Self::array(view.as_mut_ptr(), layout, true)
    }
}

impl<'a, T: Element, S: Data<Elem = T>, D: Dimension> From<&'a ArrayBase<S, D>> for Argument<'a> {
    fn from(array: &'a ArrayBase<S, D>) -> Self {
        array.view().into()
    }
}

impl<'a, T: Element, S: DataMut<Elem = T>, D: Dimension> From<&'a mut ArrayBase<S, D>> for Argument<'a> {
    fn from(array: &'a mut ArrayBase<S, D>) -> Self {
        array.view_mut().into()
    }
}

impl<'a, T: Element, D: Dimension> TryFrom<&'a Output> for ArrayView<'a, T, D> {
    type Error = Diagnostic;

    fn try_from(output: &'a Output) -> Result<Self, Diagnostic> {
        let view = ArrayView::from_shape(output.shape(), output.as_slice()?).and_then(ArrayView::into_dimensionality);
        view.map_err(|_| Diagnostic::plain(format!("this view cannot have the result's shape {:?}", output.shape())))
    }
}
