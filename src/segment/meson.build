library_sources += files('metrics.c')
