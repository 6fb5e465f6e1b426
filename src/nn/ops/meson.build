library_sources += files('alias.c', 'attention.c', 'column_sums.c', 'linear.c', 'norm.c')
library_sources += kernel_compiler.process(
  'kernels/nn_column_sums.kernel',
  'kernels/nn_norm.kernel',
  'kernels/nn_norm_backward.kernel',
)
