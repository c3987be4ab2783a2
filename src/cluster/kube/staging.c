/* Turns what a step asks for (model/step.h) into containers and volumes of its pod. Free of I/O.
 * Nothing here gives the pod more than its namespace has: S3's credentials are a Secret of that
 * namespace, and its token opens only its own results. */
#include "base/limits.h"
#include "base/text.h"
#include "cluster/kube/parts.h"
#include "model/own_container.h"
#include "model/pod.h"
#include "model/step.h"
#include "model/step_layout.h"

#define AREA_VOLUME "wherry-step"
#define FACTS_VOLUME "wherry-pod"
#define PRIVATE_LAYER STEP_AREA "/environment"

typedef struct {
    const Cluster *cluster;
    const json_t *settings;
    const json_t *staging;
    json_t *pod, *main;
    bool uses_claim, uses_s3, installs, collects, launches;
} Plan;

static void note_uri(Plan *plan, const char *uri) {
    plan->uses_claim |= uri_on_claim(uri) != NULL;
    plan->uses_s3 |= uri_in_s3(uri) != NULL;
}

static void survey(Plan *plan) {
    const json_t *staging = plan->staging;
    plan->installs = json_string_at(staging, "install") != NULL;
    plan->collects = json_string_at(staging, "folder") ||
                     json_array_size(json_at(staging, "outputs")) ||
                     json_object_size(json_at(staging, "results"));
    plan->launches = plan->collects;
    note_uri(plan, json_string_at(staging, "folder"));
    EACH_ITEM(input, json_at(staging, "inputs")) {
        note_uri(plan, json_string_at(input, "uri"));
        plan->launches |= input_way(input) == INPUT_COPIED;
    }
}

static bool check(const Plan *plan, GError **error) {
    if ((plan->launches || plan->installs) && !json_array_size(json_at(plan->main, "command")))
        return error_set(error, WHERRY_ERROR_INVALID,
                         "on a cluster, a step with outputs starts through Wherry, which cannot "
                         "see an image's entry point; give the container a command");
    return !plan->collects || json_string_at(plan->settings, "advertiseUrl") ||
           error_set(
               error, WHERRY_ERROR_INVALID,
               "steps send their outputs to the server, which is outside the cluster; start "
               "it with --advertise-url https://HOST:PORT, an address at which pods reach it");
}

static json_t *fact_new(const char *name, const char *field) {
    return json_pack("{s:s, s:{s:s}}", "path", name, "fieldRef", "fieldPath", field);
}

static void add_volumes(const Plan *plan) {
    if (plan->uses_claim)
        pod_add_shared_claim(plan->pod, ARTIFACTS_CLAIM);
    if (plan->installs)
        pod_add_shared_claim(plan->pod, CACHE_CLAIM);
    json_t *sources = json_pack(
        "[{s:{s:[o, o, o]}}]", "downwardAPI", "items",
        fact_new(POD_FACT_STAGING, "metadata.annotations['" ANNOTATION_STAGING "']"),
        fact_new(POD_FACT_NAMESPACE, "metadata.namespace"), fact_new(POD_FACT_UID, "metadata.uid"));
    if (plan->collects)
        json_array_append_new(sources, json_pack("{s:{s:s, s:s}}", "serviceAccountToken", "path",
                                                 POD_FACT_TOKEN, "audience", POD_TOKEN_AUDIENCE));
    json_t *volumes = json_edit_array(plan->pod, "spec.volumes");
    json_array_append_new(volumes, json_pack("{s:s, s:{}}", "name", AREA_VOLUME, "emptyDir"));
    json_array_append_new(volumes, json_pack("{s:s, s:{s:o}}", "name", FACTS_VOLUME, "projected",
                                             "sources", sources));
}

static void mount_artifacts(const Plan *plan, json_t *container) {
    container_mount(container, AREA_VOLUME, NULL, STEP_AREA, false);
    if (plan->uses_claim)
        container_mount(container, ARTIFACTS_CLAIM, NULL, ARTIFACTS_MOUNT, false);
    if (plan->uses_s3) {
        container_mount(container, AREA_VOLUME, "s3", "/s3", false);
        container_mount(container, AREA_VOLUME, "minio", "/minio", false);
    }
}

static json_t *stager_new(const Plan *plan, const char *name, const char *verb) {
    json_t *stager = own_container_new(name, OWN_IMAGE, (const char *[]){"stage", verb, NULL});
    container_ask_little(stager);
    mount_artifacts(plan, stager);
    container_mount(stager, FACTS_VOLUME, NULL, POD_FACTS, true);
    if (plan->uses_s3)
        container_give_s3(stager, json_at(plan->settings, "artifacts"));
    return stager;
}

static json_t *collector_new(const Plan *plan) {
    json_t *collector = stager_new(plan, COLLECT_CONTAINER, "outputs");
    container_add_variable(collector, SERVER_URL_VARIABLE,
                           json_string_at(plan->settings, "advertiseUrl"));
    container_add_variable(collector, SERVER_CERTIFICATE_VARIABLE, plan->cluster->certificate);
    g_autofree char *limit = g_strdup_printf("%" G_GINT64_FORMAT, limits.parameter_bytes);
    json_array_append_new(json_at(collector, "command"), json_string(limit));
    return collector;
}

/* It has the step's variables and mounts, which may name a package index or hold its password. */
static json_t *installer_new(const Plan *plan) {
    static const char *const SHARED[] = {"env", "envFrom", "volumeMounts", "securityContext",
                                         "imagePullPolicy"};
    const char *image = json_string_or(plan->main, "image", "");
    image = text_is(image, HOST_IMAGE) ? json_string_at(plan->settings, "hostImage") : image;
    json_t *installer = json_pack("{s:s, s:s, s:[s, s, s, o, s, s, s]}", "name", INSTALL_CONTAINER,
                                  "image", image, "command", "python3", STEP_BUILDER, "--script",
                                  literal_new(json_string_at(plan->staging, "install")),
                                  POD_ENVIRONMENTS, PRIVATE_LAYER, image);
    for (size_t i = 0; i < G_N_ELEMENTS(SHARED); i++)
        json_put(installer, SHARED[i], json_deep_copy(json_at(plan->main, SHARED[i])));
    container_mount(installer, CACHE_CLAIM, "environments", POD_ENVIRONMENTS, false);
    container_mount(installer, CACHE_CLAIM, "downloads", POD_DOWNLOADS, false);
    container_add_variable(installer, "PIP_CACHE_DIR", POD_DOWNLOADS "/pip");
    json_put(installer, "terminationMessagePolicy", json_string("FallbackToLogsOnError"));
    container_share_resources(installer, plan->main);
    return installer;
}

static void start_through(json_t *main, const char *program) {
    json_array_insert_new(json_edit_array(main, "command"), 0, json_string(program));
}

static void add_containers(const Plan *plan) {
    json_t *main = plan->main;
    mount_artifacts(plan, main);
    json_t *first = json_edit_array(plan->pod, "spec.initContainers");
    json_array_insert_new(first, 0, stager_new(plan, FETCH_CONTAINER, "inputs"));
    if (plan->installs) {
        json_array_append_new(first, installer_new(plan));
        container_mount(main, CACHE_CLAIM, "environments", POD_ENVIRONMENTS, true);
        start_through(main, PRIVATE_LAYER "/bin/enter");
    }
    EACH_ITEM(input, json_at(plan->staging, "inputs")) {
        g_autofree char *sub_path = input_sub_path(input_index);
        if (input_way(input) == INPUT_MOUNTED)
            container_mount(main, AREA_VOLUME, sub_path, json_string_at(input, "path"), false);
    }
    if (plan->launches)
        start_through(main, LAUNCHER_PROGRAM);
    if (plan->collects)
        json_array_append_new(json_edit_array(plan->pod, "spec.containers"), collector_new(plan));
}

json_t *staged_pod_new(Cluster *cluster, const json_t *wanted, GError **error) {
    json_auto_t *pod = json_deep_copy(wanted);
    json_auto_t *staging = step_staging(pod);
    Plan plan = {cluster, view_of(cluster)->kube->settings, staging, pod,
                 pod_container(pod, STEP_CONTAINER)};
    survey(&plan);
    if (!check(&plan, error))
        return NULL;
    if (plan.main &&
        (plan.collects || plan.installs || json_array_size(json_at(staging, "inputs")))) {
        add_volumes(&plan);
        add_containers(&plan);
    }
    if (!plan.launches)
        pod_spare_process_one(pod);
    return json_incref(pod);
}
