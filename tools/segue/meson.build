libzip = dependency('libzip', required: get_option('tool'))
libcsv = cc.find_library('csv', has_headers: 'csv.h', required: get_option('tool'))
zlib = dependency('zlib', required: get_option('tool'))
# klib's FASTA parser is all in a header. Debian has it in libminimap2-dev, which is not linked.
has_kseq = cc.has_header('kseq.h', required: get_option('tool'))
if not libzip.found() or not libcsv.found() or not zlib.found() or not has_kseq
  subdir_done()
endif

subdir('bench')
subdir('cascade')
subdir('common')
subdir('crf')
subdir('exit')
subdir('insert')
subdir('nn')
subdir('pal')
subdir('segment')
subdir('selftest')

segue_tool = executable(
  'segue',
  bench_sources,
  cascade_sources,
  common_sources,
  crf_sources,
  exit_sources,
  insert_sources,
  nn_sources,
  pal_sources,
  segment_sources,
  selftest_sources,
  files(
    'devices.c', 'main.c',
  ),
  c_args: '-D_DEFAULT_SOURCE', # for madvise and anonymous mappings
  dependencies: [segue_dep, jansson, libcsv, libzip, zlib, dependency('threads')],
  include_directories: 'common',
  override_options: ['c_std=c11'],
  install: installs,
)
