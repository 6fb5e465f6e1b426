criterion = dependency('criterion', required: get_option('tests'))
if not criterion.found()
  subdir_done()
endif

subdir('core')
subdir('durations')
subdir('hysteresis')
subdir('io')
subdir('nn')
subdir('pal')
subdir('pretrained')
subdir('semicrf')
subdir('tool')
