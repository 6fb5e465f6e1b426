library_sources += files('interop.c', 'lending.c')
if with_opencl
  library_sources += files('opencl.c')
endif
if with_vulkan
  library_sources += files('vulkan.c')
endif
