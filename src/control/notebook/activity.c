#include "control/notebook/activity.h"

#include <libsoup/soup.h>
#include <string.h>

#include "model/notebook.h"

enum { ANSWER_SECONDS = 20, LONGEST_ANSWER = 1 << 20 };

/* Kernels come last, so that one which has just become busy is seen. */
static const char *const TOPICS[] = {"status", "terminals", "kernels"};

typedef struct {
    Cluster *cluster;
    json_t *notebook, *pod;
    char *token;
    ActivityKnown done;
    void *data;
    size_t asked;
    Micros last;
    GIOStream *stream;
    char answer[LONGEST_ANSWER + 1];
} Survey;

static Micros last_use(const json_t *answer, Micros now) {
    Micros last = json_is_array(answer) ? 0 : time_at(answer, "last_activity") ?: now;
    EACH_ITEM(item, answer) {
        bool is_busy = json_at(item, "execution_state") &&
                       !json_is_at(item, "execution_state", "idle") &&
                       !json_is_at(item, "execution_state", "dead");
        last = MAX(last, is_busy ? now : time_at(item, "last_activity"));
    }
    return MIN(last, now);
}

static json_t *parse_answer(const char *text) {
    const char *body = strstr(text, "\r\n\r\n");
    g_autoptr(SoupMessageHeaders) headers = soup_message_headers_new(SOUP_MESSAGE_HEADERS_RESPONSE);
    guint code = 0;
    if (!body ||
        !soup_headers_parse_response(text, (int)(body + 2 - text), headers, NULL, &code, NULL))
        return NULL;
    return code == SOUP_STATUS_OK ? json_loads(body, 0, NULL) : NULL;
}

static void ask_next(Survey *survey);

static void take_answer(Survey *survey, size_t length) {
    survey->answer[length] = '\0';
    json_auto_t *answer = parse_answer(survey->answer);
    survey->last = MAX(survey->last, last_use(answer, g_get_real_time()));
    g_clear_object(&survey->stream);
    if (++survey->asked < G_N_ELEMENTS(TOPICS)) {
        ask_next(survey);
        return;
    }
    survey->done(survey->last, survey->data);
    json_decref(survey->notebook);
    json_decref(survey->pod);
    g_free(survey->token);
    g_free(survey);
}

static void on_read(GObject *input, GAsyncResult *result, void *survey) {
    gsize length = 0;
    g_input_stream_read_all_finish(G_INPUT_STREAM(input), result, &length, NULL);
    take_answer(survey, length);
}

static void on_written(GObject *output, GAsyncResult *result, void *data) {
    Survey *survey = data;
    g_input_stream_read_all_async(g_io_stream_get_input_stream(survey->stream), survey->answer,
                                  LONGEST_ANSWER, G_PRIORITY_DEFAULT, NULL, on_read, survey);
}

static void on_dialled(GIOStream *stream, const GError *error, void *data) {
    Survey *survey = data;
    if (error) {
        take_answer(survey, 0);
        return;
    }
    survey->stream = g_object_ref(stream);
    if (G_IS_SOCKET_CONNECTION(stream))
        g_socket_set_timeout(g_socket_connection_get_socket(G_SOCKET_CONNECTION(stream)),
                             ANSWER_SECONDS);
    g_autofree char *prefix = notebook_prefix(survey->notebook);
    /* In HTTP/1.0 the body is simply all that follows the head. */
    int length = g_snprintf(survey->answer, LONGEST_ANSWER,
                            "GET %s/api/%s?no_track_activity=1 HTTP/1.0\r\nHost: localhost\r\n"
                            "Authorization: token %s\r\n\r\n",
                            prefix, TOPICS[survey->asked], survey->token);
    g_output_stream_write_all_async(g_io_stream_get_output_stream(stream), survey->answer,
                                    (gsize)length, G_PRIORITY_DEFAULT, NULL, on_written, survey);
}

static void ask_next(Survey *survey) {
    survey->cluster->dial(survey->cluster, survey->pod, notebook_port(survey->notebook), on_dialled,
                          survey);
}

void activity_survey(Cluster *cluster, json_t *notebook, json_t *pod, const char *token,
                     ActivityKnown done, void *data) {
    Survey *survey = g_new0(Survey, 1);
    survey->cluster = cluster;
    survey->notebook = json_incref(notebook);
    survey->pod = json_incref(pod);
    survey->token = g_strdup(token);
    survey->done = done;
    survey->data = data;
    ask_next(survey);
}
