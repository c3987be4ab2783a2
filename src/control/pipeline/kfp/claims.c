/* CreatePVC, DeletePVC and a run's workspace, as steps that run `wherry resource`. None is cached,
 * since a claim may have gone or come back. */
#include "base/text.h"
#include "control/pipeline/kfp/parts.h"
#include "control/pipeline/words.h"

#define CREATE_IMAGE "argostub/createpvc"
#define DELETE_IMAGE "argostub/deletepvc"
#define WORKSPACE_TASK "wherry-workspace"

static bool has_image(const Task *task, const char *image) {
    return json_is_at(task->template->source, "notes.container.image", image);
}

static bool is_workspace(const Task *task) {
    return json_at(task->template->source, "size") != NULL;
}

bool kfp_is_claim_step(const Task *task) {
    return has_image(task, CREATE_IMAGE) || has_image(task, DELETE_IMAGE) || is_workspace(task);
}

static char *workspace_name(const RunFacts *run) {
    return g_strconcat("workspace-", run->uid, NULL);
}

/* The same for each attempt, so that a second one finds the claim of the first. */
static char *claim_name(const Occasion *occasion) {
    const char *name = json_string_or(occasion->inputs, "parameters.pvc_name", "");
    if (*name)
        return g_strdup(name);
    g_autofree char *task = g_strconcat(occasion->run->uid, "/", occasion->task_id, NULL);
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, task, -1);
    return g_strdup_printf("pvc-%.16s%s", hash,
                           json_string_or(occasion->inputs, "parameters.pvc_name_suffix", ""));
}

static json_t *claim_new(const char *name) {
    return json_pack("{s:s, s:s, s:{s:s}}", "apiVersion", "v1", "kind", "PersistentVolumeClaim",
                     "metadata", "name", name);
}

static void describe_claim(json_t *claim, const json_t *given) {
    static const char *const FIELDS[][2] = {{"annotations", "metadata.annotations"},
                                            {"access_modes", "spec.accessModes"},
                                            {"size", "spec.resources.requests.storage"},
                                            {"volume_name", "spec.volumeName"},
                                            {"storage_class_name", "spec.storageClassName"}};
    for (size_t i = 0; i < G_N_ELEMENTS(FIELDS); i++)
        json_put(claim, FIELDS[i][1], json_incref(json_at(given, FIELDS[i][0])));
    /* The SDK's default of "" means no class, with which a claim waits for a volume by name. */
    if (json_is_at(given, "storage_class_name", "") && !*json_string_or(given, "volume_name", ""))
        json_put(claim, "spec.storageClassName", NULL);
    const json_t *source = json_at(given, "data_source");
    json_t *group = json_at(source, json_at(source, "api_group") ? "api_group" : "apiGroup");
    if (source)
        json_put(claim, "spec.dataSource",
                 json_pack("{s:O*, s:O*, s:O*}", "apiGroup", group, "kind", json_at(source, "kind"),
                           "name", json_at(source, "name")));
}

static void describe_workspace(json_t *claim, const json_t *workspace) {
    json_t *spec = json_pack("{s:[s]}", "accessModes", "ReadWriteOnce");
    json_object_update(spec, json_at(workspace, "kubernetes.pvcSpecPatch"));
    json_put(spec, "resources.requests.storage", json_incref(json_at(workspace, "size")));
    json_put(claim, "spec", spec);
}

bool kfp_claim_step(const Task *task, const Occasion *occasion, Step *step, GError **error) {
    const json_t *given = json_at(occasion->inputs, "parameters");
    if (*json_string_or(given, "pvc_name", "") && *json_string_or(given, "pvc_name_suffix", ""))
        return kfp_refuse(error, "has both pvc_name and pvc_name_suffix; remove one");
    g_autofree char *name =
        is_workspace(task) ? workspace_name(occasion->run) : claim_name(occasion);
    json_auto_t *claim = claim_new(name);
    if (is_workspace(task))
        describe_workspace(claim, task->template->source);
    else if (has_image(task, CREATE_IMAGE))
        describe_claim(claim, given);
    g_autofree char *manifest = json_compact(claim);
    ResourceOrder order = {has_image(task, DELETE_IMAGE) ? "delete" : "apply", manifest,
                           .is_owned = is_workspace(task)};
    *step = (Step){resource_pod_new(&order, occasion->run), json_object()};
    return true;
}

json_t *kfp_claim_outputs(const Task *task, const Occasion *occasion) {
    g_autofree char *name = has_image(task, CREATE_IMAGE) ? claim_name(occasion) : NULL;
    return name ? json_pack("{s:{s:s}}", "parameters", "name", name) : json_object();
}

void kfp_add_workspace(Pipeline *pipeline, json_t *workspace) {
    json_object_set(pipeline->notes, "workspace", workspace);
    Template *root = pipeline->entry->template;
    for (guint i = 0; i < root->tasks->len; i++) {
        const Task *task = root->tasks->pdata[i];
        if (!json_array_size(task->after))
            json_array_append_new(task->after, json_string(WORKSPACE_TASK));
    }
    Template *template = pipeline_add_template(pipeline, WORKSPACE_TASK, TEMPLATE_STEP, workspace);
    pipeline_add_task(pipeline, root, WORKSPACE_TASK, template, workspace);
}

void kfp_mount_workspace(const RunFacts *run, json_t *pod) {
    g_autofree char *name = workspace_name(run);
    kfp_mount(pod, "kfp-workspace",
              json_pack("{s:{s:s}}", "persistentVolumeClaim", "claimName", name), WORKSPACE_PATH,
              NULL);
}
