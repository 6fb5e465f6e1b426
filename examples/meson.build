segment_example = executable('segment', 'segment.c', dependencies: segue_dep)
stream_example = executable('stream', 'stream.c', dependencies: segue_dep)
train_example = executable('train', 'train.c', dependencies: segue_dep)
pushdown_example = executable('pushdown', 'pushdown.c', dependencies: segue_dep)

# Unlike the library, an application links its API's loader.
loaders = {}
embed_examples = {}
foreach api, name : (with_opencl ? {'opencl': 'OpenCL'} : {}) + (with_vulkan ? {'vulkan': 'vulkan'} : {})
  loader = cc.find_library(name, required: get_option('tests'))
  if loader.found()
    loaders += {api: loader}
    embed_examples += {
      api: executable('embed_' + api, 'embed_@0@.c'.format(api), dependencies: [segue_dep, loader]),
    }
  endif
endforeach
