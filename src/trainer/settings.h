/* An ElasticJob's spec.settings, with their defaults. */
#pragma once
#include "base/clock.h"
#include "base/json.h"

typedef enum { MODE_TRAIN, MODE_EVALUATE, MODE_PREDICT } Mode;

typedef struct {
    json_t *given; /* what workers are sent */
    Mode mode;
    gint64 minibatch, per_task, epochs, max_steps, seed;
    bool is_async, modulates;
    gint64 grads_to_wait, tolerance;
    gint64 evaluation_steps;
    Micros evaluation_delay, evaluation_gap;
    char *checkpoint_folder;
    bool keeps_checkpoints; /* or only the newest, since the user named no folder */
    gint64 checkpoint_steps, most_checkpoints;
    Micros checkpoint_gap, lease;
    const char *initial_checkpoint;
    gint64 log_loss_steps;
    bool is_quiet;
} Settings;

/* From $WHERRY_SETTINGS. */
bool settings_read(Settings *settings, GError **error);
