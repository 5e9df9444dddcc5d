/* Preloaded into a process, this makes the folder $VOLUME behave as a Databricks volume does:
   it has no hard links, and a file is written once, from its start to its end.
   With $VOLUME_NO_RENAME it cannot rename either, as some other mounted buckets cannot. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))
#define REFUSE(code) (errno = code, -1)

static int is_inside(const char *path) {
    const char *volume = getenv("VOLUME");
    return strncmp(path, volume, strlen(volume)) == 0;
}

static int is_out_of_order(int file, off_t position) {
    char name[64], path[4096] = {0};
    struct stat status;
    snprintf(name, sizeof name, "/proc/self/fd/%d", file);
    return readlink(name, path, sizeof path - 1) > 0 && is_inside(path) &&
           fstat(file, &status) == 0 && position != status.st_size;
}

ssize_t write(int file, const void *data, size_t size) {
    if (is_out_of_order(file, lseek(file, 0, SEEK_CUR))) return REFUSE(EOPNOTSUPP);
    return REAL(write)(file, data, size);
}

ssize_t pwrite64(int file, const void *data, size_t size, off64_t position) {
    if (is_out_of_order(file, position)) return REFUSE(EOPNOTSUPP);
    return REAL(pwrite64)(file, data, size, position);
}

int link(const char *from, const char *to) {
    return is_inside(to) ? REFUSE(ENOSYS) : REAL(link)(from, to);
}

int linkat(int from_folder, const char *from, int to_folder, const char *to, int flags) {
    return is_inside(to) ? REFUSE(ENOSYS) : REAL(linkat)(from_folder, from, to_folder, to, flags);
}

int rename(const char *from, const char *to) {
    return is_inside(to) && getenv("VOLUME_NO_RENAME") ? REFUSE(ENOSYS) : REAL(rename)(from, to);
}
