# Tuned for the machine that builds it, so it is built only on request:
#   meson compile -C build semicrf_baseline
executable(
  'semicrf_baseline',
  'semicrf_baseline.c',
  c_args: cc.get_supported_arguments('-march=native', '-ffast-math'),
  dependencies: [libm, cc.find_library('mvec', required: false)],
  override_options: ['optimization=3'],
  build_by_default: false,
)

executable('train_transformer', 'train_transformer.c', dependencies: segue_dep)
executable('pal_or_attention', 'pal_or_attention.c', dependencies: segue_dep)
