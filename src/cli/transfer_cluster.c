#include "cli/transfer_cluster.h"

#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "cli/blob_client.h"
#include "cli/courier.h"
#include "cli/pack.h"
#include "cli/stage/s3.h"
#include "cli/unpack.h"
#include "model/step_layout.h"

typedef struct {
    const Transfer *transfer;
    Blob blob;
    char *name;
    json_t *tokens;
} Parcel;

static void parcel_clear(Parcel *parcel) {
    if (parcel->tokens)
        blob_release(parcel->transfer->client, parcel->blob, kind_get(KIND_POD));
    json_decref(parcel->tokens);
    g_free(parcel->name);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Parcel, parcel_clear)

static bool parcel_reserve(Parcel *parcel, const char *remote, GError **error) {
    const Transfer *transfer = parcel->transfer;
    if (object_kind(transfer->holder)->is_job && !job_output_path(transfer->holder))
        return error_set(error, WHERRY_ERROR_NOT_FOUND,
                         "%s has no $WHERRY_OUTPUT, which on a cluster only `wherry run` gives; "
                         "name a claim that it mounts, as pvc/NAME:PATH",
                         object_name(transfer->holder));
    if (!g_utf8_validate(remote, -1, NULL))
        return error_set(error, WHERRY_ERROR_INVALID,
                         "the path is not UTF-8; copy the folder that holds it");
    if (!blob_check_reach(transfer->client, error))
        return false;
    g_autofree char *unique = g_uuid_string_random();
    parcel->name = g_strconcat(PARCEL_PREFIX, unique, NULL);
    parcel->blob = (Blob){object_namespace(transfer->holder), parcel->name};
    parcel->tokens = blob_reserve(transfer->client, parcel->blob, kind_get(KIND_POD), error);
    return parcel->tokens != NULL;
}

static bool parcel_carry(const Parcel *parcel, const char *verb, const char *remote,
                         const char *last_word, GError **error) {
    const Transfer *transfer = parcel->transfer;
    bool writes_claim = text_is(verb, "receive");
    json_auto_t *secret = blob_secret_new(
        transfer->client, parcel->blob, parcel->name,
        json_string_or(parcel->tokens, writes_claim ? "readToken" : "writeToken", ""));
    Courier courier = {transfer->client, transfer->holder,        job_output_path(transfer->holder),
                       writes_claim,     transfer->start_timeout, text_is(verb, "relay")};
    const char *words[] = {
        verb, parcel->blob.namespace, parcel->name, *remote ? remote : ".", last_word, NULL};
    return courier_run(&courier, words, secret, error);
}

static gint64 copy_limit(const Transfer *transfer) {
    return json_integer_or(client_server(transfer->client), "limits.copyBytes", G_MAXINT64);
}

static bool save(Unpacker *unpacker, const char *remote, const char *local, GError **error) {
    bool is_folder = unpacker_holds_folder(unpacker);
    if (text_is(local, "-"))
        return transfer_check_pourable(is_folder, error) &&
               unpacker_pour(unpacker, STDOUT_FILENO, error);
    g_autofree char *name = NULL;
    AUTO_FD int folder = transfer_open_local(remote, local, is_folder, &name, error);
    return folder >= 0 && unpacker_save(unpacker, folder, name, error);
}

/* `inner` is a path inside the artifact, or "". */
static bool carry_artifact(const Parcel *parcel, const char *inner, const char *limit,
                           GError **error) {
    const char *uri = parcel->transfer->uri;
    const char *place = uri_in_s3(uri) ? uri_in_s3(uri) : uri_on_claim(uri);
    if (!place)
        return error_set(error, WHERRY_ERROR_FORBIDDEN,
                         "it is at %s, which Wherry does not keep; fetch it from there", uri);
    g_autofree char *path = g_build_path("/", place, inner, NULL);
    if (parcel_carry(parcel, uri_in_s3(uri) ? "relay" : "send", path, limit, error))
        return true;
    if (strstr((*error)->message, "No such file") || strstr((*error)->message, S3_HAS_NOTHING))
        (*error)->code = WHERRY_ERROR_NOT_FOUND;
    return false;
}

bool transfer_download_by_pod(Transfer *transfer, const char *remote, const char *local,
                              GError **error) {
    g_auto(Parcel) parcel = {transfer};
    g_autofree char *limit = g_strdup_printf("%" G_GINT64_FORMAT, copy_limit(transfer));
    if (!parcel_reserve(&parcel, remote, error) ||
        !(transfer->uri ? carry_artifact(&parcel, remote, limit, error)
                        : parcel_carry(&parcel, "send", remote, limit, error)))
        return false;
    g_autofree char *route = blob_route(parcel.blob, kind_get(KIND_POD));
    g_autoptr(GInputStream) body = client_download(transfer->client, route, NULL, error);
    if (!body)
        return false;
    g_autoptr(Unpacker) unpacker =
        unpacker_open(body, copy_limit(transfer), &transfer->tally, error);
    bool saved = unpacker && save(unpacker, remote, local, error);
    body_abandon(body);
    return saved;
}

bool transfer_upload_by_pod(Transfer *transfer, const char *local, const char *remote,
                            GError **error) {
    g_autofree char *name = path_last_step(local);
    g_autofree char *both = g_strconcat(remote, "/", name, NULL);
    g_auto(Parcel) parcel = {transfer};
    if (!parcel_reserve(&parcel, both, error))
        return false;
    AUTO_FD int archive =
        pack_tree(local, LINKS_FOLLOWED, copy_limit(transfer), &transfer->tally, error);
    return archive >= 0 &&
           blob_upload(transfer->client, parcel.blob, kind_get(KIND_POD), archive, error) &&
           parcel_carry(&parcel, "receive", remote, name ? name : "", error);
}

bool outputs_remove_by_pod(Client *client, const json_t *jobs, Micros start_timeout,
                           GError **error) {
    json_auto_t *by_namespace = json_object();
    EACH_ITEM(job, jobs) {
        if (job_output_path(job))
            json_array_append(json_edit_array(by_namespace, object_namespace(job)), job);
    }
    EACH_FIELD(namespace, together, by_namespace) {
        g_autofree const char **words = g_new0(const char *, json_array_size(together) + 2);
        words[0] = "remove";
        EACH_ITEM(job, together) {
            words[job_index + 1] = job_output_path(job);
        }
        Courier courier = {client, json_array_get(together, 0), NULL, true, start_timeout};
        g_autoptr(GError) failure = NULL;
        /* Without the claim there are no outputs. */
        if (!blob_check_reach(client, &failure) || (!courier_run(&courier, words, NULL, &failure) &&
                                                    !error_is(failure, WHERRY_ERROR_NOT_FOUND))) {
            g_propagate_error(error, g_steal_pointer(&failure));
            return false;
        }
    }
    return true;
}
