/* What the parts of the run time for blocks, ARC and classes share: the layout of blocks, and the weak references. */

#include <pthread.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#pragma GCC visibility push(default)
#define SHARED static inline __attribute__((unused))

/* The flags of the Block ABI. The count is in their low bits, where libBlocksRuntime has it too. */
enum { COUNT = (1 << 23) - 1, SATURATED = 1 << 22, NEEDS_FREE = 1 << 24, HAS_COPY_DISPOSE = 1 << 25, IS_GLOBAL = 1 << 28 };

/* What this run time keeps in the reserved field of a block that it has copied. */
enum { IS_OURS = 1, HAS_WEAK_REFERENCES = 2 };

struct block {
  void *isa;
  int flags, reserved;
  void (*invoke)(void);
  const struct {
    unsigned long reserved, size;
    void (*copy)(void *to, const void *from), (*dispose)(void *);
  } *descriptor;
};

enum message { RETAIN, RELEASE, ALLOW_WEAK, RETAIN_WEAK, MESSAGES };

/* An object with weak references, or one of those references. Each object's entries form a ring. */
struct entry {
  void *address;
  struct entry *next_in_bucket, *previous, *next;
};

enum { FIRST_BUCKETS = 64 };

/* All zeros is its first value. */
struct state {
  pthread_mutex_t weak_lock;
  size_t entries, bucket_count;
  struct entry **buckets, *first_buckets[FIRST_BUCKETS];
  /* It is there once a class is. */
  void *(*send)(void *object, enum message);
  pthread_once_t once;
  int has_keys;
  pthread_key_t pool_key, result_key;
};

LW_UNIQUE(struct state, state, "loopwright_v1_arc", 1024);

void *_Block_copy(const void *);
void _Block_release(const void *);

__attribute__((noreturn, cold)) SHARED void fail(const char *message, const char *detail) {
  fprintf(stderr, "loopwright: %s%s\n", message, detail);
  abort();
}

SHARED void *allocated(void *memory) {
  if (!memory) fail("out of memory", "");
  return memory;
}

/* A class begins with its metaclass. What a block has for a class is zeros, whichever library holds it. */
SHARED int is_block(const void *object) { return !**(void *const *const *)object; }

SHARED int is_on_heap(const struct block *block) { return __atomic_load_n(&block->flags, __ATOMIC_RELAXED) & NEEDS_FREE; }

SHARED int can_die(const void *object) { return object && (!is_block(object) || is_on_heap(object)); }

SHARED void *send_message(void *object, enum message message) {
  void *(*send)(void *, enum message) = __atomic_load_n(&state.send, __ATOMIC_RELAXED);
  if (!send) fail("this is neither a block nor an object of a class that Loopwright compiled", "");
  return send(object, message);
}

/* A block on the stack stays there. */
SHARED void *retain(void *object) {
  if (!object) return NULL;
  if (!is_block(object)) return send_message(object, RETAIN);
  return is_on_heap(object) ? _Block_copy(object) : object;
}

/* libBlocksRuntime complains of the release of a block on the stack. */
SHARED void release(void *object) {
  if (!object) return;
  if (!is_block(object)) send_message(object, RELEASE);
  else if (is_on_heap(object)) _Block_release(object);
}

/* The rest needs the weak lock. */

SHARED struct entry **bucket(const void *address) {
  size_t hash = (uintptr_t)address * 0x9e3779b97f4a7c15U >> 32;
  return state.buckets ? &state.buckets[hash & (state.bucket_count - 1)] : &state.first_buckets[hash % FIRST_BUCKETS];
}

SHARED struct entry *find_entry(const void *address) {
  struct entry *entry = *bucket(address);
  while (entry && entry->address != address) entry = entry->next_in_bucket;
  return entry;
}

/* The rest of its ring still points to it. */
SHARED void free_entry(struct entry *entry) {
  struct entry **link = bucket(entry->address);
  while (*link != entry) link = &(*link)->next_in_bucket;
  *link = entry->next_in_bucket;
  free(entry);
  if (--state.entries == 0) {
    free(state.buckets);
    state.buckets = NULL;
  }
}

/* Takes the lock itself. No weak load can retain the object any more. */
SHARED void clear_weak_references(const void *object) {
  pthread_mutex_lock(&state.weak_lock);
  struct entry *owner = find_entry(object);
  if (owner) {
    for (struct entry *reference = owner->next, *next; reference != owner; reference = next) {
      next = reference->next;
      *(void **)reference->address = NULL;
      free_entry(reference);
    }
    free_entry(owner);
  }
  pthread_mutex_unlock(&state.weak_lock);
}
