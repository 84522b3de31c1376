//! Products of matrices, and of stacks of them.

use super::contract::Operand;
use super::fault::{Result, invalid};
use super::nodes::TensorBuilder;
use super::tensor::Tensor;

impl TensorBuilder {
    /// NumPy's `matmul`.
    pub fn matmul(&self, x: &Tensor, y: &Tensor) -> Result<Tensor> {
        self.matmul_swapped((x, false), (y, false))
    }

    /// As [`Self::matmul`], where a factor's flag swaps its last two axes.
    pub fn matmul_swapped(&self, x: (&Tensor, bool), y: (&Tensor, bool)) -> Result<Tensor> {
        let (x_rank, y_rank) = (x.0.shape.rank(), y.0.shape.rank());
        if x_rank == 0 || y_rank == 0 {
            return Err(invalid("it is given a scalar where it needs a matrix"));
        }
        // The product's axes: stacked matrices, then rows and columns if there are any, then the sum.
        let stacks = x_rank.max(y_rank).saturating_sub(2);
        let columns = stacks + usize::from(x_rank > 1);
        let sum = columns + usize::from(y_rank > 1);
        let operand = |(tensor, swap): (_, bool), rank: usize, [first, second]: [usize; 2]| {
            let matrix = if swap { [second, first] } else { [first, second] };
            let axes = if rank == 1 {
                vec![sum]
            } else {
                (stacks + 2 - rank..stacks).chain(matrix).collect()
            };
            Operand { tensor, axes }
        };
        self.contract(
            operand(x, x_rank, [stacks, sum]),
            operand(y, y_rank, [sum, columns]),
            sum + 1,
            sum,
        )
    }
}
