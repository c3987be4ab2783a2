/* The reader of kfp 2's pipeline spec. */
#pragma once
#include "control/pipeline/pipeline.h"

Pipeline *kfp_read(json_t *package, GError **error);
