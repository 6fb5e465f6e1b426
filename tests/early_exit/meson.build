early_exit_tests = executable(
  'test_early_exit',
  '../devices.c', '../io/files.c', '../tensors.c', 'logs.c', 'policies.c',
  'test_decisions.c', 'test_files.c', 'test_fit.c', 'test_scores.c',
  c_args: '-DFIXTURES="@0@"'.format(meson.current_source_dir()),
  dependencies: [segue_dep, criterion],
  include_directories: private_includes,
)

foreach suite, filter : {'early-exit': '!(slow_*)/*', 'slow': 'slow_*/*'}
  test(
    suite == 'slow' ? 'early-exit-slow' : suite,
    early_exit_tests,
    args: ['--filter', filter],
    suite: suite,
    is_parallel: false,
    timeout: 900,
  )
endforeach
