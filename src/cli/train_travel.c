#include "cli/train_travel.h"

#include <string.h>

#include "cli/output.h"
#include "cli/run_template.h"
#include "cli/train_inputs.h"
#include "cli/train_job.h"
#include "model/names.h"

/* A zoo's files may import each other through its name, so one from elsewhere keeps it, in here. */
#define ZOOS ".wherry-zoo"

void travel_clear(Travel *travel) {
    g_free(travel->image);
    g_free(travel->zoo);
    g_free(travel->zoo_place);
    json_decref(travel->needed);
}

/* From the current folder, or NULL if it is outside. */
static char *relative_path(const char *path) {
    g_autofree char *here = g_get_current_dir();
    g_autofree char *whole = g_canonicalize_filename(path, here);
    const char *below = path_below(whole, here);
    return below ? g_strdup(*below ? below : ".") : NULL;
}

static void take_current_folder(Travel *travel, json_t *job, const char *field,
                                const char *relative) {
    Parcel *current = &travel->load.parcels[0];
    current->source = ".";
    json_put(job, field, json_text(relative));
    bool is_pattern = !g_file_test(relative, G_FILE_TEST_EXISTS);
    g_autofree char *place = g_build_filename(current->place, relative, NULL);
    if (!is_pattern && !text_is(relative, "."))
        json_array_append_new(travel->needed, json_text(place));
}

static void plan_zoo(Travel *travel, const Site *site) {
    const char *zoo = json_string_or(site->job, ZOO.field, ".");
    g_auto(Place) place = place_find(site, "Worker", zoo);
    if (!place.here || !g_file_test(zoo, G_FILE_TEST_IS_DIR))
        return;
    travel->zoo = g_canonicalize_filename(zoo, NULL);
    g_autofree char *name = g_path_get_basename(travel->zoo);
    g_autofree char *relative =
        g_file_test(travel->zoo, G_FILE_TEST_IS_SYMLINK) ? NULL : relative_path(zoo);
    if (text_is(relative, ".")) {
        travel->load.parcels[0].place = travel->zoo_place = g_strdup(name);
    } else if (relative) {
        travel->zoo_place = g_strdup(relative);
    } else {
        travel->zoo_place = g_build_filename(ZOOS, name, NULL);
        travel->load.parcels[1] = (Parcel){travel->zoo, travel->zoo_place};
        json_put(site->job, ZOO.field, json_text(travel->zoo_place));
    }
    if (relative)
        take_current_folder(travel, site->job, ZOO.field, relative);
    travel->load.project = travel->zoo_place;
}

/* `may_be_there` means that pods might find it without its travelling. */
static bool plan_input(Travel *travel, const Site *site, const PathSetting *setting,
                       const char *role, bool may_be_there, GError **error) {
    const char *path = json_string_at(site->job, setting->field);
    g_auto(Place) place = path ? place_find(site, role, path) : (Place){0};
    if (!place.here)
        return true;
    bool is_here = data_is_here(path);
    g_autofree char *relative = is_here ? relative_path(path) : NULL;
    if (relative)
        take_current_folder(travel, site->job, setting->field, relative);
    else if (may_be_there && is_here)
        say_warning("%s is outside this folder, so it does not travel", path);
    return relative || may_be_there ||
           error_set(error, WHERRY_ERROR_NOT_FOUND,
                     "--%s: %s is neither in this folder, which travels to the cluster, nor on a "
                     "volume; put it in a claim with `wherry cp`, and mount that with --volume",
                     setting->flag, path);
}

static bool lasts(const Site *site, const char *role, const char *path) {
    g_auto(Place) place = place_find(site, role, path);
    return path_below(path, POD_OUTPUT) || (place.volume && !json_at(place.volume, "emptyDir") &&
                                            !json_at(place.volume, "ephemeral"));
}

static void keep_outputs(const Site *site) {
    static const struct {
        PathSetting setting;
        const char *folder;
        const char *writers[2];
    } OUTPUTS[] = {
        {{"checkpoint_dir", "spec.settings.checkpointDir"}, "checkpoints", {"Master", "PS"}},
        {{"output", "spec.settings.output"}, "model", {"Worker", "Worker"}},
        {{"tensorboard_log_dir", "spec.settings.tensorboardLogDir"},
         "tensorboard",
         {"Worker", "Worker"}},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(OUTPUTS); i++) {
        const char *path = json_string_at(site->job, OUTPUTS[i].setting.field);
        g_auto(Place) place = path ? place_find(site, OUTPUTS[i].writers[0], path) : (Place){0};
        if (json_at(place.volume, "hostPath"))
            say_warning("--%s is on a host_path, which pods on different nodes may not share",
                        OUTPUTS[i].setting.flag);
        if (!path ||
            (lasts(site, OUTPUTS[i].writers[0], path) && lasts(site, OUTPUTS[i].writers[1], path)))
            continue;
        say("--%s is moved to $WHERRY_OUTPUT/%s: %s is on no volume, and would vanish with its pod",
            OUTPUTS[i].setting.flag, OUTPUTS[i].folder, path);
        json_put(site->job, OUTPUTS[i].setting.field,
                 json_textf(POD_OUTPUT "/%s", OUTPUTS[i].folder));
    }
}

bool travel_plan(Travel *travel, const Site *site, bool may_have_reader, GError **error) {
    travel->image = g_strdup(json_string_at(role_container(site->job, "Worker"), "image"));
    travel->needed = json_array();
    travel->load = (Load){travel->image, {{NULL, ""}}, .needed = travel->needed};
    plan_zoo(travel, site);
    for (const PathSetting *setting = DATA; setting->flag; setting++) {
        if (!plan_input(travel, site, setting, "Worker",
                        may_have_reader || !text_is(travel->image, HOST_IMAGE), error))
            return false;
    }
    if (!plan_input(travel, site, &INITIAL_CHECKPOINT, "Master", false, error))
        return false;
    /* Workers now start in the folder that travels. ElasticDL's images start at the root. */
    if (!travel->zoo && travel->load.parcels[0].source) {
        g_autofree char *zoo =
            g_canonicalize_filename(json_string_or(site->job, ZOO.field, "."), "/");
        json_put(site->job, ZOO.field, json_text(zoo));
    }
    keep_outputs(site);
    return true;
}
