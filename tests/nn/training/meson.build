training_tests = executable(
  'test_training',
  '../../core/spy.c',
  '../../devices.c',
  '../../io/files.c',
  'test_checkpoints.c',
  'test_optimizer.c',
  'test_trainer.c',
  'toy.c',
  c_args: '-DCHECKPOINT_V1="@0@"'.format(meson.current_source_dir() / 'checkpoint_v1.safetensors'),
  dependencies: [segue_dep, criterion],
  include_directories: private_includes,
)

foreach suite, filter : {'nn': '!(checked)/*', 'checked': 'checked/*'}
  test(
    suite == 'nn' ? 'training' : 'training-' + suite,
    training_tests,
    args: ['--filter', filter],
    suite: suite,
    is_parallel: false,
    timeout: 600,
  )
endforeach
