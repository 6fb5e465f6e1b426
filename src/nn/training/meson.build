library_sources += files(
  'checkpoint.c', 'loop.c', 'optimizer.c', 'own_batches.c', 'settings.c', 'trainer.c', 'update.c',
)
library_sources += kernel_compiler.process(
  'kernels/train_decide.kernel',
  'kernels/train_squares.kernel',
  'kernels/train_update.kernel',
)
