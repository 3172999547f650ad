"""The collapsed Gibbs sampler: its memory layout, its two kernels and the chain that runs them."""
