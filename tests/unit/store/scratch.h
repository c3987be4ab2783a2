/* A store in a folder of its own. */
#pragma once
#include "store/objects.h"
#include "support.h"

typedef struct {
    char *folder;
    char *path;
    Database *database;
    Objects *objects;
} Scratch;

Scratch scratch_new(void);
void scratch_open(Scratch *scratch);
void scratch_close(Scratch *scratch);
void scratch_clear(Scratch *scratch);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Scratch, scratch_clear)

/* Runs the loop until the pending transaction has ended, and returns whether it is on disk. */
bool scratch_commit(Scratch *scratch);

/* Makes a write that SQLite refuses. */
void scratch_fail_a_write(Scratch *scratch);
