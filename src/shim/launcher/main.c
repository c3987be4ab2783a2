/* launch COMMAND...: process 1 of a step's main container. It is linked statically, since the image
 * may have another libc or none. It passes signals on, and exits as the command does. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "shim/launcher/protocol.h"
#include "shim/launcher/shared.h"

enum { NOT_EXECUTABLE = 126, NOT_FOUND = 127, SIGNALLED = 128 };

#define ROOM_FIX "see that there is room, and that the image's user may write there"

typedef bool (*Obey)(const char *verb, const char *first, const char *second);

static bool is(const char *a, const char *b) {
    return strcmp(a, b) == 0;
}

static bool complain(const char *action, const char *path, const char *fix) {
    fprintf(stderr, "wherry: cannot %s %s: %s; %s\n", action, path, strerror(errno), fix);
    return false;
}

static bool follow_orders(Obey obey) {
    FILE *orders = fopen(LAUNCHER_ORDERS, "re");
    if (!orders)
        return complain("read", LAUNCHER_ORDERS, "leave " STEP_AREA " to Wherry");
    char *words[3] = {0};
    size_t sizes[3] = {0};
    bool obeyed = true;
    for (int i = 0; obeyed && getdelim(&words[i], &sizes[i], '\0', orders) > 0; i = (i + 1) % 3)
        obeyed = i < 2 || obey(words[0], words[1], words[2]);
    for (int i = 0; i < 3; i++)
        free(words[i]);
    fclose(orders);
    return obeyed;
}

static bool is_missing(const char *path) {
    return access(path, F_OK) < 0 && (errno == ENOENT || errno == ENOTDIR);
}

static bool prepare(const char *verb, const char *first, const char *second) {
    if (is(verb, ORDER_INPUT))
        return is_missing(first) || shared_copy(first, second) ||
               complain("fetch its input", second, ROOM_FIX);
    if (is(verb, ORDER_FOLDER))
        return (shared_make_parents(first) && (mkdir(first, 0777) == 0 || errno == EEXIST)) ||
               complain("keep its artifacts in", first, ROOM_FIX);
    /* The output may be optional, so whether this is fatal is the command's to say. */
    if (!shared_make_parents(first))
        complain("make the folder for", first, "use a path under /tmp");
    return true;
}

static bool keep_output(const char *verb, const char *first, const char *second) {
    return !is(verb, ORDER_OUTPUT) || is_missing(first) || shared_copy(first, second) ||
           complain("keep its output", first, "see that there is room for artifacts");
}

static bool publish(const char *verb, const char *first, const char *second) {
    if (is(verb, ORDER_FOLDER))
        shared_publish(first);
    return true;
}

static bool mark(const char *path) {
    int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    return (fd >= 0 && close(fd) == 0) || complain("write", path, ROOM_FIX);
}

static _Noreturn void become(char **command, mode_t mask, const sigset_t *blocked) {
    umask(mask);
    sigprocmask(SIG_SETMASK, blocked, NULL);
    execvp(command[0], command);
    if (errno != ENOENT) {
        complain("run", command[0], "check the command, and that the image's user may run it");
        _exit(NOT_EXECUTABLE);
    }
    /* In a shell's words, which `why` knows. */
    fprintf(stderr, "wherry: %s: command not found\n", command[0]);
    _exit(NOT_FOUND);
}

/* Orphans become children of process 1, and are reaped here too. */
static int await(pid_t child, const sigset_t *all) {
    for (;;) {
        int number = sigwaitinfo(all, NULL);
        if (number > 0 && number != SIGCHLD)
            kill(child, number);
        int status;
        for (pid_t ended; (ended = waitpid(-1, &status, WNOHANG)) > 0;) {
            if (ended == child)
                return WIFSIGNALED(status) ? SIGNALLED + WTERMSIG(status) : WEXITSTATUS(status);
        }
    }
}

int main(int argc, char **argv) {
    sigset_t all, blocked;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &blocked);
    mode_t mask = umask(0);
    if (argc < 2 || open(LAUNCHER_LIFELINE, O_RDWR | O_CLOEXEC) < 0) {
        complain("open", LAUNCHER_LIFELINE, "this program is for the steps of pipelines");
        return EXIT_FAILURE;
    }
    if (!mark(LAUNCHER_STARTED) || !follow_orders(prepare))
        return EXIT_FAILURE;
    pid_t child = fork();
    if (child == 0)
        become(argv + 1, mask, &blocked);
    if (child < 0) {
        complain("run", argv[1], "give the step more memory");
        return EXIT_FAILURE;
    }
    int status = await(child, &all);
    if (status == 0 && !follow_orders(keep_output))
        status = EXIT_FAILURE;
    follow_orders(publish);
    return status == 0 && !mark(LAUNCHER_SUCCEEDED) ? EXIT_FAILURE : status;
}
