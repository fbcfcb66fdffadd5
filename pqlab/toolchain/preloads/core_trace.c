/* Notes each SBI request and each N2 message of the program that it is preloaded into.
 *
 * The rows are appended to the files `requests` and `n2_messages` in the working folder, whose columns
 * studies/registration/schema.py names. PQLAB_POD names the program in them. The files `begun` and `finished` each
 * grow by a byte for a request or a message, so that the agent can tell from their sizes how many are under way.
 *
 * The library changes two things for which the programs have no setting:
 * - It switches SCTP_NODELAY on for N2's association. Open5GS does so itself, but UERANSIM's gNB does not. SCTP would
 *   then hold a message back until the one before it is acknowledged, which the receiver delays by up to 200 ms.
 * - If PQLAB_FRESH is set, libcurl opens a connection, with a full handshake, for each request.
 */
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <time.h>

#include <linux/sctp.h>

/* From <curl/curl.h>, which the build then does not need. libcurl never changes these numbers. */
enum {
    CURLOPT_FRESH_CONNECT = 74,
    CURLOPT_FORBID_REUSE = 75,
    CURLOPT_SSL_SESSIONID_CACHE = 150,
    CURLINFO_EFFECTIVE_URL = 0x100000 + 1,
    CURLINFO_RESPONSE_CODE = 0x200000 + 2,
    CURLINFO_TOTAL_TIME = 0x300000 + 3,
    CURLINFO_EFFECTIVE_METHOD = 0x100000 + 58,
};

static const char *pod;
static bool is_fresh;
static int begun_file;
static int finished_file;
static int requests_file;
static int n2_messages_file;

/* The libraries' own functions. Those of a library that the program lacks are null, and are never called. */
static struct {
    int (*curl_easy_setopt)(void *, int, ...);
    int (*curl_easy_getinfo)(void *, int, ...);
    int (*curl_multi_add_handle)(void *, void *);
    int (*curl_multi_remove_handle)(void *, void *);
    int (*sctp_sendmsg)(int, const void *, size_t, struct sockaddr *, socklen_t, uint32_t, uint32_t, uint16_t,
                        uint32_t, uint32_t);
    int (*sctp_recvmsg)(int, void *, size_t, struct sockaddr *, socklen_t *, struct sctp_sndrcvinfo *, int *);
} real;

static int open_to_append(const char *name) { return open(name, O_WRONLY | O_APPEND | O_CLOEXEC); }

__attribute__((constructor)) static void set_up(void) {
    pod = getenv("PQLAB_POD");
    is_fresh = getenv("PQLAB_FRESH") != NULL;
    begun_file = open_to_append("begun");
    finished_file = open_to_append("finished");
    requests_file = open_to_append("requests");
    n2_messages_file = open_to_append("n2_messages");
    real.curl_easy_setopt = dlsym(RTLD_NEXT, "curl_easy_setopt");
    real.curl_easy_getinfo = dlsym(RTLD_NEXT, "curl_easy_getinfo");
    real.curl_multi_add_handle = dlsym(RTLD_NEXT, "curl_multi_add_handle");
    real.curl_multi_remove_handle = dlsym(RTLD_NEXT, "curl_multi_remove_handle");
    real.sctp_sendmsg = dlsym(RTLD_NEXT, "sctp_sendmsg");
    real.sctp_recvmsg = dlsym(RTLD_NEXT, "sctp_recvmsg");
}

static long long monotonic_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

/* FNV-1a, by which a message that was received is matched with one that was sent. */
static uint32_t checksum_of(const unsigned char *bytes, size_t length) {
    uint32_t checksum = 2166136261u;
    for (size_t index = 0; index < length; index++) {
        checksum = (checksum ^ bytes[index]) * 16777619u;
    }
    return checksum;
}

/* Each row is one write to the end of its file, so the rows of several programs do not mix. */

static void note_request(void *transfer) {
    const char *method = NULL;
    const char *url = NULL;
    long status = 0;
    double total_s = 0;
    real.curl_easy_getinfo(transfer, CURLINFO_EFFECTIVE_METHOD, &method);
    real.curl_easy_getinfo(transfer, CURLINFO_EFFECTIVE_URL, &url);
    real.curl_easy_getinfo(transfer, CURLINFO_RESPONSE_CODE, &status);
    real.curl_easy_getinfo(transfer, CURLINFO_TOTAL_TIME, &total_s);
    int length_before_query = url ? strcspn(url, "?,\"\n") : 0;
    dprintf(requests_file, "%s,%s,%.*s,%lld,%.3f,%ld\n", pod, method ? method : "", length_before_query,
            url ? url : "", monotonic_ns(), total_s * 1e3, status);
}

static void note_message(const char *event, long long time_ns, const void *bytes, int length, uint16_t stream,
                         uint32_t payload_protocol, int tally_file) {
    int earlier_error = errno;
    dprintf(n2_messages_file, "%s,%s,%lld,%u,%u,%d,%u\n", pod, event, time_ns, stream, ntohl(payload_protocol),
            length, checksum_of(bytes, length));
    dprintf(tally_file, ".");
    errno = earlier_error;
}

/* Setting it before each message needs no record of which associations have it, and costs one system call. */
static void switch_nodelay_on(int descriptor) {
    int on = 1;
    setsockopt(descriptor, IPPROTO_SCTP, SCTP_NODELAY, &on, sizeof on);
}

/* What follows takes the place of libcurl's and libsctp's functions. */

int curl_multi_add_handle(void *transfers, void *transfer) {
    if (is_fresh) {
        real.curl_easy_setopt(transfer, CURLOPT_FRESH_CONNECT, 1L);
        real.curl_easy_setopt(transfer, CURLOPT_FORBID_REUSE, 1L);
        real.curl_easy_setopt(transfer, CURLOPT_SSL_SESSIONID_CACHE, 0L);
    }
    dprintf(begun_file, ".");
    return real.curl_multi_add_handle(transfers, transfer);
}

/* Open5GS calls this once for each request, when it has the reply or has given up. */
int curl_multi_remove_handle(void *transfers, void *transfer) {
    note_request(transfer);
    dprintf(finished_file, ".");
    return real.curl_multi_remove_handle(transfers, transfer);
}

int sctp_sendmsg(int descriptor, const void *message, size_t length, struct sockaddr *peer,
                 socklen_t peer_length, uint32_t payload_protocol, uint32_t flags, uint16_t stream,
                 uint32_t lifetime_ms, uint32_t context) {
    switch_nodelay_on(descriptor);
    long long time_ns = monotonic_ns();
    int sent = real.sctp_sendmsg(descriptor, message, length, peer, peer_length, payload_protocol, flags, stream,
                                 lifetime_ms, context);
    if (sent > 0) {
        note_message("sent", time_ns, message, sent, stream, payload_protocol, begun_file);
    }
    return sent;
}

int sctp_recvmsg(int descriptor, void *buffer, size_t capacity, struct sockaddr *peer, socklen_t *peer_length,
                 struct sctp_sndrcvinfo *info, int *flags) {
    int received = real.sctp_recvmsg(descriptor, buffer, capacity, peer, peer_length, info, flags);
    if (received > 0 && info && flags && !(*flags & MSG_NOTIFICATION)) {
        note_message("received", monotonic_ns(), buffer, received, info->sinfo_stream, info->sinfo_ppid,
                     finished_file);
    }
    return received;
}
