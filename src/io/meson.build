library_sources += files(
  'notes.c', 'npy_convert.c', 'npy_header.c', 'safetensors_read.c', 'safetensors_write.c',
)
