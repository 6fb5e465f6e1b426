multi_exit_tests = executable(
  'test_multi_exit', '../devices.c', '../io/files.c', 'task.c', 'test_models.c', 'test_serving.c',
  c_args: '-DFIXTURES="@0@"'.format(meson.current_source_dir()),
  dependencies: [segue_dep, criterion],
)

foreach suite, filter : {'multi_exit': '!(mixed|slow_*)/*', 'mixed': 'mixed/*', 'slow': 'slow_*/*'}
  test(
    suite == 'multi_exit' ? suite : 'multi_exit-' + suite,
    multi_exit_tests,
    args: ['--filter', filter],
    suite: suite,
    is_parallel: false,
    timeout: 600,
  )
endforeach
