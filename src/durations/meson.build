library_sources += files('backward.c', 'problem.c', 'table.c')
library_sources += kernel_compiler.process(
  'kernels/dur_label_gradients.kernel',
  'kernels/dur_laws.kernel',
  'kernels/dur_normalise.kernel',
  'kernels/dur_stretch_gradients.kernel',
  'kernels/dur_table_gradient.kernel',
  'kernels/dur_weigh.kernel',
  'kernels/dur_write.kernel',
)
