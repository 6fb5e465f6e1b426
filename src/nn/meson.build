library_sources += files(
  'attend.c', 'attend_tiling.c', 'product.c', 'product_tiling.c', 'tensor_cores.c', 'tiling.c',
)
library_sources += kernel_compiler.process(
  'kernels/nn_attend.kernel',
  'kernels/nn_attend_backward.kernel',
  'kernels/nn_finish_product.kernel',
  'kernels/nn_multiply.kernel',
)
