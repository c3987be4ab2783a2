sources = files(
  'job.c',
  'kinds.c',
  'object.c',
  'pod.c',
  'storage.c',
  'selector.c',
)
