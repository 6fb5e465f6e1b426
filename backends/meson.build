with_opencl = cc.has_header('CL/cl.h', required: get_option('opencl'))
glslc = find_program('glslc', required: get_option('vulkan'))
with_vulkan = glslc.found() and cc.has_header('volk.h', required: get_option('vulkan'))

# NAME.kernel becomes NAME.kernel.c, and NAME.kernel.h with the function launch_NAME.
build_kernel = find_program('../tools/build_kernel.py')
kernel_compiler = generator(
  build_kernel,
  arguments: ['@INPUT@', '--name', '@BASENAME@', '--folder', '@BUILD_DIR@']
  + (with_opencl ? ['--opencl'] : [])
  + (with_vulkan ? ['--glslc', glslc.full_path()] : []),
  output: ['@PLAINNAME@.c', '@PLAINNAME@.h'],
  depfile: '@PLAINNAME@.d',
)
