sources = files(
  'attempts.c',
  'growth.c',
  'history.c',
  'results.c',
  'tasks.c',
)
