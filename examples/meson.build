segment_example = executable('segment', 'segment.c', dependencies: segue_dep)
