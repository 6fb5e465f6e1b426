library_sources += files(
  'architectures.c', 'config.c', 'folder.c', 'forward.c', 'load.c', 'patches.c',
)
library_sources += kernel_compiler.process('nn_patches.kernel')
