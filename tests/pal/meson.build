pal_tests = executable(
  'test_pal',
  '../devices.c',
  '../tensors.c',
  'problem.c',
  'reference.c',
  'test_bad_input.c',
  'test_properties.c',
  'test_reference.c',
  'test_scan.c',
  'test_state.c',
  c_args: '-DFIXTURES="@0@"'.format(meson.current_source_dir()),
  dependencies: [segue_dep, criterion],
)

test_programs += {'name': 'pal', 'program': pal_tests, 'kinds': ['quick', 'checked', 'slow']}
