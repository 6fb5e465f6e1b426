semicrf_tests = executable(
  'test_semicrf',
  'call.c',
  'compare.c',
  'devices.c',
  'generate.c',
  'problem.c',
  'reference.c',
  'terms.c',
  'test_model.c',
  'test_reference.c',
  dependencies: [segue_dep, criterion],
)

# Criterion spreads the tests over the cores itself.
foreach suite, filter : {'semicrf': '!(checked|slow_*)/*', 'checked': 'checked/*', 'slow': 'slow_*/*'}
  test(
    suite == 'semicrf' ? suite : 'semicrf-' + suite,
    semicrf_tests,
    args: ['--filter', filter],
    suite: suite,
    is_parallel: false,
    timeout: 1800,
  )
endforeach
