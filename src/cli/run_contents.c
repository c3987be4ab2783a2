#include "cli/run_contents.h"

#include "cli/api.h"
#include "cli/output.h"
#include "cli/task_tree.h"

enum { MOST_TASKS = 500, MOST_RESULTS = 200, MOST_ARTIFACTS = 200, LONGEST_VALUE = 400 };

static void print_parameters(const char *heading, const json_t *parameters) {
    if (json_object_size(parameters))
        printf("\n%s:\n", heading);
    EACH_FIELD(name, value, parameters) {
        print_named("  ", name, value, LONGEST_VALUE);
    }
}

static void print_results(const GPtrArray *nodes) {
    size_t count = 0;
    for (guint i = 0; i < nodes->len; i++) {
        const json_t *task = ((const TaskNode *)nodes->pdata[i])->record;
        EACH_FIELD(name, value, json_at(task, "outputs.parameters")) {
            g_autofree char *path = g_strconcat(json_string_or(task, "label", ""), "/", name, NULL);
            fputs(count ? "" : "\nSteps' outputs:\n", stdout);
            if (count++ < MOST_RESULTS)
                print_named("  ", path, value, LONGEST_VALUE);
        }
    }
    if (count > MOST_RESULTS)
        printf("  and %zu more\n", count - MOST_RESULTS);
}

static void print_artifact(const json_t *run, const json_t *task, const char *name,
                           const json_t *artifact) {
    g_autofree char *path = g_strconcat(json_string_or(task, "label", ""), "/", name, NULL);
    json_auto_t *maker = json_is_at(task, "kind", "import")
                             ? json_string("none; it was imported")
                             : json_textf("%s%s", json_string_or(task, "madeBy", object_name(run)),
                                          json_true_at(task, "cached") ? " (cached)" : "");
    json_auto_t *no_file = json_true_at(artifact, "empty") ? json_string("no file") : NULL;
    print_named("  ", path, no_file ? no_file : json_at(artifact, "uri"), 0);
    if (json_at(artifact, "type.schemaTitle"))
        print_named("    ", "Type", json_at(artifact, "type.schemaTitle"), LONGEST_VALUE);
    print_named("    ", "Made by run", maker, 0);
    if (json_object_size(json_at(artifact, "metadata")))
        print_named("    ", "Metadata", json_at(artifact, "metadata"), LONGEST_VALUE);
}

static void print_artifacts(const json_t *run, const GPtrArray *nodes) {
    size_t count = 0;
    for (guint i = 0; i < nodes->len; i++) {
        const json_t *task = ((const TaskNode *)nodes->pdata[i])->record;
        EACH_FIELD(name, artifacts, json_at(task, "outputs.artifacts")) {
            EACH_ITEM(artifact, artifacts) {
                fputs(count ? "" : "\nArtifacts:\n", stdout);
                if (count++ < MOST_ARTIFACTS)
                    print_artifact(run, task, name, artifact);
            }
        }
    }
    if (count > MOST_ARTIFACTS)
        printf("  and %zu more\n", count - MOST_ARTIFACTS);
}

bool run_print_contents(Client *client, const json_t *run, GError **error) {
    g_autoptr(TaskTree) tree = task_tree_new();
    if (!task_tree_update(tree, client, run, NULL, NULL, error))
        return false;
    print_parameters("Parameters", json_at(run, "spec.parameters"));
    print_parameters("Outputs", json_at(run, "status.outputs.parameters"));
    g_autofree char *rows = task_tree_draw(tree, MOST_TASKS, output_has_colour(stdout));
    printf("\nTasks:%s%s\n", *rows ? "\n" : " none", rows);
    print_results(task_tree_nodes(tree));
    print_artifacts(run, task_tree_nodes(tree));
    return true;
}
