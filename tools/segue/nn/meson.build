nn_sources = files(
  'demo_train.c', 'encode.c', 'encoder_inputs.c',
)
