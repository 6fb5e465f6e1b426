library_sources += files('n_best.c', 'paths.c', 'samples.c', 'walks.c')
library_sources += kernel_compiler.process(
  'kernels/crf_rank.kernel',
  'kernels/crf_sample.kernel',
  'kernels/crf_sidetracks.kernel',
  'kernels/crf_unpack_paths.kernel',
)
