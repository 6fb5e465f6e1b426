crf_sources = files(
  'commands.c', 'demo.c', 'job.c', 'paths.c', 'problem.c', 'problem_load.c', 'segments.c',
  'sources.c', 'synthetic.c',
)
