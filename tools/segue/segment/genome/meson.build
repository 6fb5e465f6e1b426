segment_sources += files(
  'annotation.c', 'bed_read.c', 'bed_write.c', 'fasta.c', 'format.c', 'genes.c', 'gff_read.c',
  'gff_write.c', 'stretches.c', 'text_file.c', 'truth.c',
)
