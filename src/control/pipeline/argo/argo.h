/* The reader of the Argo Workflows that kfp 1.8 compiles. */
#pragma once
#include "control/pipeline/pipeline.h"

Pipeline *argo_read(json_t *workflow, GError **error);
