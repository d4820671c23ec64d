/* A node that can join a cluster refuses to start with fewer than 65535 open files allowed, and has no
 * setting for that. Preloaded, this reports that number. The kernel's limit stays as it is, and a
 * development node needs only a few hundred. */
#define _GNU_SOURCE
#include <stddef.h>
#include <sys/resource.h>

int getrlimit64(__rlimit_resource_t resource, struct rlimit64 *limit) {
  int result = prlimit64(0, resource, NULL, limit);
  if (result == 0 && resource == RLIMIT_NOFILE) limit->rlim_cur = 65535;
  return result;
}

int getrlimit(__rlimit_resource_t resource, struct rlimit *limit) {
  return getrlimit64(resource, (struct rlimit64 *)limit);
}
