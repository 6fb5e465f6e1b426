library_sources += files('edges.c', 'fan.c', 'layers.c', 'memory.c', 'scan.c')
library_sources += kernel_compiler.process(
  'kernels/nn_pal_chain.kernel',
  'kernels/nn_pal_edges.kernel',
  'kernels/nn_pal_fan.kernel',
)
