hysteresis_tests = executable(
  'test_hysteresis', '../devices.c', '../io/files.c', 'test_files.c', 'test_fit.c',
  c_args: '-DFIXTURES="@0@"'.format(meson.current_source_dir()),
  dependencies: [segue_dep, criterion],
)

test_programs += {'name': 'hysteresis', 'program': hysteresis_tests, 'kinds': ['quick']}
