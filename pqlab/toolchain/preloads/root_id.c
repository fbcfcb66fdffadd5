/* Tells a program that it runs as root.
 *
 * nr-ue makes its tunnel only if its user id is 0. In the testbed `5g` it has the right to make one without
 * being root, so this is preloaded into it. It grants nothing: the kernel still checks every call.
 */
#include <unistd.h>

uid_t geteuid(void) { return 0; }
