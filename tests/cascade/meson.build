cascade_tests = executable(
  'test_cascade', '../io/files.c', 'logs.c', 'test_files.c', 'test_fit.c', 'test_solve.c',
  c_args: '-DFIXTURES="@0@"'.format(meson.current_source_dir()),
  dependencies: [segue_dep, criterion],
)

test_programs += {'name': 'cascade', 'program': cascade_tests, 'kinds': ['quick']}
