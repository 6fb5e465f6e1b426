insertion_tests = executable(
  'test_insertion',
  '../devices.c',
  '../frequencies.c',
  '../nn/harness.c',
  '../tensors.c',
  'process.c',
  'test_orders.c',
  'test_pieces.c',
  'test_rloo.c',
  dependencies: [segue_dep, criterion],
)

foreach suite, filter : {'insertion': '!(checked|slow_*)/*', 'checked': 'checked/*', 'slow': 'slow_*/*'}
  test(
    suite == 'insertion' ? suite : 'insertion-' + suite,
    insertion_tests,
    args: ['--filter', filter],
    suite: suite,
    is_parallel: false,
    timeout: 600,
  )
endforeach
