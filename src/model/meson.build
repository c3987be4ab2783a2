sources = files(
  'job.c',
  'object.c',
  'pod.c',
)
