/* What the linked writer promises to the program around it and to its user. */
#include "tests/support/host.h"
#include "tests/support/support.h"

#include <poll.h>
#include <regex.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

enum { HOST_SOCKET = 7, HOST_EXIT_CODE = 42, SIGNALS_DURING_A_DUMP = 10 };

static const char *dump_name(test_process *host, const char *dir, int number)
{
    return test_format("%s/Host.%d.%03d.hsd", dir, test_pid(host), number);
}

static void assert_matches(const char *text, const char *pattern)
{
    regex_t regex;
    cr_assert_eq(regcomp(&regex, pattern, REG_EXTENDED | REG_NOSUB), 0);
    int mismatch = regexec(&regex, text, 0, NULL, 0);
    regfree(&regex);
    cr_assert(!mismatch, "\"%s\" does not match %s", text, pattern);
}

static void output_and_exit_code_are_unchanged(const char *ghc_flags)
{
    test_process *host = test_host_start((test_host_options){.ghc_flags = ghc_flags});
    test_ask(host, "buffer");
    double start = test_now();
    test_signal_dump(host);
    double waited_ms = (test_now() - start) * 1e3;
    test_send(host, "exit");
    test_result result = test_finish(host);
    cr_assert_leq((double)test_number_after(result.err, "paused "), waited_ms, "%s", result.err);
    test_assert_status(result, HOST_EXIT_CODE);
    cr_assert_str_eq(result.out, "READY\nok\nbuffered by C\n");
    assert_matches(result.err,
                   "^hsdump: wrote [^\n]+\\.hsd \\([0-9.]+ [A-Za-z]+, paused [0-9.]+ ms\\)\n"
                   "buffered by Haskell\n$");
}
TEST_BOTH_RUNTIMES(writer, output_and_exit_code_are_unchanged)

static void files_are_private_numbered_and_never_replaced(const char *ghc_flags)
{
    test_process *host = test_host_start((test_host_options){.ghc_flags = ghc_flags});
    const char *dir = test_process_dir(host);
    const char *first = test_signal_dump(host);
    int number = (int)test_number_after(first, test_format("Host.%d.", test_pid(host)));
    const char *taken = test_write_file(dump_name(host, dir, number + 1), "mine", 4);
    test_assert_verifies(test_signal_dump(host));
    test_host_finish_unharmed(host);

    cr_assert_str_eq(test_read_file(taken, NULL), "mine");
    cr_assert_str_eq(test_args_text(test_list(dir, "")),
                     test_args_text(ARGS(dump_name(host, dir, number), taken,
                                         dump_name(host, dir, number + 2))));
    struct stat status;
    cr_assert_eq(stat(first, &status), 0);
    cr_assert_eq(status.st_mode & ALLPERMS, S_IRUSR | S_IWUSR);
}
TEST_BOTH_RUNTIMES(writer, files_are_private_numbered_and_never_replaced)

static void the_program_waits_only_for_its_own_children(const char *ghc_flags)
{
    test_process *host =
        test_host_start((test_host_options){.ghc_flags = ghc_flags, .large = true});
    pid_t writer = test_host_catch_writer(host);
    const char *children = test_ask(host, "children"), *reaped = test_ask(host, "fork");
    kill(writer, SIGCONT);
    cr_assert_str_eq(children, "signals=0 child=none");
    cr_assert_str_eq(reaped, "Exited (ExitFailure 7)");
    test_assert_verifies(test_await_dump(host));
    test_await(!*test_children(test_pid(host)));
    test_await(strcmp(test_ask(host, "children"), "signals=0 child=none") != 0);
    cr_assert_str_eq(test_ask(host, "children"), "signals=1 child=none");
}
TEST_BOTH_RUNTIMES(writer, the_program_waits_only_for_its_own_children)

static struct sockaddr_un peer_address = {.sun_family = AF_UNIX};

static void connect_to_peer(void)
{
    int connection = socket(AF_UNIX, SOCK_STREAM, 0);
    if (connect(connection, (struct sockaddr *)&peer_address, sizeof peer_address) != 0 ||
        dup2(connection, HOST_SOCKET) < 0 || close(connection) != 0)
        abort();
}

static void the_writer_holds_no_socket_and_is_first_to_be_killed(const char *ghc_flags)
{
    strncpy(peer_address.sun_path, test_path("peer"), sizeof peer_address.sun_path - 1);
    int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    cr_assert(bind(listener, (struct sockaddr *)&peer_address, sizeof peer_address) == 0 &&
              listen(listener, 1) == 0);
    test_process *host = test_host_start(
        (test_host_options){.ghc_flags = ghc_flags, .large = true, .prepare = connect_to_peer});
    struct pollfd peer = {.fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC), .events = POLLRDHUP};

    pid_t writer = test_host_catch_writer(host);
    int closed_before = poll(&peer, 1, 0);
    test_ask(host, "close");
    int closed_after = poll(&peer, 1, 0);
    const char *score = test_read_file(test_format("/proc/%d/oom_score_adj", writer), NULL);
    kill(writer, SIGCONT);
    cr_assert(closed_before == 0 && closed_after == 1);
    cr_assert_str_eq(score, "1000\n");
    cr_assert_str_eq(test_read_file(test_format("/proc/%d/oom_score_adj", test_pid(host)), NULL),
                     test_read_file("/proc/self/oom_score_adj", NULL));
    test_assert_verifies(test_await_dump(host));
    test_host_finish_unharmed(host);
}
TEST_BOTH_RUNTIMES(writer, the_writer_holds_no_socket_and_is_first_to_be_killed)

static void signals_during_a_dump_are_coalesced(const char *ghc_flags)
{
    test_process *host =
        test_host_start((test_host_options){.ghc_flags = ghc_flags, .large = true});
    pid_t writer = test_host_catch_writer(host);
    for (int i = 0; i < SIGNALS_DURING_A_DUMP; i++) {
        test_signal(host, SIGUSR2);
        test_ask(host, "children");
    }
    size_t writers = test_args_count(test_children(test_pid(host)));
    kill(writer, SIGCONT);
    cr_assert_eq(writers, 1);
    test_assert_verifies(test_await_dump(host));
    test_host_finish_unharmed(host);
    cr_assert_leq(test_args_count(test_list(test_process_dir(host), "")), 2);
}
TEST_BOTH_RUNTIMES(writer, signals_during_a_dump_are_coalesced)

static void the_environment_chooses_folder_and_signal(const char *ghc_flags)
{
    const char *dir = test_dir();
    test_process *host = test_host_start(
        (test_host_options){.ghc_flags = ghc_flags,
                            .env = ARGS(test_format("HSDUMP_DIR=%s", dir), "HSDUMP_SIGNAL=USR1")});
    test_signal(host, SIGUSR1);
    const char *dump = test_await_dump(host);
    cr_assert_str_eq(test_args_text(test_list(dir, "")), dump);
    cr_assert_null(*test_list(test_process_dir(host), ""));
    test_signal(host, SIGUSR2);
    test_assert_status(test_finish(host), TEST_KILLED_BY + SIGUSR2);
}
TEST_BOTH_RUNTIMES(writer, the_environment_chooses_folder_and_signal)

static const char *dump_with(const char *setting)
{
    test_process *host =
        test_host_start((test_host_options){.ghc_flags = "-O", .env = ARGS(setting)});
    const char *dump = test_signal_dump(host);
    test_host_finish_unharmed(host);
    return dump;
}

Test(writer, dead_words_are_kept_on_request_and_change_no_census)
{
    const char *live = dump_with("HSDUMP_BLOCKS"), *all = dump_with("HSDUMP_BLOCKS=all");
    test_assert_verifies(all);
    cr_assert_gt(test_file_size(all), test_file_size(live));
    cr_assert_str_empty(
        test_sample_differences(test_census_sample(test_hsdump_json(ARGS("census", all))),
                                test_census_sample(test_hsdump_json(ARGS("census", live))), NULL));
}

Test(writer, the_environment_is_not_recorded)
{
    const char *dump = dump_with("PASSWORD=swordfish");
    cr_assert_eq(test_occurrences(test_hsdump_ok(ARGS("info", "--json", dump)), "swordfish"), 0);
}

static void a_forked_copy_dumps_itself(const char *ghc_flags)
{
    test_process *host = test_host_start((test_host_options){.ghc_flags = ghc_flags});
    test_signal_dump(host);
    pid_t copy = (pid_t)test_number_after(test_ask(host, "daemon"), "daemon=");
    cr_assert_eq(kill(copy, SIGUSR2), 0);
    const char *dump = test_await_dump(host);
    test_assert_contains(dump, test_format("/Host.%d.", copy));
    test_assert_verifies(dump);
    cr_assert_str_eq(test_ask(host, "exit"), "Exited (ExitFailure 42)");
}
TEST_BOTH_RUNTIMES(writer, a_forked_copy_dumps_itself)
