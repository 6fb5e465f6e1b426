# The parent project of check_subproject. It is no part of Segue's own build.
project('parent', 'c', default_options: ['c_std=c99'])

executable('segment', 'segment.c', dependencies: dependency('segue', fallback: 'segue'), install: true)
