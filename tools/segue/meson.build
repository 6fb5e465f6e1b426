libzip = dependency('libzip', required: get_option('tool'))
libcsv = cc.find_library('csv', has_headers: 'csv.h', required: get_option('tool'))
zlib = dependency('zlib', required: get_option('tool'))
# klib's FASTA parser is all in a header. Debian has it in libminimap2-dev, which is not linked.
has_kseq = cc.has_header('kseq.h', required: get_option('tool'))
if not libzip.found() or not libcsv.found() or not zlib.found() or not has_kseq
  subdir_done()
endif

subdir('cascade')
subdir('exit')
subdir('insert')
subdir('segment')

segue_tool = executable(
  'segue',
  cascade_sources,
  exit_sources,
  insert_sources,
  segment_sources,
  files(
    'bench.c', 'bench_graphs.c', 'bench_nn.c',
    'bench_operations.c', 'bench_semicrf.c', 'bench_shapes.c', 'command.c', 'crf.c',
    'crf_paths.c', 'demo.c', 'device.c', 'devices.c', 'inputs.c', 'job.c', 'known_answers.c',
    'main.c', 'mapping.c', 'outputs.c', 'problem.c', 'problem_load.c', 'progress.c', 'random.c',
    'curves.c', 'hysteresis.c', 'hysteresis_plots.c', 'plot.c', 'rows.c', 'table.c',
    'frontier.c', 'goal.c', 'gzip.c', 'split.c',
    'encode.c', 'encoder_inputs.c',
    'bench_pal.c', 'bench_pal_layer.c', 'pal_apply.c', 'selftest_pal.c',
    'report.c', 'segments.c', 'selftest.c', 'selftest_nn.c',
    'sources.c', 'synthetic.c', 'temporaries.c', 'training.c', 'demo_train.c',
  ),
  c_args: '-D_DEFAULT_SOURCE', # for madvise and anonymous mappings
  dependencies: [segue_dep, jansson, libcsv, libzip, zlib, dependency('threads')],
  override_options: ['c_std=c11'],
  install: installs,
)
