/* Tells a package's format. */
#include "control/pipeline/argo/argo.h"
#include "control/pipeline/kfp/kfp.h"
#include "control/pipeline/pipeline.h"

Pipeline *pipeline_read(json_t *package, GError **error) {
    if (json_at(package, "pipeline_spec"))
        return kfp_read(package, error);

    if (json_is_at(package, "kind", "Workflow"))
        return argo_read(package, error);

    error_set(error, WHERRY_ERROR_INVALID,
              "this is neither a kfp 2 pipeline spec nor an Argo Workflow; use the file that kfp's "
              "compiler writes");
    return NULL;
}

const json_t *template_outputs(const Template *template) {
    const json_t *of_kfp = json_at(template->source, "outputDefinitions");
    return of_kfp ? of_kfp : json_at(template->source, "outputs");
}
