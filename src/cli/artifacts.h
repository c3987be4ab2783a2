/* Copies a run's artifacts to this machine. */
#pragma once
#include "cli/transfer.h"

/* `transfer->holder` is the run. `remote` is "", STEP, STEP/ARTIFACT or a path inside that, and is
 * copied as if these were folders and files. */
bool artifacts_download(Transfer *transfer, const char *remote, const char *local, GError **error);
