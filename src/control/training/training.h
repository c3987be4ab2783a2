/* The one description that every kind and version of job is translated into. Free of I/O. */
#pragma once
#include "model/object.h"
#include "model/pod.h"

/* The shapes that a job's spec and status have had, oldest first. */
typedef enum {
    DIALECT_2017,
    DIALECT_V1ALPHA1,
    DIALECT_V1ALPHA2,
    DIALECT_V1BETA1,
    DIALECT_V1BETA2,
    DIALECT_V1_FLAT,
    DIALECT_V1,
    DIALECT_TRAINER,
    DIALECT_BATCH,
} JobDialect;

typedef enum {
    RESTART_NEVER,
    RESTART_ON_FAILURE,
    RESTART_ALWAYS,
    RESTART_EXIT_CODE,
    RESTART_NEW_POD, /* any failure is retried, in a new pod */
} Restart;

typedef enum { TOGETHER_NEVER, TOGETHER_IF_LOST, TOGETHER_ALWAYS } RestartTogether;
typedef enum { CLEAN_NONE, CLEAN_RUNNING, CLEAN_ALL } Cleaning;

typedef struct {
    char *key;  /* as the status spells it: "Worker" */
    char *type; /* as names spell it: "worker" */
    gint64 count;
    guint first; /* where its replicas start among the job's */
    json_t *template;
    const char *main; /* the container whose exit decides; NULL if every container's does */
    Restart restart;
    gint64 port;         /* what its replicas would like to listen on */
    bool serves;         /* it runs until it is stopped */
    bool may_fail;       /* without failing the job */
    bool comes_and_goes; /* one of its replicas is enough to go on with */
} Role;

typedef struct {
    const Role *role;
    gint64 index;
    char *label; /* "worker-0" */
    char *pod_name;
    bool decides;  /* its success counts towards the job's */
    bool listens;  /* others need its address */
    bool is_spare; /* it is above the least members of an ElasticJob */
} Replica;

typedef struct Training Training;

typedef struct {
    const char *container; /* each role's `main`, unless `describe` says otherwise */

    /* Adds the roles, and says who decides and who listens. */
    void (*describe)(Training *training);

    /* Gives a replica's pod its labels and variables. `addresses` are as Cluster.reserve gives. */
    void (*configure)(const Training *training, const Replica *replica, const json_t *addresses,
                      json_t *pod);
} Framework;

extern const Framework TENSORFLOW, PYTORCH, XGBOOST, JAX, TRAINER, BATCH, ELASTIC;

struct Training {
    const json_t *job;
    KindId kind;
    const Framework *framework;
    JobDialect dialect;
    GPtrArray *roles;
    GPtrArray *replicas;
    const Replica *leader; /* or NULL */
    bool one_success_suffices;
    gint64 least_members; /* that start together; 0 if each starts by itself */
    gint64 most_active;
    gint64 processes;     /* in each replica; 0 if not known */
    gint64 backoff_limit; /* -1 for none */
    RestartTogether together;
    Cleaning cleaning;
    bool lacks_output; /* as the Cluster says; set by the caller */
};

static inline bool training_is_elastic(const Training *training) {
    return training->kind == KIND_ELASTIC_JOB;
}

/* `job` has been admitted, and must outlive the result. */
Training *training_describe(KindId kind, const json_t *job);
void training_free(Training *training);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Training, training_free)

/* The least that has to be free for it to make progress. */
Resources training_least_resources(const Training *training);

/* For frameworks. `template` may be NULL. */
Role *training_add_role(Training *training, const char *key, gint64 count, json_t *template,
                        Restart restart);

/* Adds the roles of a map such as spec.tfReplicaSpecs, the Chief or Master first. */
void training_add_roles(Training *training, const char *path, Restart usual_restart,
                        const char *port_name, gint64 usual_port);
Restart restart_parse(const char *text, Restart fallback);

/* NULL if there is none, or it has no replicas. */
Role *training_role(const Training *training, const char *type);

/* NULL if there is none; accepts a NULL role. */
Replica *training_replica(const Training *training, const Role *role, gint64 index);

/* Every replica of `role` decides. Accepts NULL. */
void training_let_decide(Training *training, const Role *role);
