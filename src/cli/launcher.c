#include "cli/launcher.h"

#include "cli/command.h"

/* 0 if the flag is absent, or is a word such as "auto" or a range. */
static gint64 count_given(const Script *script, const char *flag) {
    const char *text = script_launcher_flag(script, flag);
    gint64 count;
    return text && g_ascii_string_to_signed(text, 10, 1, G_MAXINT32, &count, NULL) ? count : 0;
}

static bool has_any(const Script *script, const char *const *flags) {
    for (; *flags; flags++) {
        if (script_launcher_flag(script, *flags))
            return true;
    }
    return false;
}

static void supply(const Script *script, json_t *flags, const char *flag, const char *value) {
    if (!script_launcher_flag(script, flag))
        json_array_append_new(flags, json_textf("--%s=%s", flag, value));
}

static void supply_count(const Script *script, json_t *flags, const char *flag, gint64 count) {
    g_autofree char *text = g_strdup_printf("%" G_GINT64_FORMAT, count);
    supply(script, flags, flag, text);
}

static bool check_machines(const Script *script, const char *flag, gint64 workers, GError **error) {
    gint64 machines = count_given(script, flag);
    return !machines || machines == workers ||
           usage_error(error,
                       "%s has --%s=%d, but the job has %d worker%s; leave --%s out, and write "
                       "`wherry run --workers %d`",
                       launcher_name(script->launcher), flag, (int)machines, (int)workers,
                       text_plural(workers), flag, (int)machines);
}

/* torchrun reads all that it needs from the job's PET_ variables. */
static bool fit_torchrun(const Script *script, gint64 workers, gint64 *processes, GError **error) {
    if (count_given(script, "nproc_per_node"))
        *processes = count_given(script, "nproc_per_node");
    if (workers > 1 && has_any(script, CHOICES("standalone", "node_rank")))
        return usage_error(error,
                           "with --standalone or --node-rank, the %d workers of torchrun would not "
                           "meet; leave that out, as each gets its rank from the job",
                           (int)workers);
    bool meets_elsewhere = has_any(script, CHOICES("rdzv_endpoint", "master_addr"));
    return meets_elsewhere || check_machines(script, "nnodes", workers, error);
}

static bool fit_accelerate(const Script *script, gint64 workers, gint64 gpus, json_t *flags,
                           gint64 *processes, GError **error) {
    if (!has_any(script, CHOICES("main_process_ip")) &&
        !check_machines(script, "num_machines", workers, error))
        return false;
    gint64 total = count_given(script, "num_processes");
    /* On CPUs it starts one process, whatever it is told, and leaves the others to MPI. */
    if (total && workers > 1 && (gpus ? total % workers != 0 : total != workers))
        return usage_error(error,
                           "accelerate launch cannot spread --num_processes=%d over %d workers; "
                           "leave it out, and each worker gets one process for each of its GPUs",
                           (int)total, (int)workers);
    if (total)
        *processes = MAX(total / workers, 1);
    supply_count(script, flags, "num_machines", workers);
    supply_count(script, flags, "num_processes", workers * *processes);
    supply(script, flags, "machine_rank", "$(RANK)");
    supply(script, flags, "main_process_ip", "$(MASTER_ADDR)");
    supply(script, flags, "main_process_port", "$(MASTER_PORT)");
    /* Seeing fewer than two GPUs, each worker would otherwise train alone. */
    bool has_mode = has_any(
        script, CHOICES("cpu", "multi_gpu", "tpu", "use_deepspeed", "use_fsdp", "use_megatron_lm"));
    if (workers > 1 && !has_mode && gpus == 0)
        json_array_append_new(flags, json_string("--cpu"));
    if (workers > 1 && !has_mode && gpus == 1 && !has_any(script, CHOICES("config_file")))
        json_array_append_new(flags, json_string("--multi_gpu"));
    return true;
}

/* It starts a process for each GPU that it sees. --num_gpus would have it ignore which those are.
 */
static bool fit_deepspeed(const Script *script, gint64 workers, json_t *flags, gint64 *processes,
                          GError **error) {
    if (workers > 1)
        return usage_error(error,
                           "the deepspeed launcher reaches other workers by SSH, which a job does "
                           "not offer; use `--workers 1 --gpu N`, or start the script with "
                           "torchrun");
    if (count_given(script, "num_gpus"))
        *processes = count_given(script, "num_gpus");
    supply(script, flags, "master_port", "$(MASTER_PORT)");
    return true;
}

bool launcher_fit(const Script *script, gint64 workers, gint64 gpus, json_t *flags,
                  gint64 *processes, GError **error) {
    *processes = script->launcher ? MAX(gpus, 1) : 1;
    switch (script->launcher) {
    case LAUNCHER_TORCHRUN:
        return fit_torchrun(script, workers, processes, error);
    case LAUNCHER_ACCELERATE:
        return fit_accelerate(script, workers, gpus, flags, processes, error);
    case LAUNCHER_DEEPSPEED:
        return fit_deepspeed(script, workers, flags, processes, error);
    case LAUNCHER_NONE:
        break;
    }
    return true;
}
