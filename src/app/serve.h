/* Wires the server together. */
#pragma once
#include "cli/cli.h"

/* A ServeFunction. */
bool serve(const ServeOptions *options, GError **error);
