#include "cluster/local/placement.h"
#include "support.h"

typedef struct {
    Resources capacity;
    GPtrArray *groups;
    GPtrArray *pods;
    guint64 arrivals;
} Machine;

static void pod_free(void *pod) {
    g_free(((PlacementPod *)pod)->message);
    g_free(pod);
}

static Machine machine_new(Resources capacity) {
    return (Machine){capacity, g_ptr_array_new_with_free_func(g_free),
                     g_ptr_array_new_with_free_func(pod_free)};
}

static void machine_clear(Machine *machine) {
    g_ptr_array_unref(machine->groups);
    g_ptr_array_unref(machine->pods);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Machine, machine_clear)

static Resources cpus(gint64 count) {
    return (Resources){.cpu = count * 1000};
}

static PlacementGroup *add_group(Machine *machine, gint64 least_members) {
    PlacementGroup *group = g_new(PlacementGroup, 1);
    *group = (PlacementGroup){{.arrival = machine->arrivals++}, least_members};
    g_ptr_array_add(machine->groups, group);
    return group;
}

static PlacementPod *add_pod(Machine *machine, PlacementGroup *group, Resources asks) {
    PlacementPod *pod = g_new(PlacementPod, 1);
    *pod = (PlacementPod){{.arrival = machine->arrivals++}, group, asks};
    g_ptr_array_add(machine->pods, pod);
    return pod;
}

static PlacementPod *pod_at(const Machine *machine, guint index) {
    return machine->pods->pdata[index];
}

/* Binds the pods that may start, as the scheduler does. */
static void decide(Machine *machine) {
    for (guint i = 0; i < machine->pods->len; i++) {
        pod_at(machine, i)->verdict = VERDICT_NONE;
        g_clear_pointer(&pod_at(machine, i)->message, g_free);
    }
    placement_decide(machine->capacity, machine->groups, machine->pods);
    for (guint i = 0; i < machine->pods->len; i++)
        pod_at(machine, i)->bound |= pod_at(machine, i)->verdict == VERDICT_START;
}

static void test_a_group_waits_for_all_its_members(void) {
    g_auto(Machine) machine = machine_new(cpus(4));
    PlacementGroup *group = add_group(&machine, 2);
    PlacementPod *first = add_pod(&machine, group, cpus(1));
    decide(&machine);
    g_assert_cmpint(first->verdict, ==, VERDICT_NONE);
    PlacementPod *second = add_pod(&machine, group, cpus(1));
    decide(&machine);
    g_assert_true(first->bound && second->bound);
}

static void test_what_never_fits_holds_up_nobody(void) {
    g_auto(Machine) machine = machine_new(cpus(2));
    PlacementGroup *group = add_group(&machine, 2);
    PlacementPod *member = add_pod(&machine, group, cpus(2));
    add_pod(&machine, group, cpus(1));
    PlacementPod *behind = add_pod(&machine, NULL, cpus(2));
    decide(&machine);
    g_assert_cmpint(member->verdict, ==, VERDICT_NEVER_FITS);
    g_assert_cmpstr(member->message, ==, "it asks for 3 CPUs, and this machine has 2 CPUs");
    g_assert_true(behind->bound);
}

static void test_small_pods_do_not_starve_a_large_one(void) {
    g_auto(Machine) machine = machine_new(cpus(4));
    add_pod(&machine, NULL, cpus(2))->bound = true;
    PlacementPod *large = add_pod(&machine, NULL, cpus(3));
    PlacementPod *small = add_pod(&machine, NULL, cpus(1));
    PlacementPod *asking_nothing = add_pod(&machine, NULL, cpus(0));
    decide(&machine);
    g_assert_cmpstr(large->message, ==, "it asks for 3 CPUs, and other jobs leave 2 CPUs");
    g_assert_cmpstr(small->message, ==, "other jobs are ahead of it in the queue");
    g_assert_true(asking_nothing->bound);
}

static void test_priority_then_age(void) {
    g_auto(Machine) machine = machine_new(cpus(2));
    PlacementPod *young = add_pod(&machine, NULL, cpus(1));
    PlacementPod *old = add_pod(&machine, NULL, cpus(1));
    PlacementPod *urgent = add_pod(&machine, NULL, cpus(1));
    young->rank.created = SECOND;
    urgent->rank = (Rank){.priority = 1, .created = 2 * SECOND};
    decide(&machine);
    g_assert_true(urgent->bound && old->bound);
    g_assert_cmpint(young->verdict, ==, VERDICT_QUEUED);
}

static void test_a_restarting_group_keeps_its_room(void) {
    g_auto(Machine) machine = machine_new(cpus(2));
    PlacementGroup *group = add_group(&machine, 1);
    add_pod(&machine, group, cpus(2));
    decide(&machine);
    g_ptr_array_set_size(machine.pods, 0);
    PlacementPod *other = add_pod(&machine, NULL, cpus(1));
    other->rank.priority = 1;
    decide(&machine);
    PlacementPod *again = add_pod(&machine, group, cpus(2));
    decide(&machine);
    g_assert_true(again->bound);
    g_assert_cmpint(other->verdict, ==, VERDICT_QUEUED);
}

static Resources random_resources(GRand *random, int bound) {
    return (Resources){g_rand_int_range(random, 0, bound), g_rand_int_range(random, 0, bound),
                       g_rand_int_range(random, 0, bound) / 3};
}

static void submit_random_job(Machine *machine, GRand *random) {
    int members = g_rand_int_range(random, 1, 5);
    PlacementGroup *group = NULL;
    if (members > 1) {
        group = add_group(machine, g_rand_int_range(random, 1, members + 1));
        group->rank.priority = g_rand_int_range(random, 0, 3);
    }
    for (int member = 0; member < members; member++)
        add_pod(machine, group, random_resources(random, 4));
}

static void end_job_of(Machine *machine, guint index) {
    PlacementGroup *group = pod_at(machine, index)->group;
    for (guint i = machine->pods->len; i-- > 0;) {
        if (group ? pod_at(machine, i)->group == group : i == index)
            g_ptr_array_remove_index(machine->pods, i);
    }
    g_ptr_array_remove(machine->groups, group);
}

static void assert_groups_are_whole_or_absent(const Machine *machine) {
    for (guint g = 0; g < machine->groups->len; g++) {
        const PlacementGroup *group = machine->groups->pdata[g];
        gint64 bound = 0;
        for (guint i = 0; i < machine->pods->len; i++)
            bound += pod_at(machine, i)->group == group && pod_at(machine, i)->bound;
        g_assert_true(group->admitted ? bound >= group->least_members : bound == 0);
    }
}

/* Returns how many pods are queued. */
static int assert_within_capacity(const Machine *machine) {
    Resources used = {0};
    int bound = 0, queued = 0;
    for (guint i = 0; i < machine->pods->len; i++) {
        const PlacementPod *pod = pod_at(machine, i);
        used = resources_add(used, pod->asks, pod->bound);
        bound += pod->bound;
        queued += pod->verdict == VERDICT_QUEUED;
        g_assert_cmpint(pod->message == NULL, ==, pod->bound);
    }
    g_assert_cmpint(used.cpu, <=, machine->capacity.cpu);
    g_assert_cmpint(used.memory, <=, machine->capacity.memory);
    g_assert_cmpint(used.gpus, <=, machine->capacity.gpus);
    g_assert_true(bound > 0 || queued == 0);
    return queued;
}

static void test_random_jobs_never_overfill_or_split(void) {
    int queued = 0;
    for (guint32 seed = 0; seed < 200; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        g_auto(Machine) machine = machine_new(random_resources(random, 12));
        for (int step = 0; step < 30; step++) {
            if (machine.pods->len && g_rand_int_range(random, 0, 5) < 2)
                end_job_of(&machine, g_rand_int(random) % machine.pods->len);
            else
                submit_random_job(&machine, random);
            decide(&machine);
            assert_groups_are_whole_or_absent(&machine);
            queued += assert_within_capacity(&machine);
        }
    }
    g_assert_cmpint(queued, >, 1000);
}

static PlacementPod *add_spare(Machine *machine, Resources asks) {
    PlacementPod *pod = add_pod(machine, NULL, asks);
    pod->is_spare = true;
    return pod;
}

static void test_a_waiting_spare_holds_up_nobody(void) {
    g_auto(Machine) machine = machine_new(cpus(3));
    PlacementPod *first = add_spare(&machine, cpus(2));
    PlacementPod *second = add_spare(&machine, cpus(2));
    decide(&machine);
    PlacementPod *later = add_pod(&machine, NULL, cpus(1));
    later->rank.priority = -1;
    decide(&machine);
    g_assert_true(first->bound && !second->bound && later->bound);
}

static void test_only_as_many_spares_go_as_are_needed(void) {
    g_auto(Machine) machine = machine_new(cpus(4));
    add_pod(&machine, NULL, cpus(1));
    for (int i = 0; i < 3; i++)
        add_spare(&machine, cpus(1));
    decide(&machine);
    PlacementPod *urgent = add_pod(&machine, NULL, cpus(1));
    decide(&machine);
    g_assert_cmpint(pod_at(&machine, 3)->verdict, ==, VERDICT_NONE);

    urgent->rank.priority = 1;
    urgent->asks = cpus(4);
    decide(&machine);
    g_assert_cmpint(pod_at(&machine, 3)->verdict, ==, VERDICT_NONE);

    urgent->asks = cpus(1);
    decide(&machine);
    g_assert_cmpint(pod_at(&machine, 3)->verdict, ==, VERDICT_PREEMPT);
    g_assert_cmpint(pod_at(&machine, 2)->verdict, ==, VERDICT_NONE);

    pod_at(&machine, 3)->is_leaving = true;
    decide(&machine);
    g_assert_cmpint(pod_at(&machine, 2)->verdict, ==, VERDICT_NONE);
    g_assert_false(urgent->bound);
}

int main(int argc, char **argv) {
    tests_start(&argc, &argv);
    g_test_add_func("/placement/a-group-waits-for-all-its-members",
                    test_a_group_waits_for_all_its_members);
    g_test_add_func("/placement/what-never-fits-holds-up-nobody",
                    test_what_never_fits_holds_up_nobody);
    g_test_add_func("/placement/small-pods-do-not-starve-a-large-one",
                    test_small_pods_do_not_starve_a_large_one);
    g_test_add_func("/placement/priority-then-age", test_priority_then_age);
    g_test_add_func("/placement/a-restarting-group-keeps-its-room",
                    test_a_restarting_group_keeps_its_room);
    g_test_add_func("/placement/random-jobs-never-overfill-or-split",
                    test_random_jobs_never_overfill_or_split);
    g_test_add_func("/placement/a-waiting-spare-holds-up-nobody",
                    test_a_waiting_spare_holds_up_nobody);
    g_test_add_func("/placement/only-as-many-spares-go-as-are-needed",
                    test_only_as_many_spares_go_as_are_needed);
    return g_test_run();
}
