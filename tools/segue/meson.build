jansson = dependency('jansson', version: '>= 2.11', required: get_option('tool'))
libzip = dependency('libzip', required: get_option('tool'))
if not (jansson.found() and libzip.found())
  subdir_done()
endif

segue_tool = executable(
  'segue',
  files(
    'bench_semicrf.c', 'command.c', 'crf.c', 'demo.c', 'device.c', 'devices.c', 'inputs.c',
    'known_answers.c', 'main.c', 'outputs.c', 'problem.c', 'problem_load.c', 'random.c',
    'report.c', 'segments.c', 'selftest.c', 'synthetic.c',
  ),
  dependencies: [segue_dep, jansson, libzip],
)
