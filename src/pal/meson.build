library_sources += files(
  'backward.c',
  'batch.c',
  'forward.c',
  'heads.c',
  'lanes.c',
  'saved.c',
  'state.c',
)
library_sources += kernel_compiler.process(
  'kernels/pal_extents.kernel',
  'kernels/pal_gather.kernel',
  'kernels/pal_link.kernel',
  'kernels/pal_outputs.kernel',
  'kernels/pal_push.kernel',
  'kernels/pal_settle.kernel',
  'kernels/pal_signal_gradient.kernel',
  'kernels/pal_table_gradients.kernel',
  'kernels/pal_tables.kernel',
  'kernels/pal_tally.kernel',
  'kernels/pal_tree.kernel',
  'kernels/pal_weigh.kernel',
)
