durations_tests = executable(
  'test_durations',
  '../devices.c',
  '../tensors.c',
  'call.c',
  'reference.c',
  'test_bad_input.c',
  'test_gradients.c',
  'test_tables.c',
  'test_training.c',
  dependencies: [segue_dep, criterion],
)

foreach suite, filter : {'durations': '!(checked)/*', 'checked': 'checked/*'}
  test(
    suite == 'durations' ? suite : 'durations-' + suite,
    durations_tests,
    args: ['--filter', filter],
    suite: suite,
    is_parallel: false,
    timeout: 600,
  )
endforeach
