library_sources += files('npy_convert.c', 'npy_header.c')
