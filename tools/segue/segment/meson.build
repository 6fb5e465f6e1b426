segment_sources = files(
  'check.c', 'conll.c', 'demo.c', 'formats.c', 'groups.c', 'guesses.c', 'lexicon.c', 'picture.c',
  'predict.c', 'reading.c', 'records.c', 'region.c', 'roles.c', 'scores.c', 'segmenter.c',
  'sheet.c', 'signals.c', 'spelling.c', 'tables.c', 'tables_read.c', 'tags.c', 'train.c',
)

subdir('genome')
