#include "trainer/settings.h"

#include "base/error.h"

static gint64 number(const json_t *given, const char *name, gint64 least, gint64 usual) {
    return CLAMP(json_integer_or(given, name, usual), least, G_MAXINT32);
}

static const char *text(const json_t *given, const char *name) {
    const char *value = json_string_at(given, name);
    return value && *value ? value : NULL;
}

bool settings_read(Settings *settings, GError **error) {
    const char *written = g_getenv("WHERRY_SETTINGS"), *output = g_getenv("WHERRY_OUTPUT");
    json_t *given = json_parse(written, strlen(written), error);
    if (!given) {
        g_prefix_error(error, "WHERRY_SETTINGS: ");
        return false;
    }
    const char *folder = text(given, "checkpointDir");
    const char *level = json_string_or(given, "logLevel", "INFO");
    bool is_async = json_true_at(given, "async");
    *settings = (Settings){
        .given = given,
        .mode = json_is_at(given, "mode", "evaluate")  ? MODE_EVALUATE
                : json_is_at(given, "mode", "predict") ? MODE_PREDICT
                                                       : MODE_TRAIN,
        .minibatch = number(given, "minibatchSize", 1, 64),
        .per_task = number(given, "minibatchesPerTask", 1, 8),
        .epochs = number(given, "epochs", 1, 1),
        .max_steps = json_integer_or(given, "maxSteps", 0),
        .seed = json_integer_or(given, "seed", 0),
        .is_async = is_async,
        .modulates = is_async && json_true_at(given, "stalenessModulation"),
        .grads_to_wait = is_async ? 1 : number(given, "gradsToWait", 1, 1),
        .tolerance = number(given, "versionTolerance", 0, 0),
        .evaluation_steps = number(given, "evaluationSteps", 0, 0),
        .evaluation_delay = number(given, "evaluationStartDelaySeconds", 0, 100) * SECOND,
        .evaluation_gap = number(given, "evaluationThrottleSeconds", 0, 0) * SECOND,
        .checkpoint_folder = folder   ? g_strdup(folder)
                             : output ? g_build_filename(output, "checkpoints", NULL)
                                      : NULL,
        .keeps_checkpoints = folder != NULL,
        .checkpoint_steps = number(given, "checkpointSteps", 0, 0),
        .most_checkpoints = number(given, "keepCheckpoints", 0, 0),
        .checkpoint_gap = number(given, "checkpointSeconds", 1, 60) * SECOND,
        .lease = number(given, "leaseSeconds", 1, 10) * SECOND,
        .initial_checkpoint = text(given, "initialCheckpoint"),
        .log_loss_steps = number(given, "logLossSteps", 0, 100),
        .is_quiet =
            g_ascii_strcasecmp(level, "INFO") != 0 && g_ascii_strcasecmp(level, "DEBUG") != 0,
    };
    json_put(given, "minibatchSize", json_integer(settings->minibatch));
    json_put(given, "minibatchesPerTask", json_integer(settings->per_task));
    if (settings->mode == MODE_TRAIN && !settings->checkpoint_folder)
        return error_set(error, WHERRY_ERROR_INVALID,
                         "the job has no $WHERRY_OUTPUT for its checkpoints; set checkpointDir to "
                         "a folder that all of its pods share");
    if (settings->mode != MODE_TRAIN && !settings->initial_checkpoint)
        return error_set(error, WHERRY_ERROR_INVALID,
                         "there are no weights to use; give --checkpoint_dir_for_init");
    return true;
}
