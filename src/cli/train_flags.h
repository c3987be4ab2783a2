/* ElasticDL's flags, of both its eras. docs/elastic-flags.md lists them. */
#pragma once
#include "cli/command.h"

extern const Flag TRAIN_FLAGS[];

/* The fix for what an ElasticJob cannot do. */
#define USE_RUN "start a program of your own with `wherry run --workers N -- COMMAND`"

/* Reads flags as Python's argparse does, with - or _ in their names. Those that have no effect here
 * are dropped, each with a line that says why, and those that Wherry cannot honour are refused. */
char **train_flags_respell(const Command *command, char **words, GError **error);

/* An ElasticJob's `spec.settings`. */
json_t *train_settings(const Invocation *invocation, GError **error);
