/* Tells a package's format. */
#include "control/pipeline/pipeline.h"

Pipeline *pipeline_read(json_t *package, GError **error) {
    /* kfp 2 */

    /* kfp 1 */

    error_set(error, WHERRY_ERROR_INVALID,
              "this is neither a kfp 2 pipeline spec nor an Argo Workflow; use the file that kfp's "
              "compiler writes");
    return NULL;
}
