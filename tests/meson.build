criterion = dependency('criterion', required: get_option('tests'))
if not criterion.found()
  subdir_done()
endif

# Each folder adds its Criterion program, with the kinds of test that it has.
test_programs = []

subdir('tour') # for other tests to link

subdir('cascade')
subdir('compilers')
subdir('core')
subdir('docs')
subdir('durations')
subdir('early_exit')
subdir('embed')
subdir('faults')
subdir('hysteresis')
subdir('insertion')
subdir('io')
subdir('limits')
subdir('multi_exit')
subdir('nn')
subdir('pal')
subdir('pretrained')
subdir('python')
subdir('segment')
subdir('segment_metrics')
subdir('semicrf')
subdir('tool')

ordinary = '!(checked|mixed|tensor_cores|slow*)/*'
test_kinds = {
  'quick': {'filter': ordinary},
  'first-device': {'filter': ordinary, 'env': ['SEGUE_TEST_SHARE=first']},
  'other-devices': {'filter': ordinary, 'env': ['SEGUE_TEST_SHARE=rest'], 'suite': 'slow'},
  'checked': {'filter': 'checked/*', 'suite': 'checked'},
  'mixed': {'filter': 'mixed/*', 'suite': 'mixed'},
  'tensor_cores': {'filter': 'tensor_cores/*', 'suite': 'tensor_cores'},
  # Meson has malloc fill every block, which takes long at these sizes.
  'slow': {'filter': 'slow*/*', 'env': ['MALLOC_PERTURB_=0'], 'suite': 'slow'},
}

# Tests of one program that ran side by side would each compile the same kernels. So programs take
# a core each, the long ones first, and only slow tests are spread over the cores by Criterion.
foreach entry : test_programs
  foreach name : entry['kinds']
    kind = test_kinds[name]
    suite = kind.get('suite', entry['name'])
    is_long = entry.get('is_long', false) and suite in [entry['name'], 'checked', 'slow']
    test(
      'suite' in kind ? entry['name'] + '-' + name : entry['name'],
      entry['program'],
      args: ['--filter', kind['filter']] + (suite == 'slow' ? [] : ['--jobs', '1']),
      env: kind.get('env', []),
      depends: entry.get('depends', []),
      suite: suite,
      priority: is_long ? 1 : 0,
      is_parallel: is_long or suite != 'slow',
      timeout: 1800,
    )
  endforeach
endforeach
