sources = files(
  'job.c',
  'kinds.c',
  'object.c',
  'pod.c',
  'selector.c',
)
