/* Whatever fails, and whenever: each commit that was acknowledged is there, and no other is there in part. */
#include "storage/base/buffer.h"
#include "tests/unit/disk_support.h"
#include <criterion/criterion.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { LONG_SCRIPT = 120, SECTOR = 512 };

static Budget budget;
static uint64_t digests[LONG_SCRIPT + 1];
static FileCalls real_calls;
static uint32_t acknowledged;

static void set_up(void) {
    real_calls = file_calls;
    scratch_path("");
}

static void tear_down(void) { scratch_remove(""); }

TestSuite(disk_crash, .init = set_up, .fini = tear_down);

/* Returns how many steps it holds, which may be `in_doubt` more than were acknowledged. */
static uint32_t expect_whole(const char *name, uint32_t steps, uint32_t in_doubt) {
    Error err;
    Store *store = store_open(scratch_path(name).text, &budget, NULL, &err);
    cr_assert_not_null(store, "%s", err.message);
    uint32_t found = script_progress(store);
    cr_assert(found >= steps && found <= steps + in_doubt, "%u steps for %u", found, steps);
    cr_assert_eq(store_digest(store), digests[found]);
    store_close(store);
    return found;
}

Test(disk_crash, a_killed_process_loses_no_commit) {
    uint32_t *done = mmap(NULL, sizeof *done, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    Dice dice = {1};
    script_digests(digests, LONG_SCRIPT);
    for (size_t kills = 0; kills < test_rounds(25);) {
        uint32_t fatal_step = *done + (uint32_t)dice_below(&dice, 6);
        pid_t child = fork();
        if (child == 0) {
            Error err;
            Store *store = store_open(scratch_path("db").text, &budget, NULL, &err);
            for (uint32_t step = store != NULL ? script_progress(store) : 0; step < LONG_SCRIPT;
                 __atomic_store_n(done, ++step, __ATOMIC_SEQ_CST))
                if (store == NULL || !script_step(store, step, &err))
                    _exit(1);
            _exit(0);
        }
        int status = 0;
        pid_t ended = 0;
        while (__atomic_load_n(done, __ATOMIC_SEQ_CST) < fatal_step && (ended = waitpid(child, &status, WNOHANG)) == 0)
            usleep(50);
        usleep((useconds_t)dice_below(&dice, 2000));
        cr_assert(ended == child || (kill(child, SIGKILL) == 0 && waitpid(child, &status, 0) == child));
        cr_assert(WIFSIGNALED(status) ? WTERMSIG(status) == SIGKILL : WEXITSTATUS(status) == 0);
        kills += WIFSIGNALED(status);
        if ((*done = expect_whole("db", *done, 1)) == LONG_SCRIPT) {
            scratch_remove("db");
            *done = 0;
        }
    }
}

/* A disk that keeps what was synced. Of the rest, it keeps any sectors, any length, and any changes of names. */
typedef struct {
    ino_t inode;
    int descriptor; /* Kept open, so that the inode is not used again. */
    Buffer synced;
} TrackedFile;

typedef struct {
    char name[FILE_NAME_MAX];
    TrackedFile *synced, *current;
} TrackedName;

static TrackedFile files[64];
static TrackedName names[64];
static size_t file_count, name_count, losses;
static Dice power_dice;

static TrackedName *tracked_name(const char *name) {
    size_t i = 0;
    while (i < name_count && strcmp(names[i].name, name) != 0)
        i++;
    name_count = MAX(name_count, i + 1);
    snprintf(names[i].name, sizeof names[i].name, "%s", name);
    return &names[i];
}

static void read_whole(int descriptor, Buffer *out) {
    Error err;
    size_t size = (size_t)lseek(descriptor, 0, SEEK_END);
    out->size = 0;
    cr_assert_eq(pread(descriptor, buffer_room(out, size, &err), size, 0), (ssize_t)size);
    out->size = size;
}

static void write_survivor(const char *name, const TrackedFile *file, uint64_t luck) {
    char path[80];
    Buffer current = {&budget};
    read_whole(file->descriptor, &current);
    snprintf(path, sizeof path, "after/%.48s", name);
    int out = open(scratch_path(path).text, O_WRONLY | O_CREAT, 0600);
    cr_assert_eq(write(out, file->synced.data, file->synced.size), (ssize_t)file->synced.size);
    for (size_t offset = 0; offset < current.size; offset += SECTOR)
        if (dice_below(&power_dice, 100) < luck)
            cr_assert_gt(pwrite(out, current.data + offset, MIN(SECTOR, current.size - offset), (off_t)offset), 0);
    if (dice_below(&power_dice, 100) < luck)
        cr_assert_eq(ftruncate(out, (off_t)current.size), 0);
    close(out);
    buffer_reset(&current);
}

static int skip_sync(int file) { return 0; }

/* Opens what a loss of power at this moment could leave. */
static void lose_power(void) {
    static const uint64_t lucks[] = {0, 50, 95, 100};
    FileCalls tracking = file_calls;
    file_calls = real_calls;
    file_calls.sync = skip_sync;
    for (size_t round = 0; round < test_rounds(2); round++, losses++) {
        uint64_t luck = lucks[round == 0 ? 0 : 1 + dice_below(&power_dice, 3)];
        mkdir(scratch_path("after").text, 0700);
        for (size_t i = 0; i < name_count; i++) {
            const TrackedFile *file = round > 0 && dice_below(&power_dice, 2) ? names[i].current : names[i].synced;
            if (file != NULL)
                write_survivor(names[i].name, file, luck);
        }
        expect_whole("after", acknowledged, 1);
        scratch_remove("after");
    }
    file_calls = tracking;
}

static int tracked_create(int directory, const char *name) {
    struct stat status;
    int descriptor = real_calls.create(directory, name);
    fstat(descriptor, &status);
    files[file_count] = (TrackedFile){status.st_ino, dup(descriptor), {&budget}};
    tracked_name(name)->current = &files[file_count++];
    return descriptor;
}

static int tracked_sync(int descriptor) {
    struct stat status, database;
    fstat(descriptor, &status);
    stat(scratch_path("db").text, &database);
    lose_power();
    for (size_t i = 0; i < file_count; i++)
        if (files[i].inode == status.st_ino)
            read_whole(descriptor, &files[i].synced);
    for (size_t i = 0; status.st_ino == database.st_ino && i < name_count; i++)
        names[i].synced = names[i].current;
    return 0;
}

static int tracked_rename(int directory, const char *from, const char *to) {
    tracked_name(to)->current = tracked_name(from)->current;
    tracked_name(from)->current = NULL;
    return real_calls.rename(directory, from, to);
}

static int tracked_remove(int directory, const char *name) {
    tracked_name(name)->current = NULL;
    return real_calls.remove(directory, name);
}

Test(disk_crash, a_loss_of_power_loses_no_commit) {
    Error err;
    script_digests(digests, SCRIPT_STEPS);
    file_calls = (FileCalls){tracked_create, real_calls.write, real_calls.truncate,
                             tracked_sync,   tracked_rename,   tracked_remove};
    while (acknowledged < SCRIPT_STEPS) {
        Store *store = store_open(scratch_path("db").text, &budget, NULL, &err);
        do {
            cr_assert(store != NULL && script_step(store, acknowledged, &err), "%s", err.message);
            acknowledged++;
            lose_power();
        } while (acknowledged % 12 != 0);
        store_close(store);
    }
    cr_assert_gt(losses, 100);
    for (size_t i = 0; i < file_count; i++)
        buffer_reset(&files[i].synced);
}

/* Calls fail from the nth on, for so many calls. */
static size_t calls_until_fault, faults_left;

static bool is_fault_due(void) {
    if (calls_until_fault > 0 && --calls_until_fault > 0)
        return false;
    errno = ENOSPC;
    return faults_left > 0 && faults_left-- > 0;
}

static int faulty_create(int directory, const char *name) {
    return is_fault_due() ? -1 : real_calls.create(directory, name);
}
static int faulty_truncate(int file, off_t size) { return is_fault_due() ? -1 : real_calls.truncate(file, size); }
static int faulty_sync(int file) { return is_fault_due() ? -1 : 0; }
static int faulty_remove(int directory, const char *name) {
    return is_fault_due() ? -1 : real_calls.remove(directory, name);
}
static int faulty_rename(int directory, const char *from, const char *to) {
    return is_fault_due() ? -1 : real_calls.rename(directory, from, to);
}

static ssize_t faulty_write(int file, const void *data, size_t size, off_t offset) {
    if (!is_fault_due())
        return real_calls.write(file, data, size, offset);
    real_calls.write(file, data, size / 2 / SECTOR * SECTOR, offset);
    errno = ENOSPC;
    return -1;
}

/* Opens the store, takes a step and closes it, trying again after each clean failure. */
static void persevere(uint32_t step, const char *sqlstate) {
    Error err;
    Store *store = NULL;
    while ((store = store_open(scratch_path("db").text, &budget, NULL, &err)) == NULL)
        cr_assert_str_eq(err.sqlstate, sqlstate, "%s", err.message);
    while (!script_step(store, step, &err)) {
        cr_assert_str_eq(err.sqlstate, sqlstate, "%s", err.message);
        cr_assert_eq(store_digest(store), digests[step]);
    }
    store_close(store);
    cr_assert_eq(budget.used, 0);
}

static void copy_database(const char *from, const char *to) {
    scratch_remove(to);
    DIR *entries = opendir(scratch_path(from).text);
    if (entries == NULL)
        return;
    mkdir(scratch_path(to).text, 0700);
    int target = open(scratch_path(to).text, O_RDONLY);
    for (const struct dirent *entry = NULL; (entry = readdir(entries)) != NULL;) {
        if (entry->d_name[0] == '.')
            continue;
        int in = openat(dirfd(entries), entry->d_name, O_RDONLY), out = real_calls.create(target, entry->d_name);
        while (copy_file_range(in, NULL, out, NULL, 1 << 20, 0) > 0) {
        }
        close(in);
        close(out);
    }
    close(target);
    closedir(entries);
}

Test(disk_crash, each_write_sync_and_rename_may_fail) {
    size_t faults = 0;
    script_digests(digests, SCRIPT_STEPS);
    file_calls = (FileCalls){faulty_create, faulty_write, faulty_truncate, faulty_sync, faulty_rename, faulty_remove};
    for (uint32_t step = 0; step < SCRIPT_STEPS; step++) {
        copy_database("db", "before");
        for (size_t attempt = 0, spent = 1; spent; attempt++, faults++) {
            copy_database("before", "db");
            calls_until_fault = 1 + attempt / 2;
            faults_left = attempt % 2 ? 3 : 1; /* Then the repair fails as well. */
            persevere(step, SQLSTATE_DISK_FULL);
            spent = calls_until_fault == 0;
            calls_until_fault = faults_left = 0;
            expect_whole("db", step + 1, 0);
        }
    }
    cr_assert_gt(faults, 400);
}

Test(disk_crash, a_commit_that_fails_is_not_there_afterwards) {
    Error err;
    script_digests(digests, 2);
    file_calls.sync = faulty_sync;
    Store *store = store_open(scratch_path("db").text, &budget, NULL, &err);
    cr_assert(script_step(store, 0, &err));
    faults_left = 1;
    cr_assert_not(script_step(store, 1, &err));
    copy_database("db", "crashed");
    store_close(store);
    expect_whole("crashed", 1, 0);
}

/* The migration's tests start from the fixture, on which the script runs as on any database. */
static void start_from_format_1(void) {
    Error err;
    char *fixture = realpath("tests/data/format_1/database", NULL);
    cr_assert(fixture != NULL && symlink(fixture, scratch_path("fixture").text) == 0, "run it from the project's root");
    free(fixture);
    copy_database("fixture", "db");
    Store *store = store_open(scratch_path("db").text, &budget, NULL, &err);
    for (uint32_t step = 0; step <= 2; step++) {
        digests[step] = store_digest(store);
        cr_assert(script_step(store, step, &err), "%s", err.message);
    }
    store_close(store);
    copy_database("fixture", "db");
}

static void track_existing_file(const char *name) {
    char path[80];
    struct stat status;
    snprintf(path, sizeof path, "db/%s", name);
    int descriptor = open(scratch_path(path).text, O_RDONLY);
    cr_assert_eq(fstat(descriptor, &status), 0);
    files[file_count] = (TrackedFile){status.st_ino, descriptor, {&budget}};
    read_whole(descriptor, &files[file_count].synced);
    tracked_name(name)->current = tracked_name(name)->synced = &files[file_count];
    file_count++;
}

Test(disk_crash, a_loss_of_power_cannot_spoil_the_migration) {
    Error err;
    start_from_format_1();
    track_existing_file("counterdb.snapshot");
    track_existing_file("counterdb.log.18");
    file_calls = (FileCalls){tracked_create, real_calls.write, real_calls.truncate,
                             tracked_sync,   tracked_rename,   tracked_remove};
    Store *store = store_open(scratch_path("db").text, &budget, NULL, &err);
    while (acknowledged < 2) {
        cr_assert(store != NULL && script_step(store, acknowledged, &err), "%s", err.message);
        acknowledged++;
        lose_power();
    }
    store_close(store);
    cr_assert_gt(losses, 15);
    for (size_t i = 0; i < file_count; i++)
        buffer_reset(&files[i].synced);
}

Test(disk_crash, each_call_and_allocation_of_the_migration_may_fail) {
    Error err;
    start_from_format_1();
    file_calls = (FileCalls){faulty_create, faulty_write, faulty_truncate, faulty_sync, faulty_rename, faulty_remove};
    for (size_t attempt = 1, spent = 1; spent; attempt++) {
        copy_database("fixture", "db");
        calls_until_fault = attempt;
        faults_left = 1;
        persevere(0, SQLSTATE_DISK_FULL);
        spent = calls_until_fault == 0;
        calls_until_fault = faults_left = 0;
        expect_whole("db", 1, 0);
    }
    for (size_t nth = 1, spent = 1; spent; nth += test_rounds(1) > 1 ? 1 : 5) {
        copy_database("fixture", "db");
        Store *store = store_open(scratch_path("db").text, &budget, NULL, &err);
        budget.fail_in = nth;
        bool done = script_step(store, 0, &err);
        spent = budget.fail_in == 0;
        budget.fail_in = 0;
        store_close(store);
        expect_whole("db", done, 0);
    }
}

static bool fail_allocation(size_t nth) {
    budget.fail_in = nth;
    return true;
}

Test(disk_crash, each_allocation_may_fail) {
    Error err;
    size_t faults = 0;
    script_digests(digests, SCRIPT_STEPS);
    file_calls.sync = skip_sync;
    Store *store = store_open(scratch_path("db").text, &budget, NULL, &err);
    for (uint32_t step = 0; step < SCRIPT_STEPS; step++) {
        for (size_t nth = 1; fail_allocation(nth) && !script_step(store, step, &err); nth++, faults++) {
            cr_assert_str_eq(err.sqlstate, SQLSTATE_OUT_OF_MEMORY, "%s", err.message);
            cr_assert_eq(script_progress(store), step);
        }
        budget.fail_in = 0;
        cr_assert_eq(store_digest(store), digests[step + 1]);
    }
    for (size_t nth = 1; fail_allocation(nth) && !store_backup(store, scratch_path("copy").text, NULL, &err); nth++)
        cr_assert_str_eq(err.sqlstate, SQLSTATE_OUT_OF_MEMORY, "%s", err.message);
    store_close(store);
    for (size_t nth = 1;
         fail_allocation(nth) && (store = store_open(scratch_path("db").text, &budget, NULL, &err)) == NULL; nth++)
        cr_assert(strcmp(err.sqlstate, SQLSTATE_OUT_OF_MEMORY) == 0 && budget.used == 0, "%s", err.message);
    budget.fail_in = 0;
    cr_assert_eq(store_digest(store), digests[SCRIPT_STEPS]);
    store_close(store);
    expect_whole("copy", SCRIPT_STEPS, 0);
    cr_assert(budget.used == 0 && faults > 500);
}
