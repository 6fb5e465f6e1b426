segment_example = executable('segment', 'segment.c', dependencies: segue_dep)
stream_example = executable('stream', 'stream.c', dependencies: segue_dep)
train_example = executable('train', 'train.c', dependencies: segue_dep)
