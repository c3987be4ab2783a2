/* `wherry carry`, which containers of Wherry's own image run to move files. People do not. */
#pragma once
#include "cli/command.h"

extern const Command CARRY_COMMAND;

/* What `carry fetch` makes in its working folder. */
#define FETCHED_FOLDER "folder"
#define FETCHED_BUILDER "build_environment.py"

/* A container that runs it in `folder`, with `words` as a list that ends in NULL. `secret` is of
 * blob_secret_new, or NULL. */
json_t *carry_container_new(const char *name, const char *image, const char *folder,
                            const char *secret, const char *const *words);
