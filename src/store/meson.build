sources = files(
  'changes.c',
  'database.c',
  'migrations.c',
  'objects.c',
)
