/* Busy programs built on libraries of others dump cleanly and carry on unharmed. */
#include "tests/support/support.h"

#include <arpa/inet.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum { PANDOC_DUMPS = 5, WARP_DUMPS = 50, CLIENTS = 4, REQUESTS_PER_CONNECTION = 20 };

static int64_t bytes_of_package(const char *dump, const char *package)
{
    json_t *bands =
        test_json_array(test_hsdump_json(ARGS("census", "--by", "package", dump)), "bands");
    int64_t bytes = 0;
    for (size_t i = 0; i < json_array_size(bands); i++)
        if (test_starts_with(test_json_text(json_array_get(bands, i), "name"), package))
            bytes += test_json_number(json_array_get(bands, i), "bytes");
    return bytes;
}

Test(libraries, pandoc_converts_alike_while_it_is_dumped)
{
    const char *exe = test_compile("Pandoc", "-dynamic -threaded", TEST_LINKED);
    test_process *pandoc = test_start(ARGS(exe), &(test_options){.dir = test_dir()});
    const char *undisturbed = test_await_out(pandoc, "(");
    for (int i = 0; i < PANDOC_DUMPS; i++) {
        const char *dump = test_signal_dump(pandoc);
        test_assert_verifies(dump);
        cr_assert_gt(bytes_of_package(dump, "pandoc"), 0);
    }
    test_result result = test_finish(pandoc);
    test_assert_status(result, 0);
    test_args lines = test_split(result.out, "\n");
    cr_assert_geq(test_args_count(lines), 3);
    for (test_args line = lines + 1; *line; line++)
        cr_assert_str_eq(*line, undisturbed);
}

static struct {
    uint16_t port;
    atomic_bool stop;
    atomic_uint_fast64_t sent, answered;
} load;

static bool request_is_answered(int connection)
{
    char path[32], request[96], response[1024] = "";
    snprintf(path, sizeof path, "/item-%" PRIuFAST64 ".", atomic_fetch_add(&load.sent, 1));
    int length = snprintf(request, sizeof request, "GET %s HTTP/1.1\r\nHost: test\r\n\r\n", path);
    if (send(connection, request, (size_t)length, MSG_NOSIGNAL) != length)
        return false;
    for (size_t size = 0; !strstr(response, "\r\n0\r\n\r\n");) {
        ssize_t got = recv(connection, response + size, sizeof response - 1 - size, 0);
        if (got <= 0)
            return false;
        size += (size_t)got;
    }
    return test_starts_with(response, "HTTP/1.1 200 ") && strstr(response, path);
}

/* A connection that fails shows as requests that were sent and not answered. */
static void *client(void *unused)
{
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons(load.port),
                                  .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    struct timeval patience = {.tv_sec = TEST_PATIENCE_SECONDS};
    while (!load.stop) {
        int connection = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
        setsockopt(connection, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
        bool connected = connect(connection, (struct sockaddr *)&address, sizeof address) == 0;
        load.sent += !connected;
        for (int i = 0; connected && i < REQUESTS_PER_CONNECTION; i++)
            load.answered += request_is_answered(connection);
        close(connection);
    }
    return unused;
}

static size_t entries_in_proc(test_process *process, const char *folder)
{
    return test_args_count(test_list(test_format("/proc/%d/%s", test_pid(process), folder), ""));
}

Test(libraries, warp_drops_no_request_and_leaks_no_descriptor)
{
    const char *exe = test_compile("Warp", "-threaded", TEST_LINKED);
    test_process *server = test_start(ARGS(exe, "+RTS", "-N2"), &(test_options){.dir = test_dir()});
    load.port = (uint16_t)test_number_after(test_await_out(server, "READY"), "port=");
    size_t descriptors = entries_in_proc(server, "fd");

    pthread_t clients[CLIENTS];
    for (int i = 0; i < CLIENTS; i++)
        cr_assert_eq(pthread_create(&clients[i], NULL, client, NULL), 0);
    for (uint64_t left = test_count_from_env("HSDUMP_TEST_DUMPS", WARP_DUMPS); left > 0; left--) {
        uint64_t before = load.answered;
        test_await(load.answered > before);
        const char *dump = test_signal_dump(server);
        test_assert_verifies(dump);
        if (left == 1)
            cr_assert_gt(bytes_of_package(dump, "wai"), 0);
        unlink(dump);
    }
    load.stop = true;
    for (int i = 0; i < CLIENTS; i++)
        pthread_join(clients[i], NULL);

    cr_log_info("%" PRIuFAST64 " requests, %zu threads", (uint_fast64_t)load.sent,
                entries_in_proc(server, "task"));
    cr_assert_eq(load.answered, load.sent);
    test_await(entries_in_proc(server, "fd") <= descriptors);
    test_result result = test_finish(server);
    test_assert_status(result, 0);
    cr_assert_eq(test_number_after(result.out, "served="), load.sent);
}
