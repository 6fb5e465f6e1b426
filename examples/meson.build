segment_example = executable('segment', 'segment.c', dependencies: segue_dep)
stream_example = executable('stream', 'stream.c', dependencies: segue_dep)
train_example = executable('train', 'train.c', dependencies: segue_dep)
pushdown_example = executable('pushdown', 'pushdown.c', dependencies: segue_dep)
