/* Keeps compiled kernels in the compiler's cache folder, whose clean-up also removes the old ones.

   An entry holds its key, its source, the code and a checksum. It is written under a temporary name and renamed. The
   cache only ever saves time: what cannot be read or written is compiled again. */

#include <limits.h>
#include <sys/stat.h>

/* FNV-1a. */
static uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t count) {
  for (size_t i = 0; i < count; i++) hash = (hash ^ ((const unsigned char *)bytes)[i]) * 0x100000001b3;
  return hash;
}

static const uint64_t first_hash = 0xcbf29ce484222325;

static int cache_path(char path[PATH_MAX], const char *name) {
  const char *own = getenv("LOOPWRIGHT_CACHE_DIR"), *caches = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
  int length = own && *own                ? snprintf(path, PATH_MAX, "%s/%s", own, name)
               : caches && *caches == '/' ? snprintf(path, PATH_MAX, "%s/loopwright/%s", caches, name)
               : home && *home            ? snprintf(path, PATH_MAX, "%s/.cache/loopwright/%s", home, name)
                                          : -1;
  return length > 0 && length < PATH_MAX;
}

static int entry_path(char path[PATH_MAX], const char *key, const char *source) {
  char name[64];
  uint64_t hash = hash_bytes(hash_bytes(first_hash, key, strlen(key)), source, strlen(source));
  snprintf(name, sizeof name, "kernels-%016llx.lw-entry", (unsigned long long)hash);
  return cache_path(path, name);
}

LW_DEFINE void *lw_recall_kernels(const char *key, const char *source) {
  char path[PATH_MAX];
  FILE *file = entry_path(path, key, source) ? fopen(path, "rbe") : NULL;
  if (!file) return NULL;
  struct stat facts;
  uint64_t checksum;
  size_t key_bytes = strlen(key) + 1, head = key_bytes + strlen(source) + 1;
  size_t bytes = fstat(fileno(file), &facts) == 0 ? facts.st_size : 0;
  char *entry = bytes > head + sizeof checksum ? malloc(bytes) : NULL;
  int is_read = entry && fread(entry, 1, bytes, file) == bytes;
  fclose(file);
  if (is_read && memcmp(entry, key, key_bytes) == 0 && memcmp(entry + key_bytes, source, head - key_bytes) == 0) {
    bytes -= head + sizeof checksum;
    memcpy(&checksum, entry + head + bytes, sizeof checksum);
    if (checksum == hash_bytes(first_hash, entry + head, bytes)) return memmove(entry, entry + head, bytes);
  }
  free(entry);
  return NULL;
}

LW_DEFINE void lw_keep_kernels(const char *key, const char *source, const void *code, size_t bytes) {
  char path[PATH_MAX], temporary[PATH_MAX];
  if (!entry_path(path, key, source) || !cache_path(temporary, "loopwright-temporary-XXXXXX")) return;
  for (char *slash = temporary; (slash = strchr(slash + 1, '/')); *slash = '/') {
    *slash = 0;
    mkdir(temporary, 0777);
  }
  int descriptor = mkstemp(temporary);
  if (descriptor < 0) return;
  FILE *file = fdopen(descriptor, "wb");
  uint64_t checksum = hash_bytes(first_hash, code, bytes);
  int is_written = file && fwrite(key, strlen(key) + 1, 1, file) && fwrite(source, strlen(source) + 1, 1, file) &&
                   fwrite(code, bytes, 1, file) && fwrite(&checksum, sizeof checksum, 1, file);
  int is_closed = (file ? fclose(file) : close(descriptor)) == 0;
  if (!is_written || !is_closed || rename(temporary, path) != 0) unlink(temporary);
}
