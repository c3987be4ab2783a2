/* Wires the server together. This is the only place that names a back end. */
#pragma once
#include "cli/cli.h"

/* A ServeFunction. */
bool serve(const ServeOptions *options, GError **error);
