//! Runs a check on each vector of each instruction set.

use std::marker::PhantomData;

use dnn_runtime::__private::{Isa, Task, Vector, on_every_isa};

/// A test that is generic over the vector, which a closure cannot be.
pub trait VectorCheck: Copy {
    /// Panics if `V` fails it.
    fn check<V: Vector>(isa: V::Isa);
}

/// Runs `C` at every width, on every instruction set that this processor has.
pub fn on_every_vector<C: VectorCheck>() {
    on_every_isa(EveryVector(PhantomData::<C>));
}

#[derive(Clone, Copy)]
struct EveryVector<C>(PhantomData<C>);

impl<C: VectorCheck> Task for EveryVector<C> {
    type Output = ();

    fn run<I: Isa>(self, isa: I) {
        // As kernels run. On i586 no vector register exists outside this call.
        isa.call(
            #[inline(always)]
            || {
                C::check::<I::X4>(isa);
                C::check::<I::X8>(isa);
                C::check::<I::X16>(isa);
            },
        );
    }
}
