library_sources += files(
  'course.c',
  'file.c',
  'log.c',
  'model.c',
  'network.c',
  'runner.c',
  'samples.c',
  'serve.c',
)
