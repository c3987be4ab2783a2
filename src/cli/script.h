/* What can be told from the command line that `run` was given, and from the script that it runs. */
#pragma once
#include <glib.h>
#include <stdbool.h>

typedef enum { LAUNCHER_NONE, LAUNCHER_TORCHRUN, LAUNCHER_ACCELERATE, LAUNCHER_DEEPSPEED } Launcher;

/* Strings are borrowed from the words. */
typedef struct {
    const char *const *words;
    Launcher launcher;
    size_t launcher_flags, launcher_flags_end; /* indexes of the words that are its own flags */
    /* At most one of these is set. */
    const char *path, *module, *code;
} Script;

/* `words` has at least one, and ends in NULL. */
Script script_recognise(const char *const *words);

const char *launcher_name(Launcher launcher);

/* The value of one of the launcher's flags, "" for a switch, or NULL if it was not given. `name` is
 * written with underscores, and matches dashes too. */
const char *script_launcher_flag(const Script *script, const char *name);

/* The start of a legal job name, such as "train-gpt" for train_gpt.py. */
char *script_stem(const Script *script);

/* "tensorflow", "pytorch", "jax" or "xgboost", from what the script and the modules beside it
 * import; NULL if they do not tell. */
const char *script_framework(const Script *script);
