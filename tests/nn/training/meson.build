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

test_programs += {'name': 'training', 'program': training_tests, 'kinds': ['quick', 'checked']}
