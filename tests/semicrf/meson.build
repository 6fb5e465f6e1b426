semicrf_tests = executable(
  'test_semicrf',
  'call.c',
  'compare.c',
  'devices.c',
  'generate.c',
  'paths.c',
  'problem.c',
  'reference.c',
  'streaming.c',
  'terms.c',
  'test_bad_arguments.c',
  'test_bad_values.c',
  'test_checked.c',
  'test_device_limits.c',
  'test_hard_models.c',
  'test_memory.c',
  'test_model.c',
  'test_n_best.c',
  'test_outputs.c',
  'test_peer_faults.c',
  'test_properties.c',
  'test_recording.c',
  'test_reference.c',
  'test_samples.c',
  'test_sizes.c',
  'test_stream.c',
  'test_stream_bad_input.c',
  'test_stream_saving.c',
  c_args: '-DFIXTURES="@0@"'.format(meson.current_source_dir()),
  dependencies: [segue_dep, criterion, xxhash],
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
