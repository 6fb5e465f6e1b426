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

foreach suite, filter : {'pal': '!(checked|slow)/*', 'checked': 'checked/*', 'slow': 'slow/*'}
  test(
    suite == 'pal' ? suite : 'pal-' + suite,
    pal_tests,
    args: ['--filter', filter],
    suite: suite,
    is_parallel: false,
    timeout: 600,
  )
endforeach
