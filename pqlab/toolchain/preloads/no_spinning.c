/* Makes a thread pause if it does nothing but read the time of day. The times that it reads stay true.
 *
 * Before each procedure, a UE of UERANSIM waits for another of its threads in a loop that only reads the clock. A
 * hundred UEs that do so take every core, and the threads that they wait for then miss a deadline of 100 ms.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stddef.h>
#include <time.h>

enum {
    /* Readings that are closer together than this have no work between them. */
    SHORTEST_WORK_NS = 1000,
    MOST_READINGS_WITHOUT_WORK = 50,
    PAUSE_NS = 50000,
};

int clock_gettime(clockid_t clock, struct timespec *time) {
    static int (*real_clock_gettime)(clockid_t, struct timespec *);
    static __thread long long previous_ns;
    static __thread int readings_without_work;

    if (!real_clock_gettime) {
        real_clock_gettime = dlsym(RTLD_NEXT, "clock_gettime");
    }
    int status = real_clock_gettime(clock, time);
    if (status != 0 || clock != CLOCK_REALTIME) {
        return status;
    }
    long long now_ns = time->tv_sec * 1000000000LL + time->tv_nsec;
    readings_without_work = now_ns - previous_ns < SHORTEST_WORK_NS ? readings_without_work + 1 : 0;
    previous_ns = now_ns;
    if (readings_without_work >= MOST_READINGS_WITHOUT_WORK) {
        nanosleep(&(struct timespec){.tv_nsec = PAUSE_NS}, NULL);
    }
    return 0;
}
