#include "cli/command.h"
#include "cli/own_python.h"

/* The flags are for Python to read. Only help is given here, as it should need no numpy. */
static char **pass_on(const Command *command, char **words, GError **error) {
    g_autoptr(GStrvBuilder) passed = g_strv_builder_new();
    const char *const *given = (const char *const *)words;
    bool asks_for_help = g_strv_contains(given, "--help") || g_strv_contains(given, "-h");
    if (asks_for_help)
        g_strv_builder_add(passed, "--help");
    g_strv_builder_add(passed, "--");
    g_strv_builder_addv(passed, (const char **)words);
    return g_strv_builder_end(passed);
}

static bool run_convert(Invocation *invocation, GError **error) {
    g_ptr_array_add(invocation->words, NULL);
    own_python_become("wherry.data.convert", (const char *const *)invocation->words->pdata, error);
    return false;
}

const Command CONVERT_COMMAND = {
    .name = "convert",
    .summary = "Pack arrays, or a folder of files, as RecordIO",
    .usage = "convert SOURCE... -o FOLDER [flags]",
    .details = "It needs python3 and numpy. A SOURCE is one of:\n"
               "  FILE.npz              each array in it, under its own name\n"
               "  NAME=FILE.npz:ARRAY   one array in it\n"
               "  [NAME=]FILE.npy       one array\n"
               "  FILE-idx3-ubyte[.gz]  an array in MNIST's format\n"
               "  FOLDER                a record for each file; subfolders are labels",
    .examples = "convert image=mnist.npz:x_test label=mnist.npz:y_test -o data/test\n"
                "convert photos -o data/photos",
    .flags = (const Flag[]){{"output", 'o', "FOLDER", "a new folder for the records"},
                            {"shuffle", 0, NULL, "or --no-shuffle (default: only for a folder)"},
                            {"seed", 0, "N", "decides the shuffled order (default: 0)"},
                            {"gzip", 0, NULL, "make smaller files, which are slower to read"},
                            {"float", 0, "NAME", "store this array as floats"},
                            {"int", 0, "NAME", "store this array as integers"},
                            {"feature", 0, "NAME", "the name for a file's bytes (default: image)"},
                            {"labels", 0, "A,B", "subfolders in the order of their numbers"},
                            {0}},
    .takes_words = true,
    .respell = pass_on,
    .run = run_convert,
};
