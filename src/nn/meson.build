library_sources += files(
  'arrays.c',
  'attend.c',
  'attend_tiling.c',
  'chunks.c',
  'convert.c',
  'graph.c',
  'grids.c',
  'model_file.c',
  'node.c',
  'product.c',
  'product_tiling.c',
  'run.c',
  'seal.c',
  'sequences.c',
  'tensor_cores.c',
  'tiling.c',
  'transformer.c',
  'weights.c',
  'weights_file.c',
)
library_sources += kernel_compiler.process(
  'kernels/nn_attend.kernel',
  'kernels/nn_attend_backward.kernel',
  'kernels/nn_convert.kernel',
  'kernels/nn_count_run.kernel',
  'kernels/nn_extents.kernel',
  'kernels/nn_finish_product.kernel',
  'kernels/nn_initialise.kernel',
  'kernels/nn_multiply.kernel',
  'kernels/nn_try_tiles.kernel',
)

subdir('ops')
subdir('pal')
subdir('training')
