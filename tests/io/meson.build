test('io', executable('test_io', 'test_npy.c', dependencies: [segue_dep, criterion]), suite: 'io')
