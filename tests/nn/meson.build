nn_tests = executable(
  'test_nn',
  '../devices.c',
  '../frequencies.c',
  '../tensors.c',
  'harness.c',
  'layers.c',
  'preisach.c',
  'test_attention.c',
  'test_blocks.c',
  'test_axes.c',
  'test_bad_operands.c',
  'test_elements.c',
  'test_gates.c',
  'test_gather.c',
  'test_gemm_choice.c',
  'test_graph.c',
  'test_integers.c',
  'test_linear.c',
  'test_norm.c',
  'test_packing.c',
  'test_pal.c',
  'test_pal_layers.c',
  'test_pal_models.c',
  'test_positions.c',
  'test_product_tilings.c',
  'test_random.c',
  'test_running.c',
  'test_semicrf_loss.c',
  'test_softmax.c',
  'test_weights.c',
  dependencies: [segue_dep, criterion],
  include_directories: private_includes,
)

nn_suites = {
  'nn': '!(checked|mixed|slow_*)/*',
  'checked': 'checked/*',
  'mixed': 'mixed/*',
  'slow': 'slow_*/*',
}
foreach suite, filter : nn_suites
  test(
    suite == 'nn' ? suite : 'nn-' + suite,
    nn_tests,
    args: ['--filter', filter],
    suite: suite,
    is_parallel: false,
    timeout: 1800,
  )
endforeach

subdir('training')
