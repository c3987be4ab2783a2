#include <jansson.h>

#include "app/serve.h"

int main(int argc, char **argv) {
    json_set_alloc_funcs(g_malloc, g_free);
    return cli_main(argc, argv, serve);
}
