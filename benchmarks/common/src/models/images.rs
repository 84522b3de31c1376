//! Models of a spectrogram, or of an image of `size` by `size` with `inputs` channels.

use anyhow::Result;
use fastrand::Rng;

use super::{Slide, Stack};
use crate::Activation::{Linear, Relu};
use crate::spec::Sizes;

const THREE: Slide = Slide::padded(3, 1);

/// A convolution and a pool for each of `channels`, and an MLP on all that they leave.
pub fn image_cnn(rng: &mut Rng, sizes: Sizes) -> Result<Stack> {
    let [hidden, outputs] = sizes.get(["hidden", "outputs"])?;
    let mut net = on_image(rng, sizes)?;
    for channels in sizes.list("channels")? {
        net.conv(channels, &[THREE])?.relu().max_pool(2)?;
    }
    net.flatten().dense(hidden, Relu).dense(outputs, Linear);
    Ok(net)
}

/// A strided convolution of 10 by 4, pairs of a depthwise and a pointwise one, and a classifier of
/// their means.
pub fn keyword_spotter(rng: &mut Rng, sizes: Sizes) -> Result<Stack> {
    let [frames, features, channels, blocks, outputs] =
        sizes.get(["frames", "features", "channels", "blocks", "outputs"])?;
    let mut net = Stack::new(rng, &[1, frames, features]);
    net.conv(channels, &[Slide::padded(10, 5).strided(2), Slide::padded(4, 1).strided(2)])?.relu();
    for _ in 0..blocks {
        net.depthwise_conv(&[THREE])?.relu().conv(channels, &[Slide::POINT])?.relu();
    }
    net.global_average().dense(outputs, Linear);
    Ok(net)
}

/// A convolution, a residual block for each of `channels`, and a classifier of their means. Each
/// block but the first halves the image.
pub fn resnet(rng: &mut Rng, sizes: Sizes) -> Result<Stack> {
    let ([outputs], stages) = (sizes.get(["outputs"])?, sizes.list("channels")?);
    let mut net = on_image(rng, sizes)?;
    net.conv(stages[0], &[THREE])?.relu();
    for (stage, channels) in stages.into_iter().enumerate() {
        let (mut branch, stride) = (net.branch(), if stage == 0 { 1 } else { 2 });
        branch.conv(channels, &[THREE.strided(stride)])?.relu().conv(channels, &[THREE])?;
        net.residual(branch, stride)?.relu();
    }
    net.global_average().dense(outputs, Linear);
    Ok(net)
}

/// A convolution that halves the image for each of `channels`, and transposed ones that restore it.
pub fn autoencoder(rng: &mut Rng, sizes: Sizes) -> Result<Stack> {
    let [taps] = sizes.get(["taps"])?;
    let halving = [Slide::padded(taps, (taps - 1) / 2).strided(2)];
    let (mut net, mut shapes) = (on_image(rng, sizes)?, Vec::new());
    for channels in sizes.list("channels")? {
        shapes.push((net.channels(), net.lengths().to_vec()));
        net.conv(channels, &halving)?.relu();
    }
    while let Some((channels, lengths)) = shapes.pop() {
        net.conv_transpose(channels, &halving, &lengths)?;
        if shapes.is_empty() {
            net.sigmoid()
        } else {
            net.relu()
        };
    }
    Ok(net)
}

/// For each of `channels`, a convolution that halves the image and `blocks` residual blocks. Three
/// forms of block take turns, and so do `widths` numbers of channels inside them.
pub fn deep_cnn(rng: &mut Rng, sizes: Sizes) -> Result<Stack> {
    let [blocks, widths, outputs] = sizes.get(["blocks", "widths", "outputs"])?;
    let mut net = on_image(rng, sizes)?;
    for channels in sizes.list("channels")? {
        net.conv(channels, &[THREE.strided(2)])?.relu();
        for block in 0..blocks {
            let (mut branch, inner) = (net.branch(), channels / 2 + 4 * (1 + block % widths));
            match block % 3 {
                0 => branch.conv(inner, &[THREE])?,
                1 => branch.conv(inner, &[Slide::same(3, 2)])?,
                _ => {
                    branch.conv(2 * inner, &[Slide::POINT])?.relu();
                    branch.depthwise_conv(&[Slide::same(5, 1)])?
                }
            };
            branch.relu().conv(channels, &[Slide::POINT])?;
            net.residual(branch, 1)?.relu();
        }
    }
    net.global_average().dense(outputs, Linear);
    Ok(net)
}

fn on_image(rng: &mut Rng, sizes: Sizes) -> Result<Stack> {
    let [size, inputs] = sizes.get(["size", "inputs"])?;
    Ok(Stack::new(rng, &[inputs, size, size]))
}
