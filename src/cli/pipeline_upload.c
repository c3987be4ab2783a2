#include "cli/output.h"
#include "cli/pipeline_catalog.h"
#include "cli/pipeline_submission.h"

static bool upload_pipeline(Invocation *invocation, GError **error) {
    if (invocation->words->len != 1)
        return usage_error(error, "pipeline upload takes one compiled file");
    g_autoptr(Pipeline) pipeline = pipeline_read_file(invocation_word(invocation, 0), error);
    g_autoptr(Client) client = pipeline ? client_open(NULL, error) : NULL;
    if (!client)
        return false;
    pipeline_mute_warnings(pipeline, client);
    const char *name = flag_filled(invocation, "name") ?: pipeline->name;
    bool is_new;
    if (!catalog_upload(client, invocation_namespace(invocation), name, pipeline->package, &is_new,
                        error))
        return false;
    g_autofree char *plain = output_plain(name, 0);
    printf("%s %s\n", plain, is_new ? "uploaded" : "has a new version");
    return true;
}

static void add_row(Columns *columns, const json_t *pipeline, const json_t *versions) {
    size_t count = 0;
    Micros updated = time_at(pipeline, "metadata.creationTimestamp");
    EACH_ITEM(version, versions) {
        if (json_is_at(version, "spec.pipeline", object_uid(pipeline))) {
            count++;
            updated = MAX(updated, time_at(version, "metadata.creationTimestamp"));
        }
    }
    g_autofree char *age = duration_format(g_get_real_time() - updated);
    columns_add(columns, "%s", catalog_name(pipeline));
    columns_add(columns, "%zu", count);
    columns_add(columns, "%s ago", age);
    columns_add(columns, "%s", object_uid(pipeline));
    columns_end_row(columns);
}

static bool list_pipelines(Invocation *invocation, GError **error) {
    const char *namespace = invocation_namespace(invocation);
    g_autoptr(Client) client = client_open(NULL, error);
    json_auto_t *pipelines =
        client ? api_collect(client, &(Selection){kind_get(KIND_PIPELINE), namespace}, error)
               : NULL;
    json_auto_t *versions =
        pipelines
            ? api_collect(client, &(Selection){kind_get(KIND_PIPELINE_VERSION), namespace}, error)
            : NULL;
    if (!versions)
        return false;
    if (!json_array_size(pipelines)) {
        say("no pipeline has been uploaded to the namespace %s; `wherry get runs` lists runs",
            namespace);
        return true;
    }
    g_autoptr(Columns) columns = columns_new("");
    columns_add_row(columns, CHOICES("NAME", "VERSIONS", "UPDATED", "ID"));
    EACH_ITEM(pipeline, pipelines) {
        add_row(columns, pipeline, versions);
    }
    columns_print(columns);
    return true;
}

const Command UPLOAD_VERB = {
    .name = "pipeline upload",
    .summary = "Store a compiled pipeline, or a new version of one, under a name",
    .usage = "pipeline upload FILE [flags]",
    .details = "`wherry pipeline run` and kfp's client can then run it by that name.",
    .examples = "pipeline upload pipeline.yaml --name trainer",
    .flags = (const Flag[]){{"name", 0, "NAME", "any text (default: the name in the file)"},
                            NAMESPACE_FLAG,
                            {0}},
    .takes_words = true,
    .run = upload_pipeline,
};

const Command LIST_VERB = {
    .name = "pipeline list",
    .summary = "List the pipelines that were uploaded",
    .usage = "pipeline list [flags]",
    .details = "`wherry get runs` lists runs, and `wherry get recurringruns` schedules.",
    .examples = "pipeline list",
    .flags = (const Flag[]){NAMESPACE_FLAG, {0}},
    .run = list_pipelines,
};
