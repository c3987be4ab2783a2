sources = files(
  'attempts.c',
  'growth.c',
  'history.c',
  'tasks.c',
)
