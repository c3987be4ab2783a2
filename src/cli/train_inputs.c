#include "cli/train_inputs.h"

#include <glob.h>
#include <string.h>

#include "cli/lookup.h"
#include "cli/own_python.h"
#include "cli/train_grammar.h"
#include "cli/train_job.h"

#define EARLIER_OUTPUTS "/wherry-initial"

const PathSetting ZOO = {"model_zoo", "spec.settings.modelZoo"};
const PathSetting INITIAL_CHECKPOINT = {"checkpoint_dir_for_init",
                                        "spec.settings.initialCheckpoint"};
const PathSetting DATA[] = {{"training_data", "spec.settings.trainingData"},
                            {"validation_data", "spec.settings.validationData"},
                            {"prediction_data", "spec.settings.predictionData"},
                            {0}};

bool data_is_here(const char *path) {
    if (!path || g_file_test(path, G_FILE_TEST_EXISTS))
        return path != NULL;
    glob_t matches = {0};
    bool has_match = glob(path, GLOB_NOSORT, NULL, &matches) == 0;
    globfree(&matches);
    return has_match;
}

/* Returns the folder in which this job's pods find the outputs of `name`. */
static char *reach_outputs(Client *client, json_t *job, const char *name, GError **error) {
    json_auto_t *earlier = lookup_word(client, object_namespace(job), name, error);
    json_auto_t *about = earlier ? api_get_about(client, earlier, "attempts", error) : NULL;
    const char *folder = json_string_at(about, "output");
    if (about && !folder)
        error_set(error, WHERRY_ERROR_NOT_FOUND, "%s has no outputs; give a path", name);
    if (!folder || !client_is_cluster(client))
        return g_strdup(folder);
    json_auto_t *source =
        json_pack("{s:{s:s}}", "persistentVolumeClaim", "claimName", OUTPUTS_CLAIM);
    for (const ElasticRole *role = ELASTIC_ROLES; role->name; role++) {
        json_t *mount = template_mount(role_template(job, role->name), source, EARLIER_OUTPUTS);
        json_put(mount, "subPath", json_text(object_annotation(earlier, ANNOTATION_OUTPUT_PATH)));
        json_put(mount, "readOnly", json_true());
    }
    return g_strdup(EARLIER_OUTPUTS);
}

bool train_inputs_expand(Client *client, json_t *job, GError **error) {
    /* A shell leaves it as it is after "=". */
    EACH_FIELD(key, value, json_at(job, "spec.settings")) {
        if (g_str_has_prefix(json_string_value(value) ?: "", "~/"))
            json_object_set_new(json_at(job, "spec.settings"), key,
                                json_textf("%s%s", g_get_home_dir(), json_string_value(value) + 1));
    }
    const char *initial = json_string_or(job, INITIAL_CHECKPOINT.field, "");
    g_auto(GStrv) sides = g_strsplit(initial, ":", 2);
    if (g_strv_length(sides) < 2 || strchr(sides[0], '/') || sides[1][0] == '/' ||
        g_file_test(initial, G_FILE_TEST_EXISTS))
        return true;
    g_autofree char *outputs = reach_outputs(client, job, sides[0], error);
    if (outputs)
        json_put(job, INITIAL_CHECKPOINT.field,
                 json_textf("%s/%s", outputs, *sides[1] ? sides[1] : "checkpoints"));
    else
        g_prefix_error(error, "--%s: ", INITIAL_CHECKPOINT.flag);
    return outputs != NULL;
}

static bool check_initial_checkpoint(const Site *site, GError **error) {
    const char *path = json_string_at(site->job, INITIAL_CHECKPOINT.field);
    g_auto(Place) place = path ? place_find(site, "Master", path) : (Place){0};
    if (!place.here)
        return true;
    g_autoptr(GDir) folder = g_dir_open(place.here, 0, NULL);
    if (folder && g_dir_read_name(folder))
        return true;
    g_autofree char *flag = place_describe(&place, INITIAL_CHECKPOINT.flag);
    return error_set(error, WHERRY_ERROR_NOT_FOUND,
                     "%s: there is no checkpoint in %s; name a version-N folder, a folder of them, "
                     "or JOB:checkpoints%s",
                     flag, path,
                     client_is_cluster(site->client)
                         ? ", and not one in the image, which only workers have"
                         : "");
}

/* By the flag's description, the paths that this machine can check. */
static json_t *find_visible_data(const Site *site) {
    json_t *data = json_object();
    for (const PathSetting *setting = DATA; setting->flag; setting++) {
        const char *path = json_string_at(site->job, setting->field);
        g_auto(Place) place = path ? place_find(site, "Worker", path) : (Place){0};
        g_autofree char *flag = place_describe(&place, setting->flag);
        if (site->shares_files || data_is_here(place.here))
            json_object_set_new(data, flag, json_text(place.here));
    }
    return data;
}

static bool check_model_and_data(const Site *site, bool *may_have_reader, GError **error) {
    const char *zoo = json_string_or(site->job, ZOO.field, ".");
    g_auto(Place) place = place_find(site, "Worker", zoo);
    bool is_stock = json_is_at(role_container(site->job, "Worker"), "image", HOST_IMAGE);
    bool is_here = place.here && g_file_test(place.here, G_FILE_TEST_IS_DIR);
    if (!place.here || (!is_here && !is_stock && !site->shares_files))
        return true;
    g_autofree char *flag = place_describe(&place, ZOO.flag);
    if (!is_here)
        return error_set(error, WHERRY_ERROR_NOT_FOUND,
                         "%s: there is no folder %s; name the one that holds the model's file",
                         flag, zoo);
    json_auto_t *question =
        json_pack("{s:o, s:O, s:o, s:b}", "zoo", json_text(place.here), "settings",
                  json_at(site->job, "spec.settings"), "data", find_visible_data(site),
                  "isWorkersPython", is_stock && site->shares_files);
    g_autoptr(GError) failure = NULL;
    json_auto_t *answer = own_python_ask("wherry.elastic.check", question, &failure);
    *may_have_reader = !json_is_false(json_at(answer, "mayHaveReader"));
    /* The workers may have a Python where this machine has none. */
    if (!error_is(failure, WHERRY_ERROR_INVALID) && !(failure && is_stock && site->shares_files))
        return true;
    g_propagate_error(error, g_steal_pointer(&failure));
    return false;
}

bool train_inputs_check(const Site *site, bool *may_have_reader, GError **error) {
    *may_have_reader = true;
    return check_model_and_data(site, may_have_reader, error) &&
           check_initial_checkpoint(site, error);
}
