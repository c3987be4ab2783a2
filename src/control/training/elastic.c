/* ElasticJob: a master, parameter servers, and workers that come and go. */
#include "control/training/elastic.h"

#include <string.h>

#include "base/quantity.h"
#include "base/text.h"
#include "control/training/pods.h"
#include "model/pod.h"
#include "model/storage.h"

#define OUTPUT "WHERRY_OUTPUT"
#define TOKEN_KEY "token"
enum { MASTER_PORT = 50001 };

static json_t *output_variable(const json_t *template) {
    return json_find(json_at(pod_first_container(template), "env"), "name", OUTPUT);
}

/* The volume of a mount, if other pods can see the same files through it. */
static json_t *shared_volume(const json_t *template, const json_t *mount) {
    static const char *const OWN[] = {"emptyDir", "ephemeral", "configMap",
                                      "secret",   "projected", "downwardAPI"};
    json_t *volume =
        json_find(json_at(template, "spec.volumes"), "name", json_string_at(mount, "name"));
    for (size_t i = 0; i < G_N_ELEMENTS(OWN); i++) {
        if (json_at(volume, OWN[i]))
            return NULL;
    }
    return json_object_size(volume) > 1 ? volume : NULL;
}

static void inherit(json_t *to, const json_t *from, const char *path) {
    if (!json_at(to, path))
        json_put(to, path, json_incref(json_at(from, path)));
}

void elastic_inherit_storage(json_t *template, const json_t *worker) {
    json_t *container = pod_first_container(template);
    inherit(container, pod_first_container(worker), "workingDir");
    if (!output_variable(template) && output_variable(worker))
        json_array_append(json_edit_array(container, "env"), output_variable(worker));
    if (json_at(template, "spec.volumes"))
        return;
    inherit(template, worker, "spec.securityContext");
    inherit(container, pod_first_container(worker), "securityContext");
    EACH_ITEM(mount, json_at(pod_first_container(worker), "volumeMounts")) {
        json_t *volume = shared_volume(worker, mount);
        if (volume)
            json_array_append(json_edit_array(container, "volumeMounts"), mount);
        if (volume && !shared_volume(template, mount))
            json_array_append(json_edit_array(template, "spec.volumes"), volume);
    }
}

/* Takes `template` and `command`. */
static Role *add_role(Training *training, const char *key, json_t *template, json_t *command) {
    json_auto_t *owned = template;
    json_auto_t *usual = command;
    if (!json_array_size(json_at(pod_first_container(owned), "command")))
        json_put(pod_first_container(owned), "command", json_incref(usual));
    const json_t *spec = json_object_get(json_at(training->job, "spec.replicaSpecs"), key);
    Role *role = training_add_role(training, key, json_integer_or(spec, "replicas", 1), owned,
                                   RESTART_NEW_POD);
    role->main = json_string_at(pod_first_container(owned), "name");
    return role;
}

static Role *add_trainer(Training *training, const char *key, const char *type) {
    const json_t *specs = json_at(training->job, "spec.replicaSpecs");
    const json_t *worker = json_at(specs, "Worker.template");
    const json_t *written = json_at(json_object_get(specs, key), "template");
    json_t *template = written ? json_deep_copy(written) : json_object();
    if (!pod_first_container(template))
        json_put(template, "spec.containers", json_pack("[{s:s}]", "name", type));
    if (!*json_string_or(pod_first_container(template), "image", ""))
        json_put(pod_first_container(template), "image", json_string(OWN_IMAGE));
    inherit(template, worker, "spec.imagePullSecrets");
    elastic_inherit_storage(template, worker);
    return add_role(training, key, template, json_pack("[s, s, s]", "wherry", "trainer", type));
}

json_t *elastic_worker_command(void) {
    return json_pack("[s, s, s]", "python3", "-m", "wherry.elastic.worker");
}

static void describe(Training *training) {
    const json_t *job = training->job;
    Role *masters = add_trainer(training, "Master", "master");
    add_trainer(training, "PS", "ps");
    gint64 indispensable = training->replicas->len;
    Role *workers = add_role(training, "Worker",
                             json_deep_copy(json_at(job, "spec.replicaSpecs.Worker.template")),
                             elastic_worker_command());
    workers->comes_and_goes = true;
    masters->port = MASTER_PORT;
    Replica *master = training_replica(training, masters, 0);
    master->decides = master->listens = true;
    training->leader = master;
    training->together = TOGETHER_NEVER;
    training->least_members = indispensable + 1;
}

static char *name_secret(const json_t *job) {
    return g_strdup_printf(ELASTIC_POD_PREFIX "%s-%.8s", object_name(job), object_uid(job));
}

json_t *elastic_secret_new(const json_t *job, const char *token) {
    g_autofree char *name = name_secret(job);
    g_autofree char *encoded = g_base64_encode((const guchar *)token, strlen(token));
    json_t *secret = object_new(KIND_SECRET, object_namespace(job), name);
    object_set_owner(secret, job);
    object_set_label(secret, LABEL_JOB, object_name(job));
    json_put(secret, "type", json_string("Opaque"));
    json_put(secret, "immutable", json_true());
    json_put(secret, "data." TOKEN_KEY, json_string(encoded));
    return secret;
}

/* Takes `source`. */
static void add_variable_from(json_t *pod, const char *name, json_t *source) {
    json_array_append_new(json_edit_array(pod_first_container(pod), "env"),
                          json_pack("{s:s, s:o}", "name", name, "valueFrom", source));
}

/* Kubernetes would expand $(VAR) in a value, and turn $$ into $. */
static void add_literal(json_t *pod, const Role *role, const char *name, const char *value) {
    g_autoptr(GString) escaped = g_string_new(value);
    g_string_replace(escaped, "$", "$$", 0);
    pod_add_variable(pod, role->main, name, "%s", escaped->str);
}

static const char *split_class(const json_t *split, const Replica *worker) {
    gint64 thousandths = 0;
    quantity_from_json(json_at(split, "highFraction"), &thousandths);
    gint64 high =
        (worker->role->count * thousandths + (json_true_at(split, "roundUp") ? 999 : 0)) / 1000;
    const char *level = worker->index < high ? "high" : "low";
    return json_string_or(split, level, level);
}

static void configure_worker(const Training *training, const Replica *replica, json_t *pod) {
    const json_t *split = json_at(training->job, "spec.workerPriorities");
    if (split)
        json_put(pod, "spec.priorityClassName", json_string(split_class(split, replica)));
    object_set_annotation(pod, ANNOTATION_PACKAGES, "true");
    pod_add_variable(pod, replica->role->main, "WORKER_ID", "%d", (int)replica->index);
}

static void configure_master(const Training *training, const Role *role, json_t *pod) {
    g_autofree char *settings = json_compact(json_at(training->job, "spec.settings"));
    object_set_label(pod, LABEL_MASTER_STATUS, "Pending");
    add_literal(pod, role, "WHERRY_SETTINGS", settings);
    pod_add_variable(pod, role->main, "WHERRY_SHARDS", "%d",
                     (int)training_role(training, "ps")->count);
    pod_add_variable(pod, role->main, "WHERRY_JOB_UID", "%s", object_uid(training->job));
}

static void configure(const Training *training, const Replica *replica, const json_t *addresses,
                      json_t *pod) {
    const json_t *job = training->job;
    const Role *role = replica->role;
    const Role *workers = training_role(training, "worker");
    object_set_label(pod, "app", "elasticdl");
    object_set_label(pod, "elasticdl-job-name", object_name(job));
    object_set_label(pod, "elasticdl-replica-type", role->type);
    pod_add_label(pod, "elasticdl-replica-index", "%d", (int)replica->index);

    const json_t *address = json_object_get(addresses, training->leader->pod_name);
    g_autofree char *master = g_strdup_printf("%s:%d", json_string_or(address, "fullHost", ""),
                                              address_port(addresses, training->leader));
    g_autofree char *secret = name_secret(job);
    pod_add_variable(pod, role->main, "WHERRY_MASTER", "%s", master);
    pod_add_variable(pod, role->main, "MASTER_ADDR", "%s", master);
    pod_add_variable(pod, role->main, "WHERRY_INDEX", "%d", (int)replica->index);
    pod_add_variable(pod, role->main, "WORKER_NUM", "%d", workers ? (int)workers->count : 0);
    add_variable_from(pod, "MY_POD_IP",
                      json_pack("{s:{s:s}}", "fieldRef", "fieldPath", "status.podIP"));
    add_variable_from(
        pod, "WHERRY_TOKEN",
        json_pack("{s:{s:s, s:s}}", "secretKeyRef", "name", secret, "key", TOKEN_KEY));
    if (training->lacks_output && !output_variable(pod))
        add_literal(pod, role, OUTPUT, json_string_or(job, "spec.settings.checkpointDir", ""));
    if (role == workers)
        configure_worker(training, replica, pod);
    else if (replica == training->leader)
        configure_master(training, role, pod);
}

static bool shares_folder(const json_t *template, const char *folder) {
    const json_t *container = pod_first_container(template);
    g_autofree char *base =
        g_canonicalize_filename(json_string_or(container, "workingDir", "/"), "/");
    g_autofree char *path = g_canonicalize_filename(folder, base);
    EACH_ITEM(mount, json_at(container, "volumeMounts")) {
        g_autofree char *target =
            g_canonicalize_filename(json_string_or(mount, "mountPath", ""), "/");
        if (path_is_within(path, target) && shared_volume(template, mount))
            return true;
    }
    return false;
}

char *elastic_find_storage_fault(const Training *training) {
    for (guint i = 0; training_is_elastic(training) && i < training->roles->len; i++) {
        const Role *role = training->roles->pdata[i];
        const json_t *output = output_variable(role->template);
        const char *folder = json_string_or(training->job, "spec.settings.checkpointDir", "");
        if (!*folder && !output)
            return g_strdup("spec.settings.checkpointDir: is missing, and pods on a cluster have "
                            "no $" OUTPUT "; name a folder on a claim that the Worker mounts, or "
                            "use `wherry train`");
        folder = *folder ? folder : json_string_at(output, "value");
        bool is_known = folder && !strstr(folder, "$(");
        if (is_known && !role->comes_and_goes && !shares_folder(role->template, folder))
            return g_strdup_printf("spec.settings.checkpointDir: %.200s is on no shared volume of "
                                   "the %s, so its checkpoints would be lost with the pod; mount a "
                                   "claim there",
                                   folder, role->key);
    }
    return NULL;
}

const Framework ELASTIC = {NULL, describe, configure};
