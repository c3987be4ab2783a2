#include "cli/script.h"

#include <string.h>

#include "cli/command.h"

enum { LONGEST_STEM = 24 };

static const char *base_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

const char *launcher_name(Launcher launcher) {
    static const char *const NAMES[] = {NULL, "torchrun", "accelerate launch", "deepspeed"};
    return NAMES[launcher];
}

/* Whether `word` is --NAME or --NAME=VALUE, with dashes and underscores alike. */
static bool is_flag(const char *word, const char *name) {
    if (!g_str_has_prefix(word, "--"))
        return false;
    for (word += 2; *name && (*word == *name || (*word == '-' && *name == '_')); name++)
        word++;
    return !*name && (!*word || *word == '=');
}

static bool is_launcher_switch(const char *word) {
    static const char *const SWITCHES[] = {
        "standalone",   "no_python",     "module",        "run_path",       "use_env", "cpu",
        "multi_gpu",    "tpu",           "use_deepspeed", "use_fsdp",       "quiet",   "debug",
        "same_network", "no_local_rank", "no_ssh",        "use_megatron_lm"};
    for (size_t i = 0; i < G_N_ELEMENTS(SWITCHES); i++) {
        if (is_flag(word, SWITCHES[i]))
            return true;
    }
    return text_is(word, "-m") || text_is(word, "-q");
}

static bool takes_next_word(const char *const *flag) {
    return flag[1] && flag[1][0] != '-' && !strchr(flag[0], '=') && !is_launcher_switch(flag[0]) &&
           !g_str_has_suffix(flag[1], ".py");
}

static void read_launcher(Script *script, Launcher launcher, size_t index) {
    const char *const *words = script->words;
    script->launcher = launcher;
    script->launcher_flags = index;
    bool is_module = false;
    for (; words[index] && words[index][0] == '-'; index += 1 + takes_next_word(words + index))
        is_module |= text_is(words[index], "-m") || is_flag(words[index], "module");
    script->launcher_flags_end = index;
    *(is_module ? &script->module : &script->path) = words[index];
}

static void read_module(Script *script, const char *module, size_t next) {
    if (g_strv_contains(CHOICES("torch.distributed.run", "torch.distributed.launch"), module))
        read_launcher(script, LAUNCHER_TORCHRUN, next);
    else if (text_is(module, "accelerate.commands.launch"))
        read_launcher(script, LAUNCHER_ACCELERATE, next);
    else if (text_is(module, "deepspeed.launcher.runner"))
        read_launcher(script, LAUNCHER_DEEPSPEED, next);
    else
        script->module = module;
}

static void read_python(Script *script, size_t index) {
    const char *const *words = script->words;
    for (; words[index] && words[index][0] == '-'; index++) {
        /* Switches may be joined to the option that takes a value, as in -um. */
        const char *option = words[index][1] == '-' ? NULL : strpbrk(words[index], "cmWX");
        if (!option || (!option[1] && !words[index + 1]))
            continue;
        const char *value = option[1] ? option + 1 : words[++index];
        if (*option == 'c')
            script->code = value;
        if (*option == 'm')
            read_module(script, value, index + 1);
        if (*option == 'c' || *option == 'm')
            return;
    }
    script->path = words[index];
}

static bool is_python(const char *program) {
    return g_str_has_prefix(program, "python") &&
           strspn(program + strlen("python"), "0123456789.t") == strlen(program + strlen("python"));
}

static bool read_program(Script *script, size_t index) {
    const char *program = base_name(script->words[index]);
    if (is_python(program))
        read_python(script, index + 1);
    else if (text_is(program, "torchrun"))
        read_launcher(script, LAUNCHER_TORCHRUN, index + 1);
    else if (text_is(program, "deepspeed"))
        read_launcher(script, LAUNCHER_DEEPSPEED, index + 1);
    else if (text_is(program, "accelerate-launch"))
        read_launcher(script, LAUNCHER_ACCELERATE, index + 1);
    else if (text_is(program, "accelerate") && text_is(script->words[index + 1], "launch"))
        read_launcher(script, LAUNCHER_ACCELERATE, index + 2);
    else if (g_str_has_suffix(program, ".py"))
        script->path = script->words[index];
    else
        return false;
    return true;
}

Script script_recognise(const char *const *words) {
    Script script = {words};
    bool runs_another =
        g_strv_contains(CHOICES("env", "uv", "poetry", "pipenv", "pixi", "pdm", "conda", "mamba",
                                "micromamba", "nice", "time", "timeout", "taskset", "numactl"),
                        base_name(words[0]));
    for (size_t index = 0; words[index] && (index == 0 || runs_another); index++) {
        bool is_value = index > 0 && g_strv_contains(CHOICES("--with", "--python", "--name", "-n"),
                                                     words[index - 1]);
        if (!is_value && read_program(&script, index))
            return script;
    }
    bool is_shell = g_strv_contains(CHOICES("sh", "bash"), base_name(words[0]));
    script.path = is_shell && words[1] && words[1][0] != '-' ? words[1] : words[0];
    return script;
}

const char *script_launcher_flag(const Script *script, const char *name) {
    const char *value = NULL;
    for (size_t i = script->launcher_flags; i < script->launcher_flags_end; i++) {
        const char *const *word = script->words + i;
        const char *equals = strchr(*word, '=');
        if (is_flag(*word, name))
            value = equals ? equals + 1 : takes_next_word(word) ? word[1] : "";
    }
    return value;
}

char *script_stem(const Script *script) {
    const char *source = script->module ? script->module
                         : script->path ? base_name(script->path)
                                        : base_name(script->words[0]);
    const char *extension = script->path ? strrchr(source, '.') : NULL;
    GString *stem = g_string_new(NULL);
    for (const char *next = source; *next && next != extension && stem->len < LONGEST_STEM;
         next++) {
        if (stem->len ? g_ascii_isalnum(*next) : g_ascii_isalpha(*next))
            g_string_append_c(stem, g_ascii_tolower(*next));
        else if (stem->len && !g_str_has_suffix(stem->str, "-"))
            g_string_append_c(stem, '-');
    }
    if (g_str_has_suffix(stem->str, "-"))
        g_string_truncate(stem, stem->len - 1);
    if (!stem->len)
        g_string_assign(stem, "job");
    return g_string_free(stem, FALSE);
}
