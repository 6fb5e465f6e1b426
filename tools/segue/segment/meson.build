segment_sources = files(
  'formats.c', 'records.c',
)

subdir('genome')
