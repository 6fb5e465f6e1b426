early_exit_tests = executable(
  'test_early_exit',
  '../devices.c', '../io/files.c', '../tensors.c', 'logs.c', 'policies.c',
  'test_decisions.c', 'test_files.c', 'test_fit.c', 'test_scores.c',
  c_args: '-DFIXTURES="@0@"'.format(meson.current_source_dir()),
  dependencies: [segue_dep, criterion],
  include_directories: private_includes,
)

test_programs += {'name': 'early-exit', 'program': early_exit_tests, 'kinds': ['quick', 'checked', 'slow']}
