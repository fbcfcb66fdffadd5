/* One-to-one SCTP sockets over TCP, for a kernel that has no SCTP.
 *
 * Preloaded into the AMF and the gNB, this carries N2, their signalling. Both ends need it. It keeps each
 * message's boundaries, stream and payload protocol. It has no multihoming, and a lost packet holds up every
 * stream, so it is no tool for timing SCTP. Sockets of other protocols are left alone.
 *
 * Each end first sends a `greeting`. After that, each message is a `frame_header` and then its bytes.
 */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <linux/sctp.h>

enum {
    MOST_DESCRIPTORS = 65536,
    /* Linux's defaults. */
    DEFAULT_OUTBOUND_STREAMS = 10,
    DEFAULT_INBOUND_STREAMS = 65535,
    PAUSE_AFTER_THE_END_MS = 100,
};

/* Numbers on the wire are in network byte order. */
struct greeting {
    uint16_t outbound_streams;
    uint16_t inbound_streams;
};

struct frame_header {
    uint32_t length;
    uint32_t payload_protocol; /* SCTP passes this on as it is given. */
    uint16_t stream;
    uint16_t unused;
};

struct association {
    bool is_sctp;
    bool has_greeted;
    bool is_up;
    bool has_ended;
    /* What this end asks for, until the peer's greeting lowers them. */
    uint16_t outbound_streams;
    uint16_t inbound_streams;
    struct frame_header incoming;
    uint32_t unread_bytes; /* Of the incoming message, if the reader's buffer was too small for it. */
    struct sockaddr_storage peer;
    socklen_t peer_length;
    pthread_mutex_t sending;
};

enum outcome { COMPLETE, NOT_YET, ENDED };

/* By descriptor. Every new socket resets its entry, so `close` needs no wrapper. */
static struct association associations[MOST_DESCRIPTORS];

static size_t smaller(size_t a, size_t b) { return a < b ? a : b; }

static int fail(int cause) {
    errno = cause;
    return -1;
}

static struct association *association_of(int descriptor) {
    bool is_known = descriptor >= 0 && descriptor < MOST_DESCRIPTORS && associations[descriptor].is_sctp;
    return is_known ? &associations[descriptor] : NULL;
}

static int mark_as_other(int descriptor) {
    if (association_of(descriptor)) {
        associations[descriptor].is_sctp = false;
    }
    return descriptor;
}

static int mark_as_sctp(int descriptor, uint16_t outbound_streams, uint16_t inbound_streams) {
    if (descriptor < 0) {
        return descriptor;
    }
    if (descriptor >= MOST_DESCRIPTORS) {
        close(descriptor);
        return fail(EMFILE);
    }
    associations[descriptor] = (struct association){
        .is_sctp = true,
        .outbound_streams = outbound_streams,
        .inbound_streams = inbound_streams,
        .sending = PTHREAD_MUTEX_INITIALIZER,
    };
    int on = 1;
    syscall(SYS_setsockopt, descriptor, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    /* SCTP has no TIME_WAIT, so a restarted AMF expects its port to be free. */
    syscall(SYS_setsockopt, descriptor, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    return descriptor;
}

static void wait_for(int descriptor, short event) {
    struct pollfd wanted = {.fd = descriptor, .events = event};
    poll(&wanted, 1, -1);
}

/* Sends all of the bytes. With `may_decline`, a socket that takes none of them gives its error at once. */
static int send_all(int descriptor, const void *bytes, size_t length, int flags, bool may_decline) {
    size_t sent = 0;
    while (sent < length) {
        ssize_t count = send(descriptor, (const char *)bytes + sent, length - sent, flags | MSG_NOSIGNAL);
        if (count >= 0) {
            sent += count;
            continue;
        }
        bool is_temporary = errno == EAGAIN || errno == EINTR;
        if (!is_temporary || (may_decline && sent == 0)) {
            return -1;
        }
        wait_for(descriptor, POLLOUT);
    }
    return 0;
}

/* Reads all of the bytes. With `may_decline`, a socket that has none of them gives its error at once. */
static enum outcome receive_all(int descriptor, void *bytes, size_t length, bool may_decline) {
    size_t received = 0;
    while (received < length) {
        ssize_t count = recv(descriptor, (char *)bytes + received, length - received, 0);
        if (count > 0) {
            received += count;
            continue;
        }
        bool is_temporary = count < 0 && (errno == EAGAIN || errno == EINTR);
        if (!is_temporary) {
            return ENDED;
        }
        if (may_decline && received == 0) {
            return NOT_YET;
        }
        wait_for(descriptor, POLLIN);
    }
    return COMPLETE;
}

/* The greeting also wakes the peer's poll, as the start of a real association would. */
static void greet_once(int descriptor, struct association *association) {
    pthread_mutex_lock(&association->sending);
    if (!association->has_greeted) {
        association->peer_length = sizeof association->peer;
        getpeername(descriptor, (struct sockaddr *)&association->peer, &association->peer_length);
        struct greeting ours = {htons(association->outbound_streams), htons(association->inbound_streams)};
        association->has_greeted = send_all(descriptor, &ours, sizeof ours, 0, true) == 0;
    }
    pthread_mutex_unlock(&association->sending);
}

static int notify(const void *event, size_t event_length, void *buffer, size_t capacity, int *flags) {
    size_t length = smaller(event_length, capacity);
    memcpy(buffer, event, length);
    *flags = MSG_NOTIFICATION | MSG_EOR;
    return length;
}

static int report_the_end(int descriptor, struct association *association, void *buffer, size_t capacity,
                          int *flags) {
    if (!association->has_ended) {
        association->has_ended = true;
        struct sctp_shutdown_event event = {
            .sse_type = SCTP_SHUTDOWN_EVENT, .sse_length = sizeof event, .sse_assoc_id = descriptor};
        return notify(&event, sizeof event, buffer, capacity, flags);
    }
    /* UERANSIM reads again at once after an empty read, and would take a whole core. */
    if (!(fcntl(descriptor, F_GETFL) & O_NONBLOCK)) {
        poll(NULL, 0, PAUSE_AFTER_THE_END_MS);
    }
    return 0;
}

static int receive_greeting(int descriptor, struct association *association, void *buffer, size_t capacity,
                            int *flags) {
    struct greeting theirs;
    enum outcome outcome = receive_all(descriptor, &theirs, sizeof theirs, true);
    if (outcome != COMPLETE) {
        return outcome == NOT_YET ? -1 : report_the_end(descriptor, association, buffer, capacity, flags);
    }
    association->outbound_streams = smaller(association->outbound_streams, ntohs(theirs.inbound_streams));
    association->inbound_streams = smaller(association->inbound_streams, ntohs(theirs.outbound_streams));
    association->is_up = true;
    struct sctp_assoc_change event = {
        .sac_type = SCTP_ASSOC_CHANGE,
        .sac_length = sizeof event,
        .sac_state = SCTP_COMM_UP,
        .sac_outbound_streams = association->outbound_streams,
        .sac_inbound_streams = association->inbound_streams,
        .sac_assoc_id = descriptor,
    };
    return notify(&event, sizeof event, buffer, capacity, flags);
}

static int receive_message(int descriptor, struct association *association, void *buffer, size_t capacity,
                           struct sctp_sndrcvinfo *info, int *flags) {
    struct frame_header *header = &association->incoming;
    if (association->unread_bytes == 0) {
        enum outcome outcome = receive_all(descriptor, header, sizeof *header, true);
        if (outcome != COMPLETE) {
            return outcome == NOT_YET ? -1 : report_the_end(descriptor, association, buffer, capacity, flags);
        }
        association->unread_bytes = ntohl(header->length);
    }
    size_t length = smaller(association->unread_bytes, capacity);
    if (receive_all(descriptor, buffer, length, false) != COMPLETE) {
        return report_the_end(descriptor, association, buffer, capacity, flags);
    }
    association->unread_bytes -= length;
    *flags = association->unread_bytes == 0 ? MSG_EOR : 0;
    if (info) {
        *info = (struct sctp_sndrcvinfo){
            .sinfo_stream = ntohs(header->stream),
            .sinfo_ppid = header->payload_protocol,
            .sinfo_assoc_id = descriptor,
        };
    }
    return length;
}

/* What follows takes the place of the C library's and libsctp's functions. */

int socket(int family, int type, int protocol) {
    if (protocol != IPPROTO_SCTP) {
        return mark_as_other(syscall(SYS_socket, family, type, protocol));
    }
    if ((type & ~(SOCK_NONBLOCK | SOCK_CLOEXEC)) != SOCK_STREAM) {
        return fail(ESOCKTNOSUPPORT);
    }
    int descriptor = syscall(SYS_socket, family, type, IPPROTO_TCP);
    return mark_as_sctp(descriptor, DEFAULT_OUTBOUND_STREAMS, DEFAULT_INBOUND_STREAMS);
}

int accept4(int listener, struct sockaddr *peer, socklen_t *peer_length, int flags) {
    int descriptor = syscall(SYS_accept4, listener, peer, peer_length, flags);
    struct association *listening = association_of(listener);
    if (!listening) {
        return mark_as_other(descriptor);
    }
    descriptor = mark_as_sctp(descriptor, listening->outbound_streams, listening->inbound_streams);
    if (descriptor >= 0) {
        greet_once(descriptor, &associations[descriptor]);
    }
    return descriptor;
}

int accept(int listener, struct sockaddr *peer, socklen_t *peer_length) {
    return accept4(listener, peer, peer_length, 0);
}

int connect(int descriptor, const struct sockaddr *peer, socklen_t peer_length) {
    int status = syscall(SYS_connect, descriptor, peer, peer_length);
    struct association *association = association_of(descriptor);
    if (association && status == 0) {
        greet_once(descriptor, association);
    }
    return status;
}

/* Of SCTP's options only the numbers of streams have an effect. The rest tune what TCP now does. */
int setsockopt(int descriptor, int level, int name, const void *value, socklen_t length) {
    struct association *association = association_of(descriptor);
    if (!association || level != IPPROTO_SCTP) {
        return syscall(SYS_setsockopt, descriptor, level, name, value, length);
    }
    if (name == SCTP_INITMSG && length >= sizeof(struct sctp_initmsg)) {
        const struct sctp_initmsg *wanted = value;
        if (wanted->sinit_num_ostreams) {
            association->outbound_streams = wanted->sinit_num_ostreams;
        }
        if (wanted->sinit_max_instreams) {
            association->inbound_streams = wanted->sinit_max_instreams;
        }
    }
    return 0;
}

int getsockopt(int descriptor, int level, int name, void *value, socklen_t *length) {
    struct association *association = association_of(descriptor);
    if (!association || level != IPPROTO_SCTP) {
        return syscall(SYS_getsockopt, descriptor, level, name, value, length);
    }
    /* Open5GS passes a large buffer to learn the size of these two from the answer. */
    if (name == SCTP_EVENTS) {
        *length = smaller(*length, sizeof(struct sctp_event_subscribe));
    }
    if (name == SCTP_PEER_ADDR_PARAMS) {
        *length = smaller(*length, sizeof(struct sctp_paddrparams));
    }
    memset(value, 0, *length);
    if (name == SCTP_STATUS && *length >= sizeof(struct sctp_status)) {
        struct sctp_status *status = value;
        status->sstat_assoc_id = descriptor;
        status->sstat_outstrms = association->outbound_streams;
        status->sstat_instrms = association->inbound_streams;
    }
    return 0;
}

int sctp_bindx(int descriptor, struct sockaddr *addresses, int count, int flags) {
    if (count != 1 || flags != SCTP_BINDX_ADD_ADDR) {
        return fail(EOPNOTSUPP);
    }
    bool is_ipv6 = addresses->sa_family == AF_INET6;
    return bind(descriptor, addresses, is_ipv6 ? sizeof(struct sockaddr_in6) : sizeof(struct sockaddr_in));
}

int sctp_sendmsg(int descriptor, const void *message, size_t length, struct sockaddr *peer,
                 socklen_t peer_length, uint32_t payload_protocol, uint32_t flags, uint16_t stream,
                 uint32_t lifetime_ms, uint32_t context) {
    (void)peer, (void)peer_length, (void)flags, (void)lifetime_ms, (void)context;
    struct association *association = association_of(descriptor);
    if (!association) {
        return fail(EOPNOTSUPP);
    }
    if (length == 0 || length > INT32_MAX || stream >= association->outbound_streams) {
        return fail(EINVAL);
    }
    greet_once(descriptor, association);
    if (!association->has_greeted) {
        return -1;
    }
    struct frame_header header = {htonl(length), payload_protocol, htons(stream), 0};
    pthread_mutex_lock(&association->sending);
    int status = send_all(descriptor, &header, sizeof header, MSG_MORE, true);
    if (status == 0) {
        status = send_all(descriptor, message, length, 0, false);
    }
    pthread_mutex_unlock(&association->sending);
    return status == 0 ? (int)length : -1;
}

int sctp_recvmsg(int descriptor, void *buffer, size_t capacity, struct sockaddr *peer, socklen_t *peer_length,
                 struct sctp_sndrcvinfo *info, int *flags) {
    struct association *association = association_of(descriptor);
    if (!association) {
        return fail(EOPNOTSUPP);
    }
    /* Checked before the lock is taken, since a sender that waits for room holds it. */
    if (!association->has_greeted) {
        greet_once(descriptor, association);
    }
    if (peer && peer_length) {
        memcpy(peer, &association->peer, smaller(*peer_length, association->peer_length));
        *peer_length = association->peer_length;
    }
    int unwanted_flags;
    if (!flags) {
        flags = &unwanted_flags;
    }
    *flags = 0;
    if (association->has_ended) {
        return report_the_end(descriptor, association, buffer, capacity, flags);
    }
    if (!association->is_up) {
        return receive_greeting(descriptor, association, buffer, capacity, flags);
    }
    return receive_message(descriptor, association, buffer, capacity, info, flags);
}
